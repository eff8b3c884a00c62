"""The CTC recogniser: its network, tokens, loss and decoding."""
