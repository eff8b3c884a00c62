"""From an encoder's frames to a fixed number of statistics for each of its layers."""

from collections.abc import Callable, Iterable

import numpy as np
import torch

from sertk.core.arrays import Floats
from sertk.features.front_ends import SAMPLE_RATE
from sertk.features.trimming import equal_windows, spoken_span

LONGEST_WINDOW = 30 * SAMPLE_RATE
# Each layer's output, and the activations inside its feed-forward block; both frame by channel.
Layers = Iterable[tuple[torch.Tensor, torch.Tensor]]


class PooledEncoder:
    """A row for each layer: its normalised output's mean, then its activations' deviation.

    Each clip runs alone and on one thread, so its bits depend on no batch and no core count.
    """

    def __init__(self, encoder: Callable[[torch.Tensor], Layers]) -> None:
        self._encoder = encoder

    @torch.inference_mode()
    def __call__(self, samples: Floats) -> Floats:
        torch.set_num_threads(1)
        windows = equal_windows(samples[spoken_span(samples)], LONGEST_WINDOW)
        pooled: Floats = np.mean([self._pool(torch.tensor(w)) for w in windows], axis=0)
        return pooled

    def _pool(self, window: torch.Tensor) -> Floats:
        rows = []
        for states, activations in self._encoder(window):
            mean = torch.nn.functional.layer_norm(states, states.shape[1:]).mean(dim=0)
            # Several times faster than torch.std along this axis.
            deviation = (activations - activations.mean(dim=0)).square().mean(dim=0).sqrt()
            rows.append(torch.cat([mean, deviation]))
        return torch.stack(rows).cpu().numpy()
