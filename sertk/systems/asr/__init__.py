"""Guo et al.'s recogniser, CNN-BiGRU-CTC."""
