"""Trained networks in 8 bits, in which a CPU multiplies about twice as fast."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import torch

from sertk.core.arrays import Integers
from sertk.core.onnx import open_session
from sertk.core.onnx_graph import Graph
from sertk.core.parallel import ordered_map
from sertk.nn.products import NARROWEST_GAIN

T = TypeVar("T")
R = TypeVar("R")
OUTLIER_COLUMNS = 16


class EightBitLinear(torch.nn.Module):
    """Runs on one thread. A row's result depends on no other row of its batch."""

    def __init__(self, layer: torch.nn.Linear, outliers: Integers | None = None) -> None:
        super().__init__()
        graph, weight = Graph(), layer.weight.detach().numpy()
        bias = None if layer.bias is None else layer.bias.detach().numpy()
        if outliers is None:
            result = graph.linear_by_row("x", weight, bias)
        else:
            result = graph.mixed_linear("x", weight, bias, outliers)
        shapes = f"float[rows, {layer.in_features}] x", f"float[rows, {layer.out_features}] y"
        self._session = open_session(graph.serialise(*shapes, result), arena=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        (rows,) = self._session.run(None, {"x": inputs.reshape(-1, inputs.shape[-1]).numpy()})
        return torch.from_numpy(rows).view(*inputs.shape[:-1], -1)


def quantise_linear_layers(network: torch.nn.Module) -> None:
    """For a network that will only predict. Narrow layers, and those on a GPU, stay as they are."""
    for name, layer in _wide_layers(network).items():
        network.set_submodule(name, EightBitLinear(layer))


def quantise_around_outliers(network: torch.nn.Module, probe: Callable[[], object]) -> None:
    """For BERT and its kin, which hold a few channels far larger than the rest.

    `probe` runs the network once, which shows those. A layer that it does not call stays.
    """
    peaks: dict[torch.nn.Module, torch.Tensor] = {}

    def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        peaks[layer] = inputs[0].reshape(-1, inputs[0].shape[-1]).abs().amax(dim=0)

    layers = _wide_layers(network)
    with contextlib.ExitStack() as hooks, torch.inference_mode():
        for layer in layers.values():
            hooks.enter_context(layer.register_forward_pre_hook(note))
        probe()
    for name, layer in layers.items():
        if layer in peaks:
            quantised = EightBitLinear(layer, peaks[layer].topk(OUTLIER_COLUMNS).indices.numpy())
            quantised.weight = layer.weight  # some architectures look at its type
            network.set_submodule(name, quantised)


def _wide_layers(network: torch.nn.Module) -> dict[str, torch.nn.Linear]:
    return {
        name: layer
        for name, layer in network.named_modules()
        if type(layer) is torch.nn.Linear
        and layer.weight.is_cpu
        and min(layer.weight.shape) >= NARROWEST_GAIN
    }


def infer_each(function: Callable[[T], R], items: Iterable[T], device: torch.device) -> Iterator[R]:
    """With no gradients. On a CPU each item gets a core, as an 8-bit layer uses only one."""
    infer = torch.inference_mode()(function)
    if device.type != "cpu":
        yield from map(infer, items)
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield from ordered_map(infer, items)
    finally:
        torch.set_num_threads(threads)
