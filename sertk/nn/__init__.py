"""The training loop and the networks."""
