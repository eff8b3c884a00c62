"""Runs a network on documents, each of which is one or more windows."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
import torch

from sertk.core.parallel import batched, progress
from sertk.nn.batching import pad, sorted_batches
from sertk.nn.eight_bits import infer_each

TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 32_768}
TOKENS_IN_EIGHT_BITS = 384  # whose activations stay in one core's cache
Windows = Sequence[torch.Tensor]  # token numbers, or the frozen layers' states
Network = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def as_tensors(documents: Sequence[list[list[int]]]) -> list[Windows]:
    return [[torch.tensor(window) for window in document] for document in documents]


def document_logits(
    network: Network,
    documents: Sequence[Windows],
    device: torch.device,
    show: str | None = None,
    in_eight_bits: bool = False,
) -> torch.Tensor:
    """The mean of each document's windows' logits. `show` names the work, to show its progress."""
    windows = [window for document in documents for window in document]
    lengths = [len(window) for window in windows]
    if in_eight_bits and device.type == "cpu":
        batches = _unpadded_batches(lengths)
    else:
        batches = sorted_batches(lengths, TOKENS_PER_BATCH[device.type])

    def run(batch: list[int]) -> torch.Tensor:
        inputs, sizes = pad([windows[index] for index in batch])
        return network(inputs.to(device), sizes.to(device)).float()

    results = infer_each(run, batches, device) if in_eight_bits else map(run, batches)
    logits = list(progress(results, show, len(batches)) if show else results)
    order = torch.tensor([index for batch in batches for index in batch]).argsort()
    by_document = torch.split(torch.cat(logits)[order], [len(document) for document in documents])
    return torch.stack([rows.mean(dim=0) for rows in by_document])


def _unpadded_batches(lengths: Sequence[int]) -> list[list[int]]:
    """Padding would move the last bits, and 8 bits would enlarge that to the second decimal."""
    by_length = itertools.groupby(np.argsort(lengths).tolist(), lengths.__getitem__)
    return [
        batch
        for length, indices in by_length
        for batch in batched(indices, max(1, TOKENS_IN_EIGHT_BITS // length))
    ]
