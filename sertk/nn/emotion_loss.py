"""A network's loss and validation score, on labels, listeners' votes and ratings."""

import numpy as np
import torch

from sertk.nn.calibration import class_weights
from sertk.nn.targets import Targets
from sertk.nn.training_loop import Validation, validate_classes
from sertk.scoring.concordance import concordance, moments

# Ratings from -1 to 1 have a variance near 1/4, so this puts them on a par with the labels.
RATING_WEIGHT = 4


class EmotionLoss:
    """Cross-entropy against the distribution, plus the ratings' squared error."""

    def __init__(self, targets: Targets, balance_classes: bool = True) -> None:
        self._targets = targets
        classes = targets.classes
        self._weights = class_weights(classes) if balance_classes else np.ones(len(classes))

    def __call__(self, scores: torch.Tensor, rows: list[int]) -> torch.Tensor:
        """`scores` is (utterance, output), for these rows of the targets."""
        scores = scores.float()
        distributions, ratings = (scores.new_tensor(part[rows]) for part in self._targets)
        logits, estimates = scores.tensor_split([distributions.shape[1]], dim=1)
        losses = -(distributions * logits.log_softmax(dim=1)).sum(dim=1)
        if ratings.numel():
            losses = losses + RATING_WEIGHT * (estimates - ratings).square().mean(dim=1)
        return (scores.new_tensor(self._weights[rows]) * losses).sum() / self.weight(rows)

    def weight(self, rows: list[int]) -> float:
        return float(self._weights[rows].sum())


def validate_emotions(scores: torch.Tensor, targets: Targets) -> Validation:
    """The score is UA, or the mean concordance in percent, or the mean of the two."""
    scores, labels = scores.float().cpu(), targets.distributions.shape[1]
    figures = []
    if labels:
        classes = torch.from_numpy(targets.classes)
        figures.append(validate_classes(scores[:, :labels], classes).score)
    if targets.ratings.size:
        sums = moments(targets.ratings, scores[:, labels:].double().numpy())
        figures.append(100 * float(concordance(sums).mean()))
    loss = EmotionLoss(targets, balance_classes=False)(scores, list(range(len(scores))))
    return Validation(float(np.mean(figures)), loss.item())
