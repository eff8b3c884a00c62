"""Faster matrix products on a CPU: packed weights for a recurrence, and bfloat16."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import torch
from torch.nn import functional

NARROWEST_GAIN = 256  # in a narrower model, converting costs more than it saves
HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
IS_RECENT = torch.__version__ >= "2.4"  # k2 may need an older one, which lacks these operations


def repeated_linear(
    weight: torch.Tensor, bias: torch.Tensor | None, rows: int
) -> Callable[[torch.Tensor], torch.Tensor]:
    """For a recurrence on a CPU, with no gradient. oneDNN then packs the weight only once."""
    kind = weight.dtype
    is_wide = kind == torch.float32 and min(weight.shape) >= NARROWEST_GAIN
    if not (HAS_ONEDNN and IS_RECENT and (is_wide or kind == torch.bfloat16)):
        return lambda inputs: functional.linear(inputs, weight, bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), rows)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x.to(kind), packed, bias, "none", [], "")


def in_bfloat16() -> bool:
    """Whether `fast_products` is in force."""
    return IS_RECENT and torch.is_autocast_enabled("cpu")


def product_type(device: torch.device, width: int) -> torch.dtype:
    """bfloat16 where the CPU multiplies it natively, about three times as fast as float32."""
    if device.type != "cpu" or not IS_RECENT or width < NARROWEST_GAIN:
        return torch.float32
    is_native = torch.cpu._is_avx512_bf16_supported()
    is_allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"  # by ATEN_CPU_CAPABILITY
    return torch.bfloat16 if is_native and is_allowed else torch.float32


def fast_products(device: torch.device, width: int) -> AbstractContextManager[object]:
    return torch.autocast("cpu", enabled=product_type(device, width) == torch.bfloat16)
