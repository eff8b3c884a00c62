"""Trained networks in 8 bits, in which a CPU multiplies about twice as fast."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, cast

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

    def __init__(self, layer: torch.nn.Linear, outliers: Integers) -> None:
        super().__init__()
        self.weight = layer.weight.new_empty(0)  # some architectures look at its type
        graph, bias = Graph(), None if layer.bias is None else layer.bias.detach().numpy()
        result = graph.mixed_linear("x", layer.weight.detach().numpy(), bias, outliers)
        shapes = f"float[rows, {layer.in_features}] x", f"float[rows, {layer.out_features}] y"
        self._session = open_session(graph.serialise(*shapes, result), arena=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        (rows,) = self._session.run(None, {"x": inputs.reshape(-1, inputs.shape[-1]).numpy()})
        return torch.from_numpy(rows).view(*inputs.shape[:-1], -1)


def quantise_linear_layers(network: torch.nn.Module, probe: Callable[[], object]) -> None:
    """For a network that will only predict. Narrow layers, and those on a GPU, stay as they are.

    A transformer holds a few channels far larger than the rest, which `probe` shows by running it.
    """
    outliers: dict[str, Integers] = {}

    def note(name: str, _layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        peaks = inputs[0].reshape(-1, inputs[0].shape[-1]).abs().amax(dim=0)
        outliers[name] = peaks.topk(OUTLIER_COLUMNS).indices.numpy()

    names = [name for name, layer in network.named_modules() if _gains(layer)]
    if not names:
        return
    with contextlib.ExitStack() as hooks, torch.inference_mode():
        for name in names:
            hook = functools.partial(note, name)
            hooks.enter_context(network.get_submodule(name).register_forward_pre_hook(hook))
        probe()
    for name, columns in outliers.items():
        layer = cast(torch.nn.Linear, network.get_submodule(name))
        network.set_submodule(name, EightBitLinear(layer, columns))


def _gains(layer: torch.nn.Module) -> bool:
    if type(layer) is not torch.nn.Linear:
        return False
    return layer.weight.is_cpu and min(layer.weight.shape) >= NARROWEST_GAIN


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
