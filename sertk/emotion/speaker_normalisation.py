"""head.per_speaker: a speaker's mean is taken from the vectors of their utterances.

The head is linear, so prediction takes it from the scores, and need not hold the vectors.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.emotion.emotion_model import EmotionModel
from sertk.emotion.fusion_model import FusionModel
from sertk.emotion.linear_model import LinearModel, by_speaker, speaker_offset
from sertk.nn.dnn import activate


class Evidence(NamedTuple):
    """What is kept of an utterance until the rest of its speaker's have been heard."""

    by_member: dict[str, Doubles]  # a normalised head's scores, or any other model's outputs
    has_words: bool


def is_per_speaker(model: EmotionModel) -> bool:
    return bool(_normalised_heads(model))


def gather_evidence(model: EmotionModel, samples: Floats, words: str) -> Evidence:
    heads, by_member = _normalised_heads(model), {}
    for name, member in _members(model).items():
        by_member[name] = (heads[name].scores if name in heads else member.outputs)(samples, words)
    return Evidence(by_member, bool(words))


def normalised_outputs(
    model: EmotionModel, heard: Sequence[Evidence], speakers: Sequence[str]
) -> list[Doubles]:
    """The model's outputs for each utterance, given who speaks in each."""
    outputs = [dict(evidence.by_member) for evidence in heard]
    for name, head in _normalised_heads(model).items():
        assert head.mean_scores is not None
        for spoken in by_speaker(zip(speakers, outputs)):
            offset = speaker_offset(np.stack([own[name] for own in spoken]) - head.mean_scores)
            for own in spoken:
                own[name] = activate(own[name] - offset, len(model.labels))
    if not isinstance(model, FusionModel):
        return [own[""] for own in outputs]
    return [model.fuse(own.__getitem__, e.has_words) for own, e in zip(outputs, heard)]


def _members(model: EmotionModel) -> Mapping[str, EmotionModel]:
    return model.members if isinstance(model, FusionModel) else {"": model}


def _normalised_heads(model: EmotionModel) -> dict[str, LinearModel]:
    return {
        name: member
        for name, member in _members(model).items()
        if isinstance(member, LinearModel) and member.mean_scores is not None
    }
