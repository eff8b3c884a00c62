"""Statistics pooling: from an encoder's frames to a mean and a deviation for each layer."""

from collections.abc import Iterable

import torch

# Each layer's output, and the activations inside its feed-forward block; both (frames, channels).
Layers = Iterable[tuple[torch.Tensor, torch.Tensor]]
DEVIATION_FLOOR = 0.1  # as a share of the layer's mean deviation


def pool_speech(layers: Layers, weights: torch.Tensor, variance_floor: float = 0) -> torch.Tensor:
    """A row for each layer: its normalised output's mean, then its activations' log deviation.

    The frames' `weights` sum to 1. The logarithm tames channels that are quiet in one language
    and busy in another.
    """
    rows = []
    for states, activations in layers:
        shares = weights.to(states.device)[None]
        mean = shares @ torch.nn.functional.layer_norm(states, states.shape[1:])
        offsets = activations - shares @ activations
        variance = shares @ (offsets * offsets)
        deviation = (variance + variance_floor if variance_floor else variance).sqrt()
        logs = (deviation + DEVIATION_FLOOR * deviation.mean() + 1e-12).log()
        rows.append(torch.cat([mean, logs - logs.mean()], dim=1))
    return torch.cat(rows)


def pool_plainly(layers: Layers) -> torch.Tensor:
    """For models of format 1: all frames weigh alike, and there is no logarithm."""
    rows = []
    for states, activations in layers:
        mean = torch.nn.functional.layer_norm(states, states.shape[1:]).mean(dim=0)
        # Several times faster than torch.std along this axis.
        deviation = (activations - activations.mean(dim=0)).square().mean(dim=0).sqrt()
        rows.append(torch.cat([mean, deviation]))
    return torch.stack(rows)
