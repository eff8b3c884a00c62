"""A table's ratings, and its rows for each listener, which together make one utterance."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sertk.core.errors import UserError
from sertk.core.tables import Row, folded
from sertk.data.corpus import Finding, Utterance
from sertk.data.listeners import majority, mean_ratings

NUMBER = re.compile(r"[-+]?(\d{1,6}\.?\d*|\.\d+)(e-\d+|e\+?0+)?")
NO_ANSWER = "", "na", "n/a", "nan"  # as R, spreadsheets and pandas write it
Answer = tuple[Row, Utterance]


def read_ratings(row: Row, dimensions: Sequence[str]) -> dict[str, float]:
    ratings = {}
    for name in dimensions:
        cell = folded(row[name]).replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if NUMBER.fullmatch(cell):
            ratings[name] = float(cell)
        elif cell not in NO_ANSWER or not row["annotator"]:
            raise ValueError(
                f"its {name}, '{row[name]}', is not a rating; to train on none, set"
                " corpus.ratings to false"
            )
    return ratings


def join_listeners(answers: Sequence[Answer], judged: Sequence[str]) -> Iterator[Finding]:
    """Each utterance needs somebody's answer in each of the columns `judged`."""
    groups = defaultdict(list)
    for row, u in answers:
        groups[u.path, u.start, u.end, u.channel].append((row, u))
    for group in groups.values():
        try:
            yield _joined(group, judged)
        except UserError as error:
            yield error


def _joined(answers: Sequence[Answer], judged: Sequence[str]) -> Utterance:
    first_row, first = answers[0]
    listeners: dict[str, Utterance] = {}
    for row, u in answers:
        for field in "speaker", "fold", "split":
            if folded(getattr(u, field)) != folded(getattr(first, field)):
                raise UserError(f"{row.location}: its {field} is not that in {first_row.location}")
        earlier = listeners.setdefault(folded(row["annotator"]), u)
        if (folded(earlier.label), earlier.ratings) != (folded(u.label), u.ratings):
            raise UserError(
                f"{row.location}: '{row['annotator']}' has already said otherwise of this clip"
            )
    spellings: dict[str, str] = {}
    labels = [u.label for u in listeners.values() if u.label]
    votes = dict(Counter(spellings.setdefault(folded(label), label) for label in labels))
    ratings = mean_ratings([u.ratings for u in listeners.values()])
    for name in judged:
        if not (votes if name == "label" else name in ratings):
            raise UserError(f"{first_row.location}: no annotator gives this clip's '{name}'")
    text = next((u.text for _, u in answers if u.text), "")
    return replace(first, label=majority(votes), text=text, votes=votes, ratings=ratings)
