"""Estimates n-gram language models."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Gram = tuple[str, ...]


class Ngrams(NamedTuple):
    probabilities: dict[Gram, float]  # of the last word, after the others
    backoffs: dict[Gram, float]  # what a history leaves to the words that never followed it


def witten_bell(sentences: Iterable[Sequence[str]], order: int, start: str, end: str) -> Ngrams:
    """Interpolated Witten-Bell smoothing, which, unlike Kneser-Ney, suits any amount of text."""
    counts: list[Counter[Gram]] = [Counter() for _ in range(order)]
    for sentence in sentences:
        words = start, *sentence, end
        for size, own in enumerate(counts, 1):
            own.update(words[at : at + size] for at in range(len(words) - size + 1))
    del counts[0][start,]
    grams = [item for own in counts for item in own.items()]
    totals: Counter[Gram] = Counter()
    kinds: Counter[Gram] = Counter()
    for gram, count in grams:
        totals[gram[:-1]] += count
        kinds[gram[:-1]] += 1
    probabilities: dict[Gram, float] = {(): 1 / kinds[()]}
    for gram, count in grams:
        history = gram[:-1]
        mass = count + kinds[history] * probabilities[gram[1:]]
        probabilities[gram] = mass / (totals[history] + kinds[history])
    del probabilities[()]
    backoffs = {history: kinds[history] / (totals[history] + kinds[history]) for history in kinds}
    return Ngrams(probabilities, backoffs)
