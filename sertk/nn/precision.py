"""The number format for a transformer's matrix products on a CPU."""

from contextlib import AbstractContextManager

import torch

NARROWEST_GAIN = 256  # in a narrower model, converting costs more than it saves


def product_type(device: torch.device, width: int) -> torch.dtype:
    """bfloat16 where the CPU multiplies it natively, about three times as fast as float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and width >= NARROWEST_GAIN else torch.float32


def fast_products(device: torch.device, width: int) -> AbstractContextManager[object]:
    return torch.autocast("cpu", enabled=product_type(device, width) == torch.bfloat16)
