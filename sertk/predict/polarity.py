"""The sentiment of a stretch's words, and one polarity for its sound and its words together."""

import threading
from collections.abc import Mapping

from msgspec.structs import replace

from sertk.core.errors import UserError
from sertk.emotion.label_names import ANGRY, NEGATIVE, NEUTRAL, POSITIVE, usual_names
from sertk.predict.stretches import Stretch
from sertk.scoring.predictions import most_probable, rounded
from sertk.sentiment.classify_text import load_sentiment_model
from sertk.sentiment.text_systems import classify

SIDES = {
    NEGATIVE: (NEGATIVE, ANGRY, "sad", "fearful", "disgusted", "frustrated"),
    POSITIVE: (POSITIVE, "happy", "excited"),
}
FLOOR = 0.05  # added to each side, so that what is neutral, or too sure, cannot decide the sign


class PolarityJudge:
    def __init__(self, model: str) -> None:
        self._classifier, self._lock = load_sentiment_model(model), threading.Lock()

    def __call__(self, stretch: Stretch) -> Stretch:
        """One at a time, as a batch's padding would move the last decimals."""
        if stretch.text is None:
            raise UserError("sentiment needs words; give a recogniser with asr=, or the text")
        with self._lock:
            probs = classify(self._classifier, [stretch.text])[0] if stretch.has_speech else {}
        fused = fuse(stretch.probs, probs)
        return replace(
            stretch,
            sentiment=most_probable(probs) if probs else None,
            sentiment_probs=rounded(probs),
            polarity=most_probable(fused) if fused else None,
            polarity_probs=rounded(fused),
        )


def fuse(sound: Mapping[str, float], words: Mapping[str, float]) -> dict[str, float]:
    """As neutral as the less neutral of the two. The rest is shared by the product of their odds.

    Empty if no label of either has a side. Labels such as `calm` and `surprised` count as neutral.
    """
    neutrals, negative, positive = [], 1.0, 1.0
    known = [probs for probs in map(usual_names, (sound, words)) if _has_sides(probs)]
    if not known:
        return {}
    for probs in known:
        shares = {side: sum(probs.get(name, 0) for name in SIDES[side]) for side in SIDES}
        negative *= shares[NEGATIVE] + FLOOR
        positive *= shares[POSITIVE] + FLOOR
        if NEUTRAL in probs:  # a two-way model tells only the sign
            neutrals.append(max(1 - sum(shares.values()), 0))
    neutral = min(neutrals, default=0.0)
    scale = (1 - neutral) / (negative + positive)
    return {NEGATIVE: scale * negative, NEUTRAL: neutral, POSITIVE: scale * positive}


def _has_sides(probs: Mapping[str, float]) -> bool:
    return any(name in probs for names in SIDES.values() for name in names)
