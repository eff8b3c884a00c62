"""Whisper's lower layers on a clip's own frames, with no padding to 30 seconds.

Whisper learned to rest its attention on the padding, and its upper layers go astray without any.
Each layer therefore also attends to a few stored keys and values of padding, at almost no cost.
"""

import math
from pathlib import Path

import torch
from torch.nn import functional

from sertk.core.tensors import StoredTensors
from sertk.features.encoders.log_mel import plain_log_mel
from sertk.features.encoders.pooling import Layers
from sertk.nn.precision import product_type
from sertk.nn.weights import Weights, choose_device

WEIGHTS_FILE = "whisper.safetensors"
FRAMES_PER_PADDING_KEY = 32


class Whisper:
    def __init__(self, directory: Path, layers: int, plain: bool = False) -> None:
        """`plain` keeps it on the CPU and in single precision."""
        self._device, self._layers = torch.device("cpu") if plain else choose_device(), layers
        stored = StoredTensors(directory / WEIGHTS_FILE)
        self.mel_filters = stored["mel_filters"]
        self._weights: Weights = stored.converted(lambda a: torch.from_numpy(a).to(self._device))
        width = len(self._weights["conv1.bias"])
        self._product_type = torch.float32 if plain else product_type(self._device, width)
        for name, weight in self._weights.items():
            if name.startswith("conv") and weight.ndim == 3:
                self._weights[name] = weight.transpose(1, 2).flatten(1)
            elif "_proj." in name or ".fc" in name:
                self._weights[name] = weight.to(self._product_type)

    def __call__(self, samples: torch.Tensor) -> Layers:
        return self.encode(torch.from_numpy(plain_log_mel(samples.numpy(), self.mel_filters)))

    def encode(self, log_mel: torch.Tensor) -> Layers:
        states = self._embed(log_mel.to(self._device))
        for number in range(self._layers):
            layer = f"layers.{number}"
            states = states + self._attend(layer, self._norm(f"{layer}.self_attn", states))
            normalised = self._norm(f"{layer}.final", states)
            activations = functional.gelu(self._linear(f"{layer}.fc1", normalised))
            states = states + self._linear(f"{layer}.fc2", activations)
            yield states, activations

    def _embed(self, frames: torch.Tensor) -> torch.Tensor:
        """The two convolutions, as matrix products, which can be quantised."""
        for name, stride in ("conv1", 1), ("conv2", 2):
            padded = functional.pad(frames, (0, 0, 1, 1))
            taps = torch.cat([padded[:-2:stride], padded[1:-1:stride], padded[2::stride]], dim=1)
            frames = functional.gelu(functional.linear(taps, *self._pair(name)))
        return frames + self._weights["embed_positions.weight"][: frames.shape[0]]

    def _attend(self, layer: str, states: torch.Tensor) -> torch.Tensor:
        stored_keys, stored_values = self._weights[f"{layer}.padding"]  # head, key, channel
        heads, stored, channels = stored_keys.shape
        queries, keys, values = (
            self._linear(f"{layer}.self_attn.{name}_proj", states)
            .view(-1, heads, channels)
            .transpose(0, 1)
            for name in "qkv"
        )
        stored_bias = states.new_full((1, stored), math.log(FRAMES_PER_PADDING_KEY))
        attended = functional.scaled_dot_product_attention(
            queries[None],
            torch.cat([stored_keys, keys], dim=1)[None],
            torch.cat([stored_values, values], dim=1)[None],
            functional.pad(stored_bias, (0, states.shape[0])),
        )
        return self._linear(f"{layer}.self_attn.out_proj", attended[0].transpose(0, 1).flatten(1))

    def _norm(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(states, states.shape[1:], *self._pair(f"{name}_layer_norm"))

    def _linear(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.linear(states.to(self._product_type), *self._pair(name)).float()

    def _pair(self, name: str) -> tuple[torch.Tensor, torch.Tensor | None]:
        bias = None if name.endswith("k_proj") else self._weights[f"{name}.bias"]
        return self._weights[f"{name}.weight"], bias
