"""Zheng et al.'s system: unit sequences, their LSA vectors, and a DNN."""
