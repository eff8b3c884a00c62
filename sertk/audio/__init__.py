"""Decoding and resampling."""
