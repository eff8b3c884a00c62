"""CNN-BiGRU: convolution blocks, bidirectional GRUs, and a linear layer over the tokens.

With no blocks, it is the head of the recogniser on a pretrained encoder.
"""

import math

import torch
from torch import nn

from sertk.asr.tokens import BLANK
from sertk.core.settings import AsrSettings
from sertk.nn.batching import length_mask
from sertk.nn.recurrent import Bidirectional

BLOCKS_THAT_POOL_TIME = 2


class Block(nn.Module):
    """Convolution, batch norm, ReLU and max pooling, on (batch, time, feature, map)."""

    def __init__(self, maps_in: int, maps: int, frames: int, time_pooling: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(maps_in, maps, (frames, 3), padding=1, bias=False)
        self.norm = nn.BatchNorm2d(maps)
        self.time_pooling = time_pooling

    def forward(
        self, batch: torch.Tensor, lengths: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Padding comes in as zeros and leaves as zeros."""
        size, steps, features, _ = batch.shape
        convolved = self.convolution(batch.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        frames = convolved.reshape(-1, features, self.norm.num_features)
        # The kernel may have added a frame in front. Batch norm sees only the real frames.
        extra = convolved.shape[1] - steps
        rows, times = length_mask(lengths, steps).nonzero(as_tuple=True)
        real = frames.index_select(0, rows * (steps + extra) + times + extra)
        normal = self.norm(real[None].permute(0, 3, 1, 2))
        # Pooling features before the ReLU gives the same values, and halves what follows.
        pooled = nn.functional.max_pool2d(normal, (1, 2), ceil_mode=True).relu()
        pooled = pooled.permute(0, 2, 3, 1)[0]
        flat = pooled.new_zeros(size * steps, *pooled.shape[1:])
        flat.index_copy_(0, rows * steps + times, pooled)
        padded = flat.view(size, steps, *flat.shape[1:])
        if self.time_pooling == 1:
            return padded, lengths
        maps_first = padded.permute(0, 3, 1, 2)
        shorter = nn.functional.max_pool2d(maps_first, (self.time_pooling, 1), ceil_mode=True)
        lengths = (lengths + self.time_pooling - 1) // self.time_pooling
        return shorter.permute(0, 2, 3, 1), lengths


class CnnBiGru(nn.Module):
    mean: torch.Tensor  # global CMVN
    deviation: torch.Tensor

    def __init__(self, settings: AsrSettings, features: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.blocks = nn.ModuleList(
            Block(
                maps_in=settings.maps if depth else 1,
                maps=settings.maps,
                frames=2 if depth else 3,
                time_pooling=2 if depth < BLOCKS_THAT_POOL_TIME else 1,
            )
            for depth in range(settings.blocks)
        )
        self.subsampling = 1 << min(settings.blocks, BLOCKS_THAT_POOL_TIME)
        maps = settings.maps if settings.blocks else 1
        widths = [maps * math.ceil(features / 2**settings.blocks)]
        widths += [2 * settings.gru_width] * settings.gru_layers
        self.grus = nn.ModuleList(Bidirectional(nn.GRU, n, settings.gru_width) for n in widths[:-1])
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(widths[-1], outputs)
        # Most frames are blank, and among thousands of tokens that would take an epoch to learn.
        self.output.bias.data[BLANK] = math.log(outputs)

    def forward(
        self, features: torch.Tensor, lengths: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Log probabilities (batch, time, token) of the subsampled frames, and lengths."""
        real = length_mask(lengths, features.shape[1])[..., None]
        states = ((features - self.mean) / self.deviation * real)[..., None]
        for block in self.blocks:
            states, lengths = block(states, lengths)
        states = states.flatten(2)
        for gru in self.grus:
            states = gru(self.dropout(states), lengths)
        scores: torch.Tensor = self.output(self.dropout(states))
        return scores.float().log_softmax(dim=2), lengths
