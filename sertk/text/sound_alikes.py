"""Simulated recognition errors: mostly a character swapped for one that sounds like it."""

import functools
import itertools
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from pypinyin import lazy_pinyin

from sertk.text.normal_form import normalise

DELETED_SHARE = INSERTED_SHARE = 0.05
SAME_SYLLABLE_SHARE = 0.7
# Pairs that Mandarin accents merge: zh and z, ch and c, sh and s, n and l, f and h, -ng and -n.
MERGERS = ((r"^([zcs])h", r"\1"), ("^n", "l"), ("^f", "h"), ("ng$", "n"))
LETTER_GROUPS = ("aeiouy", "bp", "dt", "cgkq", "fvw", "szx", "mn", "lr", "hj", "0123456789")


class SoundAlikes:
    """A recogniser writes what it met in training, so swaps come from `texts`, by frequency."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._counts = Counter(filter(str.isalnum, itertools.chain.from_iterable(texts)))
        self._groups: dict[tuple[int, str], list[str]] = defaultdict(list)
        for character in sorted(self._counts):
            for closeness, sound in enumerate(sounds(character)):
                self._groups[closeness, sound].append(character)
        self._choices = functools.cache(self._find_choices)

    def corrupt(self, text: str, rate: float, seed: str) -> str:
        """Each letter, digit or Chinese character goes wrong with probability `rate`.

        With one seed, the errors at a lower rate are among those at a higher one.
        """
        places, written = random.Random(seed), []
        for character in text:
            chance, own_seed = places.random(), places.getrandbits(32)
            wrong = character.isalnum() and chance < rate
            written.append(self._error(character, random.Random(own_seed)) if wrong else character)
        return "".join(written)

    def for_training(self, text: str, mean_rate: float, seed: str) -> str:
        """At a rate that varies by text, and at times with no punctuation, as speech has none."""
        draw = random.Random(f"rate {seed}")
        corrupted = self.corrupt(text, mean_rate * draw.uniform(0.5, 1.5), seed)
        return normalise(corrupted) if draw.random() < 0.2 else corrupted

    def _error(self, character: str, draw: random.Random) -> str:
        kind = draw.random()
        others, weights = self._choices(character, int(draw.random() > SAME_SYLLABLE_SHARE))
        if kind < DELETED_SHARE or not others:
            return ""
        other = draw.choices(others, cum_weights=weights)[0]
        return character + other if kind < DELETED_SHARE + INSERTED_SHARE else other

    def _find_choices(self, character: str, closest: int) -> tuple[list[str], list[int]]:
        others: list[str] = []
        for key in list(enumerate(sounds(character)))[closest:]:
            others = others or [other for other in self._groups[key] if other != character]
        return others, list(itertools.accumulate(self._counts[other] for other in others))


def sounds(character: str) -> tuple[str, ...]:
    """Ever looser descriptions: the toneless syllable, its merged form, its rhyme, and none."""
    syllable = "".join(lazy_pinyin(character, errors="ignore"))
    if not syllable:
        group = next((group for group in LETTER_GROUPS if character in group), character)
        return (f"letter {group}",) * 3 + ("",)
    merged = syllable
    for pattern, replacement in MERGERS:
        merged = re.sub(pattern, replacement, merged)
    return syllable, merged, re.sub("^[^aeiouv]+", "", merged), ""
