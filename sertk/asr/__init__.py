"""The second paper's CNN-BiGRU-CTC, CTC on a pretrained encoder, and transcription by Whisper.

The recipe runs compute_cmvn, train_tokens, train_lm, train_asr and decode_asr, in that order.
Each imports torch only once it has work to do, so that a rerun skips it quickly.
"""
