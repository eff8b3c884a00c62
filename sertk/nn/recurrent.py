"""Recurrent layers in which padding never reaches the backward direction."""

from typing import Any, cast

import torch
from torch import nn

from sertk.nn.batching import length_mask
from sertk.nn.products import in_bfloat16, repeated_linear


class Bidirectional(nn.Module):
    """Reverses each sequence within its length, which is much faster than packing on a CPU."""

    def __init__(self, kind: type[nn.GRU | nn.LSTM], inputs: int, width: int) -> None:
        super().__init__()
        self.forwards = kind(inputs, width, batch_first=True)
        self.backwards = kind(inputs, width, batch_first=True)

    def forward(self, batch: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """From (batch, time, inputs) to (batch, time, 2 * width)."""
        steps = torch.arange(batch.shape[1], device=batch.device)
        mirror = torch.where(length_mask(lengths, len(steps)), lengths[:, None] - 1 - steps, steps)

        def reverse(values: torch.Tensor) -> torch.Tensor:
            return values.gather(1, mirror[..., None].expand_as(values))

        backward = reverse(_run(self.backwards, reverse(batch)))
        return torch.cat([_run(self.forwards, batch), backward], dim=2)


def _run(layer: nn.GRU | nn.LSTM, batch: torch.Tensor) -> torch.Tensor:
    if isinstance(layer, nn.GRU) and not batch.is_cuda:
        weight_ih, weight_hh, bias_ih, bias_hh = layer.parameters()
        inputs = nn.functional.linear(batch.transpose(0, 1), weight_ih, bias_ih)
        weight: torch.Tensor = weight_hh
        if in_bfloat16():  # only the products; the gates and states keep single precision
            inputs, weight = inputs.float(), weight.bfloat16()
        return cast(torch.Tensor, _CpuGru.apply(inputs, weight, bias_hh)).transpose(0, 1)
    return cast(torch.Tensor, layer(batch)[0])


class _CpuGru(torch.autograd.Function):
    """torch's GRU, but with one product for the weights' gradient and not one a step."""

    @staticmethod
    def forward(
        ctx: Any, inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor
    ) -> torch.Tensor:
        """`inputs` is W_ih x + b_ih: (time, batch, 3 * width), for reset, update and new."""
        steps, size, width = len(inputs), inputs.shape[1], weight.shape[1]
        states = inputs.new_zeros(steps + 1, size, width)
        gates, recurrent = inputs.clone(), torch.empty_like(inputs)
        product = repeated_linear(weight, bias, size)
        for t in range(steps):
            recurrent[t] = product(states[t])
            gates[t, :, :-width].add_(recurrent[t, :, :-width]).sigmoid_()
            reset, update, new = gates[t].chunk(3, dim=1)
            new.addcmul_(reset, recurrent[t, :, -width:]).tanh_()
            torch.lerp(new, states[t], update, out=states[t + 1])
        ctx.save_for_backward(states, gates, recurrent[..., -width:], weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, ...]:
        states, gates, recurrent_new, weight = ctx.saved_tensors
        reset, update, new = gates.chunk(3, dim=2)
        # How each step's state moves with its three gates' sums.
        by_new = (1 - update) * (1 - new * new)
        by_reset = by_new * recurrent_new * reset * (1 - reset)
        by_update = (states[:-1] - new) * update * (1 - update)
        recurrent = torch.stack([by_reset, by_update, by_new * reset], dim=2)
        totals = gradients[0].clone(memory_format=torch.contiguous_format)
        product = repeated_linear(weight.T, None, totals.shape[1])
        for t in reversed(range(len(totals))):
            recurrent[t] *= totals[t, :, None]
            if t:
                totals[t - 1].addcmul_(totals[t], update[t])
                totals[t - 1].add_(product(recurrent[t].flatten(1)))
        inputs = torch.cat([recurrent[:, :, :2].flatten(2), by_new * totals], dim=2)
        flat = recurrent.flatten(2).flatten(0, 1)
        before = states[:-1].flatten(0, 1)
        return inputs, flat.to(weight.dtype).T @ before.to(weight.dtype), flat.sum(dim=0)
