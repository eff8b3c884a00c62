"""torch's AdamW step without its Optimizer class, whose first use imports the compiler.

That import takes longer than many a fold's whole training.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adamw import adamw as adamw_step

from sertk.nn.weights import Weights

FUSED = torch.__version__ >= "2.4"


class AdamW:
    """Takes each part of a model with its peak learning rate."""

    def __init__(self, parts: Iterable[tuple[torch.nn.Module, float]], weight_decay: float) -> None:
        # A GradScaler reads this, in the shape that torch's optimisers give it.
        self.param_groups: list[dict[str, Any]] = [
            {"params": [p for p in part.parameters() if p.requires_grad], "peak": rate}
            for part, rate in parts
        ]
        self.rate_factor = 1.0
        self.moments: dict[int, Weights] = {}  # by the parameters' numbers
        self._weight_decay = weight_decay
        self._parameters = [p for group in self.param_groups for p in group["params"]]
        self._numbers = {parameter: number for number, parameter in enumerate(self._parameters)}

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        fused: dict[str, Any] = {"fused": True} if FUSED else {}
        for group in self.param_groups:
            reached = [parameter for parameter in group["params"] if parameter.grad is not None]
            moments = list(map(self._moments_of, reached))
            adamw_step(
                reached,
                [parameter.grad for parameter in reached],
                [own["exp_avg"] for own in moments],
                [own["exp_avg_sq"] for own in moments],
                [],
                [own["step"] for own in moments],
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=group["peak"] * self.rate_factor,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
                **fused,
            )

    def load_moments(self, stored: dict[int, Weights]) -> None:
        for number, own in stored.items():
            for name, moment in self._moments_of(self._parameters[number]).items():
                moment.copy_(own[name].reshape(moment.shape))

    def _moments_of(self, parameter: torch.Tensor) -> Weights:
        number = self._numbers[parameter]
        if number not in self.moments:
            self.moments[number] = {
                "step": torch.zeros((), device=parameter.device if FUSED else "cpu"),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
        return self.moments[number]
