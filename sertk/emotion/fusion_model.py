"""A finished fusion: the softmax of a weighted sum of its members' log probabilities."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.model_card import read_card
from sertk.core.settings import FusionMember
from sertk.emotion.emotion_model import EmotionModel, load_emotion_model
from sertk.features.front_ends import SAMPLE_RATE
from sertk.nn.dnn import activate
from sertk.scoring.predictions import DECIMALS

MEMBERS_FOLDER = "members"
PROBABILITY_FLOOR = 1e-5  # no member can veto a label
Weights = dict[FusionMember, float]


class Blend(msgspec.Struct):
    """The ratings are a weighted sum of the members'. Each list goes by dimension."""

    weights: dict[FusionMember, list[float]]
    bias: list[float]


class Weighting(msgspec.Struct, omit_defaults=True):
    weights: Weights
    without_words: Weights  # for an utterance that has no transcript
    ratings: Blend | None = None
    ratings_without_words: Blend | None = None

    @property
    def members(self) -> list[FusionMember]:
        """Those that earned any weight."""
        used = {name for own in (self.weights, self.without_words) for name in own if own[name]}
        for blend in filter(None, [self.ratings, self.ratings_without_words]):
            used.update(blend.weights)
        return sorted(used)


def log_scores(probabilities: Doubles) -> Doubles:
    """Rounded as in predictions.tsv, from which the weights are learned."""
    return np.log(np.round(probabilities, DECIMALS) + PROBABILITY_FLOOR)


@dataclass(frozen=True)
class FusionModel:
    labels: list[str]
    weighting: Weighting
    members: dict[FusionMember, EmotionModel]
    sample_rate: int = SAMPLE_RATE

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        return self.fuse(lambda name: self.members[name].outputs(samples, words), bool(words))

    def fuse(self, outputs_of: Callable[[str], Doubles], has_words: bool) -> Doubles:
        outputs_of, count, weighting = functools.cache(outputs_of), len(self.labels), self.weighting
        logits = np.zeros(count)
        for name, weight in (weighting.weights if has_words else weighting.without_words).items():
            if weight:
                logits += weight * log_scores(outputs_of(name)[:count])
        blend = weighting.ratings if has_words else weighting.ratings_without_words
        if blend is None:
            return activate(logits, count)
        ratings = np.array(blend.bias)
        for name, weights in blend.weights.items():
            ratings += weights * outputs_of(name)[count:]
        return activate(np.concatenate([logits, ratings]), count)


def load(directory: Path) -> FusionModel:
    card = read_card(directory, Weighting)
    folder = directory / MEMBERS_FOLDER
    members = {name: load_emotion_model(folder / name) for name in card.front_end.members}
    if any(member.labels != card.labels for member in members.values()):
        raise UserError(f"{directory}: damaged: its members' labels are not its own")
    return FusionModel(card.labels, card.front_end, members)
