"""Trained networks in 8 bits, in which a CPU multiplies at least twice as fast."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import torch

from sertk.core.onnx import open_session
from sertk.core.onnx_graph import Graph
from sertk.core.parallel import ordered_map
from sertk.nn.products import NARROWEST_GAIN

T = TypeVar("T")
R = TypeVar("R")


class EightBitLinear(torch.nn.Module):
    """Runs on one thread. A row's result depends on no other row of its batch."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        graph, bias = Graph(), None if layer.bias is None else layer.bias.detach().numpy()
        result = graph.linear_by_row("x", layer.weight.detach().numpy(), bias)
        shapes = f"float[rows, {layer.in_features}] x", f"float[rows, {layer.out_features}] y"
        self._session = open_session(graph.serialise(*shapes, result), arena=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        (rows,) = self._session.run(None, {"x": inputs.reshape(-1, inputs.shape[-1]).numpy()})
        return torch.from_numpy(rows).view(*inputs.shape[:-1], -1)


def quantise_linear_layers(network: torch.nn.Module) -> None:
    """For a network that will only predict. Narrow layers, and those on a GPU, stay as they are."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is not torch.nn.Linear or not child.weight.is_cpu:
                continue
            if min(child.weight.shape) >= NARROWEST_GAIN:
                setattr(parent, name, EightBitLinear(child))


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
