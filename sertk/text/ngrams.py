"""Estimates n-gram language models."""

from collections import Counter
from collections.abc import Iterable, Sequence

Gram = tuple[str, ...]
Table = dict[Gram, float]


def witten_bell(
    sentences: Iterable[Sequence[str]], order: int, start: str, end: str, words: Iterable[str] = ()
) -> tuple[Table, Table]:
    """Interpolated Witten-Bell smoothing, which, unlike Kneser-Ney, suits any amount of text.

    Returns each n-gram's probability, and each history's back-off weight. `words` get a
    probability even if no sentence has them.
    P(w | h) = (c(h, w) + T(h) P(w | shorter h)) / (c(h) + T(h)), where T(h) word types follow h.
    """
    by_order: list[Counter[Gram]] = [Counter() for _ in range(order)]
    by_order[0].update({(word,): 0 for word in words})
    for sentence in sentences:
        marked = start, *sentence, end
        for size, counts in enumerate(by_order, 1):
            counts.update(marked[at : at + size] for at in range(len(marked) - size + 1))
    del by_order[0][start,]
    grams = [item for counts in by_order for item in counts.items()]
    totals: Counter[Gram] = Counter()
    types: Counter[Gram] = Counter()
    for gram, count in grams:
        totals[gram[:-1]] += count
        types[gram[:-1]] += 1
    probabilities: Table = {(): 1 / types[()]}
    for gram, count in grams:
        history = gram[:-1]
        mass = count + types[history] * probabilities[gram[1:]]
        probabilities[gram] = mass / (totals[history] + types[history])
    del probabilities[()]
    backoffs = {history: types[history] / (totals[history] + types[history]) for history in types}
    return probabilities, backoffs
