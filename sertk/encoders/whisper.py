"""Whisper's lower layers on an utterance's frames alone, with no padding to 30 seconds.

Whisper learned to rest its attention on the padding, and its upper layers go astray without any.
Each layer therefore also attends to a few stored keys and values of padding, at almost no cost.
"""

import math
from pathlib import Path

import torch
from torch.nn import functional

from sertk.core.tensors import StoredTensors
from sertk.encoders.log_mel import plain_log_mel
from sertk.encoders.pooling import Layers
from sertk.nn.products import product_type
from sertk.nn.weights import Weights, choose_device

WEIGHTS_FILE = "whisper.safetensors"
FRAMES_PER_PADDING_KEY = 32
SAMPLES_PER_STATE = 320


class Whisper:
    def __init__(
        self, weights: Weights, layers: int, heads: int, plain: bool = False, single: bool = False
    ) -> None:
        """Takes `weights` over. `plain` keeps to the CPU and to operations that can be exported.

        `single` keeps to single precision, which tuning needs.
        """
        self.device, self._layers = torch.device("cpu") if plain else choose_device(), layers
        self._weights, self.mel_filters = weights, weights["mel_filters"].numpy()
        self._heads = heads
        weights.update({name: weight.to(self.device) for name, weight in weights.items()})
        width = len(self._weights["conv1.bias"])
        self._product_type = torch.float32 if plain or single else product_type(self.device, width)
        for name, weight in self._weights.items():
            if name.startswith("conv") and weight.ndim == 3:
                self._weights[name] = weight.transpose(1, 2).flatten(1)
            elif "_proj." in name or ".fc" in name:
                self._weights[name] = weight.to(self._product_type)

    @classmethod
    def open(
        cls, directory: Path, layers: int, plain: bool = False, single: bool = False
    ) -> Whisper:
        weights = StoredTensors(directory / WEIGHTS_FILE).converted(torch.from_numpy)
        return cls(weights, layers, weights["layers.0.padding"].shape[1], plain, single)

    def __call__(self, samples: torch.Tensor) -> Layers:
        return self.encode(torch.from_numpy(plain_log_mel(samples.numpy(), self.mel_filters)))

    def encode(self, log_mel: torch.Tensor) -> Layers:
        frames = self._convolve(log_mel.to(self.device))
        return self.resume(frames + self._weights["embed_positions.weight"][: frames.shape[0]], 0)

    def resume(self, states: torch.Tensor, first: int) -> Layers:
        """The layers from number `first` on, given that layer's input."""
        stored = self._weights["layers.0.padding"].shape[2]
        stored_bias = states.new_full((1, stored), math.log(FRAMES_PER_PADDING_KEY))
        bias = functional.pad(stored_bias, (0, states.shape[0]))
        return self._run(states, bias, has_stored=True, first=first)

    def unfreeze(self, first: int) -> dict[str, torch.nn.Parameter]:
        """Makes parameters of the weights of the layers from number `first` on."""
        prefixes = tuple(f"layers.{number}." for number in range(first, self._layers))
        parameters = {
            name: torch.nn.Parameter(weight.clone())
            for name, weight in self._weights.items()
            if name.startswith(prefixes)
        }
        self._weights.update(parameters)
        return {name.replace(".", "_"): parameter for name, parameter in parameters.items()}

    def _run(
        self, states: torch.Tensor, bias: torch.Tensor, has_stored: bool, first: int = 0
    ) -> Layers:
        for number in range(first, self._layers):
            layer = f"layers.{number}"
            normalised = self._norm(f"{layer}.self_attn", states)
            states = states + self._attend(layer, normalised, bias, has_stored)
            normalised = self._norm(f"{layer}.final", states)
            activations = functional.gelu(self._linear(f"{layer}.fc1", normalised))
            states = states + self._linear(f"{layer}.fc2", activations)
            yield states, activations

    def _convolve(self, frames: torch.Tensor) -> torch.Tensor:
        """The two convolutions, as matrix products, which can be quantised."""
        for name, stride in ("conv1", 1), ("conv2", 2):
            padded = functional.pad(frames, (0, 0, 1, 1))
            taps = torch.cat([padded[:-2:stride], padded[1:-1:stride], padded[2::stride]], dim=1)
            frames = functional.gelu(functional.linear(taps, *self._pair(name)))
        return frames

    def _attend(
        self, layer: str, states: torch.Tensor, bias: torch.Tensor, has_stored: bool
    ) -> torch.Tensor:
        queries, keys, values = (
            self._linear(f"{layer}.self_attn.{name}_proj", states)
            .view(states.shape[0], self._heads, -1)
            .transpose(0, 1)
            for name in "qkv"
        )
        if has_stored:
            stored_keys, stored_values = self._weights[f"{layer}.padding"]  # head, key, channel
            keys, values = torch.cat([stored_keys, keys], 1), torch.cat([stored_values, values], 1)
        attended = functional.scaled_dot_product_attention(
            queries[None], keys[None], values[None], bias
        )
        return self._linear(f"{layer}.self_attn.out_proj", attended[0].transpose(0, 1).flatten(1))

    def _norm(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(states, states.shape[1:], *self._pair(f"{name}_layer_norm"))

    def _linear(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.linear(states.to(self._product_type), *self._pair(name)).float()

    def _pair(self, name: str) -> tuple[torch.Tensor, torch.Tensor | None]:
        bias = None if name.endswith("k_proj") else self._weights[f"{name}.bias"]
        return self._weights[f"{name}.weight"], bias
