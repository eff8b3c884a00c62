"""Greedy CTC decoding, from log probabilities (batch, time, token) and their lengths."""

import itertools
from typing import NamedTuple

import torch

from sertk.asr.tokens import BLANK


class Run(NamedTuple):
    """A token of a path, from its first frame up to the one after its last."""

    token: int
    start: int
    end: int


def greedy(log_probs: torch.Tensor, lengths: torch.Tensor) -> list[list[int]]:
    return [[run.token for run in runs] for runs in best_paths(log_probs, lengths)]


def best_paths(log_probs: torch.Tensor, lengths: torch.Tensor) -> list[list[Run]]:
    """Best-path decoding: each frame's likeliest token, less repeats and blanks."""
    decoded = []
    for path, length in zip(log_probs.argmax(dim=2).tolist(), lengths.tolist()):
        runs, start = [], 0
        for token, frames in itertools.groupby(path[:length]):
            runs.append(Run(token, start, start + len(list(frames))))
            start = runs[-1].end
        decoded.append([run for run in runs if run.token != BLANK])
    return decoded
