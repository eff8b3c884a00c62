"""The portable front end in torch: what a GPU runs, and what the ONNX graph is exported from."""

import itertools
from pathlib import Path

import torch

from sertk.core.arrays import Floats
from sertk.features.encoders.portable import PortableShape
from sertk.features.encoders.whisper import Whisper

DEVIATION_FLOOR = 0.1  # as a share of the layer's mean deviation


class PortableNetwork(torch.nn.Module):
    def __init__(self, directory: Path, shape: PortableShape, plain: bool) -> None:
        super().__init__()
        self._whisper, self._unpooled = (
            Whisper.open(directory, shape.layers, plain),
            shape.unpooled_layers,
        )

    def forward(self, log_mel: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """For each layer, its normalised output's mean, then its activations' log deviation.

        The logarithm tames channels that are quiet in one language and busy in another.
        """
        rows = []
        layers = itertools.islice(self._whisper.encode(log_mel), self._unpooled, None)
        for states, activations in layers:
            shares = weights.to(states.device)[None]
            mean = shares @ torch.nn.functional.layer_norm(states, states.shape[1:])
            offsets = activations - shares @ activations
            deviation = (shares @ (offsets * offsets)).sqrt()
            logs = (deviation + DEVIATION_FLOOR * deviation.mean() + 1e-12).log()
            rows.append(torch.cat([mean, logs - logs.mean()], dim=1))
        return torch.cat(rows)

    @torch.inference_mode()
    def run(self, log_mel: Floats, weights: Floats) -> Floats:
        rows: Floats = self(torch.from_numpy(log_mel), torch.from_numpy(weights)).cpu().numpy()
        return rows
