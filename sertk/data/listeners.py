"""What listeners say of an utterance: votes for its label, and ratings."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from sertk.core.errors import UserError, suggest
from sertk.core.settings import CorpusSettings
from sertk.core.tables import folded
from sertk.data.corpus import Excluded, Utterance

DIMENSIONS = "arousal", "valence", "dominance"
Scale = tuple[float, float]  # the lowest and the highest rating


def majority(votes: dict[str, int]) -> str:
    """The label with the most votes. Where two tie for that, there is none."""
    most = max(votes.values(), default=0)
    winners = [label for label, count in votes.items() if count == most]
    return winners[0] if len(winners) == 1 else ""


def mean_ratings(listeners: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each dimension's mean, over those who rated it."""
    given = {name: [rated[name] for rated in listeners if name in rated] for name in DIMENSIONS}
    return {name: fmean(values) for name, values in given.items() if values}


def shared_dimensions(utterances: Sequence[Utterance]) -> list[str]:
    return [name for name in DIMENSIONS if all(name in u.ratings for u in utterances)]


def rating_scale(ratings: Sequence[float]) -> Scale:
    """Means seldom reach a scale's ends, which are taken to be the next whole numbers."""
    low = math.floor(min(ratings))
    return low, max(math.ceil(max(ratings)), low + 1)


def to_unit_range(rating: float, scale: Scale) -> float:
    """From the corpus's scale to that of a model, which is from -1 to 1."""
    low, high = scale
    return 2 * (rating - low) / (high - low) - 1


def from_unit_range(value: float, scale: Scale) -> float:
    low, high = scale
    return low + (value + 1) / 2 * (high - low)


def relabel(
    utterances: Sequence[Utterance], settings: CorpusSettings, by_votes: bool
) -> list[Utterance]:
    """Applies corpus.label_map, gives each label one spelling, and then counts the votes."""
    renamed = {folded(old): new for old, new in settings.label_map.items()}
    spellings: dict[str, str] = {}
    present = set()

    def mapped(label: str, corpus: str) -> str:
        anywhere, here = folded(label), folded(f"{corpus}/{label}")
        present.update([anywhere, here] if corpus else [anywhere])
        label = renamed.get(here, renamed.get(anywhere, label))
        return spellings.setdefault(folded(label), label)

    relabelled = []
    for u in utterances:
        label, votes = mapped(u.label, u.corpus), Counter[str]()
        for name, count in u.votes.items():
            votes[mapped(name, u.corpus)] += count
        label = majority(votes) if by_votes and votes else label
        relabelled.append(replace(u, label=label, votes=dict(votes)))
    _require_present("corpus.label_map", renamed, present)
    return relabelled


def with_labels(
    utterances: list[Utterance],
    labels: Sequence[str],
    excluded: list[Excluded],
    reason: str = "not in corpus.labels",
) -> list[Utterance]:
    """Those with one of `labels`, if there are any; the others are added to `excluded`."""
    if not labels:
        return utterances
    wanted = {folded(label) for label in labels}
    _require_present("corpus.labels", wanted, {folded(u.label) for u in utterances})
    kept = []
    for u in utterances:
        tied = [name for name, count in u.votes.items() if count == max(u.votes.values())]
        if {folded(name) for name in ([u.label] if u.label else tied or [""])} <= wanted:
            kept.append(u)
        else:
            excluded.append(Excluded(u.id, reason))
    return kept


def _require_present(setting: str, labels: Iterable[str], present: set[str]) -> None:
    for label in labels:
        if label not in present:
            raise UserError(f"{setting}: no clip is '{label}'; {suggest(label, sorted(present))}")
