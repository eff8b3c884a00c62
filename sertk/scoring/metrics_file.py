"""metrics.json, and its form as text."""

from collections.abc import Mapping

import msgspec

from sertk.core.tables import align
from sertk.scoring.error_rates import ErrorCounts
from sertk.scoring.metrics import MIN_SPEAKERS

METRICS_FILE, VALIDATION_FILE = "metrics.json", "validation.json"
GENERATED = "the data is generated: these scores show that the recipe runs, not how accurate it is"
NO_INTERVAL = f"there is no 95% interval, as that takes {MIN_SPEAKERS} test speakers or more"


class Scores(msgspec.Struct):
    ua: float
    wa: float
    macro_f1: float
    n: int


class Metrics(Scores, kw_only=True):
    interval_95: dict[str, tuple[float, float]] | None
    recall: dict[str, float | None]
    labels: list[str]
    confusion: list[list[int]]
    unanswered: int
    majority_label: str
    majority: Scores
    folds: dict[str, Scores]
    speakers: dict[str, Scores]
    corpus: str
    protocol: str
    generated: bool
    caveats: list[str]


class WordMetrics(msgspec.Struct):
    error_rate: float
    n: int
    unit: str
    counts: ErrorCounts
    validation_error_rate: float | None
    corpus: str
    generated: bool
    caveats: list[str]
    interval_95: tuple[float, float] | None = None


class CascadePoint(msgspec.Struct):
    """A text system's accuracy on one recogniser's words, in percent."""

    recogniser: str
    error_rate: float
    accuracy: float


class UnderErrors(msgspec.Struct):
    """A point of a text system's curve of accuracy against character errors, in percent."""

    asked_error_rate: float
    error_rate: float
    accuracy: float


def notes_on(metrics: Metrics | WordMetrics) -> list[str]:
    """What a reader of these scores must know."""
    notes = [GENERATED] if metrics.generated else []
    notes += metrics.caveats
    if isinstance(metrics, Metrics) and metrics.interval_95 is None:
        notes.append(NO_INTERVAL)
    return notes


def format_interval(ends: tuple[float, float] | None) -> str:
    return "{:.1f} to {:.1f}".format(*ends) if ends else ""


def format_metrics(metrics: Metrics) -> str:
    """All of one system's figures."""
    rows: dict[str, Scores] = {}
    if len(metrics.folds) > 1:
        rows = {f"fold {name}": scores for name, scores in metrics.folds.items()}
    confusion = [
        [label, *counts, "-" if recall is None else f"{recall:.1f}"]
        for (label, recall), counts in zip(metrics.recall.items(), metrics.confusion)
    ]
    header = ["reference \\ predicted", *metrics.labels, "recall"]
    summary = format_summary(rows | {"pooled": metrics}, metrics)
    return f"{summary}\n\n{align([header, *confusion])}"


def format_summary(rows: Mapping[str, Scores], context: Metrics) -> str:
    """A line for each of `rows`, above the majority class and the caveats of `context`."""
    table: list[list[object]] = [["", "UA", "95% interval", "WA", "macro F1", "n"]]
    for name, scores in {**rows, f"always {context.majority_label}": context.majority}.items():
        intervals = scores.interval_95 if isinstance(scores, Metrics) else None
        interval = format_interval(intervals["ua"] if intervals else None)
        ua, wa, f1 = (f"{value:.1f}" for value in (scores.ua, scores.wa, scores.macro_f1))
        table.append([name, ua, interval, wa, f1, scores.n])
    title = f"{context.corpus}; folds: {context.protocol}"
    return "\n".join([title, align(table), *(f"Note: {note}." for note in notes_on(context))])
