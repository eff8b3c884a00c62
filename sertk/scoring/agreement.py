"""How well the listeners agree, and how a system does in the place of one of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sertk.core.arrays import Integers
from sertk.data.folds import FoldRow
from sertk.data.listeners import majority
from sertk.scoring.metrics import confusion_matrix, paired_differences, speaker_intervals, summarise
from sertk.scoring.metrics_file import Listeners

Trial = tuple[str, str, str]  # the others' majority, the system's answer, and the vote


def krippendorff_alpha(items: Iterable[Mapping[str, int]]) -> float:
    """For nominal labels, from each item's votes. An item with one vote says nothing."""
    totals, disagreement = Counter[str](), 0.0
    for votes in items:
        count = sum(votes.values())
        if count > 1:
            totals.update(votes)
            disagreement += (count**2 - sum(n**2 for n in votes.values())) / (count - 1)
    count = totals.total()
    expected = (count**2 - sum(n**2 for n in totals.values())) / max(count - 1, 1)
    return 1 - disagreement / expected if expected else 1.0


def score_listeners(
    answered: Sequence[tuple[FoldRow, str]], labels: Sequence[str]
) -> Listeners | None:
    """Each vote in turn is taken out. It and the system's answer meet the others' majority."""
    trials: dict[str, list[Trial]] = defaultdict(list)  # by speaker
    for row, answer in answered:
        for vote, count in row.votes.items():
            others = {label: n - (label == vote) for label, n in row.votes.items()}
            if any(others.values()) and (reference := majority(others)) in labels:
                trials[row.speaker] += [(reference, answer, vote)] * count
    if not trials:
        return None

    def matrices(own: list[Trial]) -> list[Integers]:
        return [confusion_matrix(((t[0], t[side]) for t in own), labels) for side in (1, 2)]

    paired = np.array([matrices(own) for own in trials.values()])  # (speaker, 2, L, L + 1)
    scores, votes = summarise(paired.sum(axis=0)), [row.votes for row, _ in answered if row.votes]
    system, listener = ({m: float(scores[m][side]) for m in ("ua", "wa")} for side in (0, 1))
    return Listeners(
        krippendorff_alpha(votes),
        sum(sum(own.values()) for own in votes) / len(votes),
        listener,
        system,
        speaker_intervals(paired, paired_differences),
        sum(map(len, trials.values())),
    )
