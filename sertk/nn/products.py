"""Large single-precision matrix products that are fast on any maker's CPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import torch
from torch.nn import functional

FEWEST_ROWS = 4  # fewer are bound by memory in either library
NARROWEST_GAIN = 256  # in a narrower model, converting costs more than it saves
HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """Through oneDNN, as torch's default, MKL, runs at half its speed on AMD."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    is_single = weight.dtype == inputs.dtype == torch.float32
    if not (HAS_ONEDNN and inputs.device.type == "cpu" and is_single and len(rows) >= FEWEST_ROWS):
        return functional.linear(inputs, weight, bias)
    outputs = functional.linear(rows.contiguous().to_mkldnn(), weight.contiguous(), bias)
    return outputs.to_dense().reshape(*inputs.shape[:-1], -1)


def repeated_linear(
    weight: torch.Tensor, bias: torch.Tensor | None, rows: int
) -> Callable[[torch.Tensor], torch.Tensor]:
    """For a recurrence on a CPU, with no gradient. oneDNN then packs the weight only once."""
    # The older torch that k2 may need has no such operation.
    if not (HAS_ONEDNN and torch.__version__ >= "2.0" and weight.dtype == torch.float32):
        return lambda inputs: linear(inputs, weight, bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), rows)
    return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")


class _OneDnnLinear(torch.nn.Linear):
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        product = functional.linear if torch.is_autocast_enabled("cpu") else linear
        return product(inputs, self.weight, self.bias)


def speed_up_linear_layers(network: torch.nn.Module) -> None:
    """For a network that may still train. Its weights and their names stay."""
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            layer.__class__ = _OneDnnLinear


def product_type(device: torch.device, width: int) -> torch.dtype:
    """bfloat16 where the CPU multiplies it natively, about three times as fast as float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and width >= NARROWEST_GAIN else torch.float32


def fast_products(device: torch.device, width: int) -> AbstractContextManager[object]:
    return torch.autocast("cpu", enabled=product_type(device, width) == torch.bfloat16)
