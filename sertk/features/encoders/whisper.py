"""Whisper's lower layers on a clip's own frames, with no padding to 30 seconds.

Whisper learned to rest its attention on the padding, and its upper layers go astray without any.
Each layer therefore also attends to a few stored keys and values of padding, at almost no cost.
"""

import math
from pathlib import Path

import torch
from torch.nn import functional

from sertk.core.tensors import StoredTensors
from sertk.features.encoders.pooling import Layers
from sertk.nn.precision import product_type
from sertk.nn.weights import Weights, choose_device

WEIGHTS_FILE = "whisper.safetensors"
WINDOW, SHIFT = 400, 160
FRAMES_PER_PADDING_KEY = 32


class Whisper:
    def __init__(self, directory: Path, layers: int) -> None:
        self._device, self._layers = choose_device(), layers
        stored = StoredTensors(directory / WEIGHTS_FILE)
        self._weights: Weights = stored.converted(lambda a: torch.from_numpy(a).to(self._device))
        self._product_type = product_type(self._device, len(self._weights["conv1.bias"]))
        for name, weight in self._weights.items():
            if "_proj." in name or ".fc" in name:
                self._weights[name] = weight.to(self._product_type)

    def __call__(self, samples: torch.Tensor) -> Layers:
        states = self._embed(samples.to(self._device))
        for number in range(self._layers):
            layer = f"layers.{number}"
            states = states + self._attend(layer, self._norm(f"{layer}.self_attn", states))
            normalised = self._norm(f"{layer}.final", states)
            activations = functional.gelu(self._linear(f"{layer}.fc1", normalised))
            states = states + self._linear(f"{layer}.fc2", activations)
            yield states, activations

    def _embed(self, samples: torch.Tensor) -> torch.Tensor:
        window = torch.hann_window(WINDOW, device=self._device)
        spectra = torch.stft(samples, WINDOW, SHIFT, window=window, return_complex=True)[:, :-1]
        mel = (self._weights["mel_filters"] @ spectra.abs().square()).clamp(min=1e-10).log10()
        maps = (torch.maximum(mel, mel.max() - 8) + 4) / 4
        for name, stride in ("conv1", 1), ("conv2", 2):
            maps = functional.gelu(functional.conv1d(maps, *self._pair(name), stride, padding=1))
        return (maps.T + self._weights["embed_positions.weight"][: maps.shape[1]]).contiguous()

    def _attend(self, layer: str, states: torch.Tensor) -> torch.Tensor:
        stored_keys, stored_values = self._weights[f"{layer}.padding"]  # head, key, channel
        heads, stored, _ = stored_keys.shape
        queries, keys, values = (
            self._linear(f"{layer}.self_attn.{name}_proj", states)
            .view(len(states), heads, -1)
            .transpose(0, 1)
            for name in "qkv"
        )
        bias = states.new_zeros(1, stored + len(states))
        bias[:, :stored] = math.log(FRAMES_PER_PADDING_KEY)
        attended = functional.scaled_dot_product_attention(
            queries[None],
            torch.cat([stored_keys, keys], dim=1)[None],
            torch.cat([stored_values, values], dim=1)[None],
            bias,
        )
        return self._linear(f"{layer}.self_attn.out_proj", attended[0].transpose(0, 1).flatten(1))

    def _norm(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(states, states.shape[1:], *self._pair(f"{name}_layer_norm"))

    def _linear(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.linear(states.to(self._product_type), *self._pair(name)).float()

    def _pair(self, name: str) -> tuple[torch.Tensor, torch.Tensor | None]:
        bias = None if name.endswith("k_proj") else self._weights[f"{name}.bias"]
        return self._weights[f"{name}.weight"], bias
