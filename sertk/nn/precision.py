"""The number format for a transformer's matrix products on a CPU."""

import torch

NARROWEST_GAIN = 256  # in a narrower model, converting costs more than it saves


def product_type(device: torch.device, width: int) -> torch.dtype:
    """bfloat16 where the CPU multiplies it natively, about three times as fast as float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and width >= NARROWEST_GAIN else torch.float32
