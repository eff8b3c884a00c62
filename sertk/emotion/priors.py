"""How common each emotion is taken to be. Models score under equal priors, which these replace."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from sertk.core.arrays import Doubles
from sertk.core.errors import UserError
from sertk.emotion.label_names import NEUTRAL, label_indices

Priors = str | Mapping[str, float]

EVERYDAY, EQUAL = "everyday", "equal"
NEUTRAL_PRIOR = 0.8  # under `everyday`, for a model that stores no priors
# A label, = or :, a number, any percent sign, and what parts it from the next.
PAIR = re.compile(r"([^=:,;]+)[=:]\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(%?)(?:\s*[,;]\s*|\s+|$)")


def resolve_priors(
    priors: Priors | None, labels: Sequence[str], everyday: Doubles | None = None
) -> Doubles:
    """In the order of `labels`. By default the model's `everyday` priors, or else equal ones."""
    if not labels:
        if priors is not None:
            raise UserError("priors: this model gives only ratings, and has no labels")
        return np.zeros(0)
    if priors is None:
        priors = EQUAL if everyday is None else EVERYDAY
    if not isinstance(priors, str):
        return _complete(list(priors.items()), labels)
    name = priors.strip().casefold()
    if name == EQUAL:
        return np.full(len(labels), 1 / len(labels))
    if name != EVERYDAY:
        return _complete(_parse(priors, labels), labels)
    if everyday is not None:
        return everyday
    neutral = label_indices(labels).get(NEUTRAL)
    if neutral is None:
        raise _refusal(
            "'everyday' means mostly neutral, which this model does not tell; give LABEL=P,...",
            labels,
        )
    return _complete([(labels[neutral], NEUTRAL_PRIOR)], labels)


def apply_priors(probs: Doubles, priors: Doubles) -> Doubles:
    """From posteriors under equal priors to those under `priors`."""
    if (priors == priors[:1]).all():
        return probs
    joint = (probs + 1e-300) * priors  # a posterior may have underflowed
    posteriors: Doubles = joint / joint.sum()
    return posteriors


def _parse(text: str, labels: Sequence[str]) -> list[tuple[str, float]]:
    matches = PAIR.findall(text)
    if not matches or PAIR.sub("", text).strip():
        raise _refusal(f"'{text}' is not everyday, equal or LABEL=P,...", labels)
    has_percentages = any(percent for _, _, percent in matches)
    pairs = []
    for label, number, percent in matches:
        try:
            value = float(number)
        except ValueError:
            raise _refusal(f"'{number}' is not a number", labels) from None
        if has_percentages and not percent and value >= 1:
            raise _refusal(f"'{label.strip()}={number}' lacks the % that others have", labels)
        pairs.append((label, value / 100 if percent else value))
    return pairs


def _complete(pairs: Sequence[tuple[object, object]], labels: Sequence[str]) -> Doubles:
    """The labels that are left out share what is left of 1."""
    indices = label_indices(labels)
    given: dict[int, float] = {}
    for label, value in pairs:
        name = str(label).strip()
        index = labels.index(name) if name in labels else indices.get(name.casefold())
        if index is None:
            raise _refusal(f"there is no label '{name}'", labels)
        if index in given:
            raise _refusal(f"'{name}' is given twice", labels)
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise _refusal(f"'{name}' needs a number of 0 or more, not {value!r}", labels)
        given[index] = float(value)
    left_out = [label for index, label in enumerate(labels) if index not in given]
    total = sum(given.values())
    rest = round(1 - total, 9)
    if left_out and rest < 0:
        cause = f"they sum to {total:g}, which leaves nothing for {', '.join(left_out)}"
        raise _refusal(f"{cause}; give every label, or shares such as 0.8 or 80%", labels)
    priors = np.full(len(labels), rest / max(len(left_out), 1))
    priors[list(given)] = list(given.values())
    if np.count_nonzero(priors) < 2:
        raise _refusal("two labels or more must be above 0, or there is no choice", labels)
    priors /= priors.max()  # so that the sum cannot overflow
    priors /= priors.sum()
    return priors


def _refusal(cause: str, labels: Sequence[str]) -> UserError:
    return UserError(f"priors: {cause}. The model's labels are {', '.join(labels)}")
