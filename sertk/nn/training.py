"""The one training loop."""

import copy
import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch

from sertk.core.errors import UserError

log = logging.getLogger(__name__)
Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Task(Generic[Batch]):
    """All that the loop knows of what is being learned."""

    batches: Callable[[int], Iterable[Batch]]  # of the given epoch
    loss: Callable[[Batch], torch.Tensor]
    validation_score: Callable[[], float] | None = None  # higher is better


@dataclass(frozen=True)
class Epoch:
    loss: float
    validation_score: float | None


def train(
    model: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
    task: Task[Batch],
    epochs: int,
    patience: int,
) -> list[Epoch]:
    """Leaves the model at its best validation score or, with no validation, at its last epoch."""
    history = []
    best_score, best_epoch, best_weights = -math.inf, 0, None
    for epoch in range(1, epochs + 1):
        model.train()
        losses = []
        for batch in task.batches(epoch):
            optimiser.zero_grad()
            loss = task.loss(batch)
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            losses.append(loss.detach())
        mean_loss = torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise UserError(f"the loss is not finite in epoch {epoch}; lower the learning rate")
        model.eval()
        with torch.no_grad():
            score = task.validation_score() if task.validation_score else None
        history.append(Epoch(mean_loss, score))
        validation = "" if score is None else f", validation score {score:.2f}"
        log.info("epoch %d of %d: loss %.4f%s", epoch, epochs, mean_loss, validation)
        if score is None:
            continue
        if score >= best_score:
            best_score, best_epoch, best_weights = score, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= patience:
            break
    if best_weights is not None:
        log.info("keeping epoch %d, the best in validation", best_epoch)
        model.load_state_dict(best_weights)
    return history
