"""A finished portable model. It holds only its head, and borrows the encoder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.model_card import read_card
from sertk.core.tensors import StoredTensors
from sertk.emotion.linear_model import HEAD_FILE, LinearModel
from sertk.emotion.priors import Priors, apply_priors, resolve_priors
from sertk.encoders.encoder_cache import cached_encoder
from sertk.encoders.portable import PortableShape, portable_front_end
from sertk.nn.dnn import Dnn

FORMAT_1_VOICE_BANDS = slice(4, 60)  # whatever the number of mel bands; they are right for 80
# From format 2, a head for ordinary talk has all of these too.
EVERYDAY_TENSORS = "arousal_weight", "arousal_bias", "valences", "everyday_priors", "neutral_scores"


class Estimate(NamedTuple):
    probs: Doubles  # in the order of the model's labels
    arousal: float | None = None
    valence: float | None = None


class Dimensions(NamedTuple):
    arousal_weight: Floats  # (1, columns); a tanh follows
    arousal_bias: Floats  # (1,)
    valences: Floats  # (labels,), weighted by the posteriors under equal priors


@dataclass(frozen=True)
class PortableModel(LinearModel):
    """`outputs` and `head` answer under equal priors."""

    scale: Floats = field(kw_only=True)  # makes the vector's columns comparable, for adaptation
    dimensions: Dimensions | None = None
    everyday_priors: Doubles | None = None
    neutral_scores: Floats | None = None  # the mean centred scores of neutral speech

    def estimate(self, vector: Floats, priors: Priors | None = None) -> Estimate:
        """What prediction says of an utterance's `vector`. The priors move only `probs`."""
        equal = self.head.probabilities(vector)
        probs = apply_priors(equal, resolve_priors(priors, self.labels, self.everyday_priors))
        if self.dimensions is None:
            return Estimate(probs)
        weight, bias, valences = self.dimensions
        arousal = np.tanh(np.einsum("oi,i", weight, vector.astype(np.float64)) + bias)
        return Estimate(probs, arousal.item(), float(equal @ valences))


def load(directory: Path, encoder: Path | None) -> PortableModel:
    card, stored = read_card(directory, PortableShape), StoredTensors(directory / HEAD_FILE)
    classes, columns = len(set(card.labels)), len(stored["scale"])
    shapes: dict[str, tuple[int, ...]] = {"weight1": (classes, columns)}
    is_everyday = is_everyday_head(stored)
    if is_everyday:
        shapes |= {"arousal_weight": (1, columns), "arousal_bias": (1,)}
        shapes |= dict.fromkeys(["valences", "everyday_priors", "neutral_scores"], (classes,))
    if any(stored[name].shape != shape for name, shape in shapes.items()):
        raise UserError(f"{directory}: damaged: its parts do not fit together")
    dimensions = everyday_priors = None
    if is_everyday:
        dimensions = Dimensions(*(stored[name] for name in Dimensions._fields))
        everyday_priors = stored["everyday_priors"].astype(np.float64)
    voice_bands = None if card.levelled else FORMAT_1_VOICE_BANDS
    encode = portable_front_end(cached_encoder(card.front_end, encoder), voice_bands)
    return PortableModel(
        card.labels,
        lambda samples, _: encode(samples).ravel(),
        Dnn.from_tensors(stored),
        scale=stored["scale"],
        dimensions=dimensions,
        everyday_priors=everyday_priors,
        neutral_scores=stored.get("neutral_scores"),
    )


def is_everyday_head(stored: StoredTensors) -> bool:
    return any(name in stored for name in EVERYDAY_TENSORS)
