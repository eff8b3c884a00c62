"""Large single-precision matrix products that are fast on any maker's CPU."""

import torch
from torch.nn import functional

FEWEST_ROWS = 64  # below this, rearranging the weight costs more than it saves


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """As a convolution, which torch gives to oneDNN. Its MKL runs at half that speed on AMD."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    if inputs.is_cuda or weight.dtype != torch.float32 or len(rows) < FEWEST_ROWS:
        return functional.linear(inputs, weight, bias)
    image = rows.contiguous()[None, :, None].permute(0, 3, 1, 2)
    outputs = functional.conv2d(image, weight[..., None, None], bias)
    return outputs.permute(0, 2, 3, 1).reshape(*inputs.shape[:-1], -1)
