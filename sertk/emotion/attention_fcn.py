"""The attention FCN of Zhang et al. (2018): AlexNet's convolutions on a spectrogram."""

import math
from pathlib import Path

import msgspec
import torch
from torch import nn

from sertk.core.errors import UserError
from sertk.nn.weights import read_weights

ALEXNET_MAPS = (64, 192, 384, 256, 256)
MIN_FRAMES = 67


class FcnShape(msgspec.Struct, frozen=True):
    width: float  # as a share of AlexNet's
    attention_scale: float
    dropout: float


class AttentionFcn(nn.Module):
    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, shape: FcnShape, bins: int, outputs: int) -> None:
        super().__init__()
        self.attention_scale = shape.attention_scale
        self.register_buffer("mean", torch.zeros(bins))
        self.register_buffer("deviation", torch.ones(bins))
        a, b, c, d, e = (round(maps * shape.width) for maps in ALEXNET_MAPS)
        # Numbered as in torchvision's AlexNet. Pooling before the ReLU is the same, and cheaper.
        self.features = nn.Sequential(
            *(nn.Conv2d(1, a, 11, stride=4, padding=2), nn.MaxPool2d(3, 2), nn.ReLU()),
            *(nn.Conv2d(a, b, 5, padding=2), nn.MaxPool2d(3, 2), nn.ReLU()),
            *(nn.Conv2d(b, c, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(c, d, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(d, e, 3, padding=1), nn.MaxPool2d(3, 2), nn.ReLU()),
        )
        for layer in self.features:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        self.features.to(memory_format=torch.channels_last)
        self.scorer = nn.Sequential(nn.Linear(e, e), nn.Tanh(), nn.Linear(e, 1, bias=False))
        self.output = nn.Sequential(nn.Dropout(shape.dropout), nn.Linear(e, outputs))

    def attend(self, spectrograms: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From (batch, frames, bins): embeddings (batch, maps), attention (batch, time, bands)."""
        repeats = math.ceil(MIN_FRAMES / spectrograms.shape[1])
        images = ((spectrograms - self.mean) / self.deviation).repeat(1, repeats, 1)
        maps = self.features(images[:, None])
        cells = maps.flatten(2).transpose(1, 2)
        attention = (self.attention_scale * self.scorer(cells)).softmax(dim=1)
        return (attention * cells).sum(dim=1), attention.reshape(len(maps), *maps.shape[2:])

    def forward(self, spectrograms: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.output(self.attend(spectrograms)[0])
        return scores

    def start_from_images(self, path: Path) -> None:
        """Takes AlexNet's weights. A grey image is one whose three colours are equal."""
        stored = read_weights(path)
        if "features.0.weight" in stored:
            stored["features.0.weight"] = stored["features.0.weight"].sum(dim=1, keepdim=True)
        for name, weight in self.features.state_dict(prefix="features.").items():
            if name not in stored or stored[name].shape != weight.shape:
                raise UserError(
                    f"{path}: has no '{name}' that fits; it needs torchvision's AlexNet"
                )
            weight.copy_(stored[name])
