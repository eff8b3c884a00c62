"""Batches of items of like length, which waste little on padding."""

from collections.abc import Sequence

import numpy as np
import torch

from sertk.core.arrays import Integers

LENGTH_JITTER = 0.1


def bucket(
    lengths: Sequence[int] | Integers,
    *,
    max_items: float = np.inf,
    max_padded: float = np.inf,
    random: np.random.Generator | None = None,
) -> list[list[int]]:
    """Indices for each batch. With `random`, the batches' members and order vary."""
    keys = np.asarray(lengths, float)
    if random:
        keys = keys * random.uniform(1 - LENGTH_JITTER, 1 + LENGTH_JITTER, len(keys))
    batches: list[list[int]] = []
    longest = 0
    for index in np.argsort(keys, kind="stable").tolist():
        longest = max(longest, lengths[index])
        size = len(batches[-1]) + 1 if batches else 0
        if not batches or size > max_items or size * longest > max_padded:
            batches.append([])
            longest = lengths[index]
        batches[-1].append(index)
    return [batches[i] for i in random.permutation(len(batches))] if random else batches


def pad(items: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """The items as one batch filled out with zeros, and their lengths."""
    lengths = torch.tensor([len(item) for item in items])
    return torch.nn.utils.rnn.pad_sequence(list(items), batch_first=True), lengths


def length_mask(lengths: torch.Tensor, width: int) -> torch.Tensor:
    return torch.arange(width, device=lengths.device) < lengths[:, None]
