"""metrics.json, and its form as text."""

from collections.abc import Mapping

import msgspec

from sertk.core.tables import align
from sertk.scoring.error_rates import ErrorCounts
from sertk.scoring.metrics import MIN_SPEAKERS

METRICS_FILE, VALIDATION_FILE, CORPORA_FILE = "metrics.json", "validation.json", "corpora.json"
GENERATED = "the data is generated: these scores show that the recipe runs, not how accurate it is"
NO_INTERVAL = f"there is no 95% interval, as that takes {MIN_SPEAKERS} test speakers or more"
PER_SPEAKER_NOTE = "is normalised per speaker, with all of each test speaker's unlabelled audio"
Intervals = dict[str, tuple[float, float]]


class Scores(msgspec.Struct):
    ua: float
    wa: float
    macro_f1: float
    n: int


class Validated(msgspec.Struct, kw_only=True, omit_defaults=True):
    ua: float | None = None
    wa: float | None = None
    macro_f1: float | None = None
    n: int
    ccc: dict[str, float] = {}


class Listeners(msgspec.Struct):
    alpha: float  # Krippendorff's
    votes_per_item: float
    listener: dict[str, float]  # UA and WA, against the majority of the others
    system: dict[str, float]  # likewise, in that listener's place
    difference_95: Intervals | None  # the system's less the listener's
    n: int  # votes that were taken out


class Metrics(Scores, kw_only=True, omit_defaults=True):
    interval_95: Intervals | None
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
    per_speaker: bool = False
    ccc: dict[str, float] = {}
    ccc_interval_95: Intervals | None = None
    listeners: Listeners | None = None


class RatingMetrics(msgspec.Struct):
    """The metrics of a corpus with no labels. Any `Metrics` can be read as these too."""

    ccc: dict[str, float] = {}
    ccc_interval_95: Intervals | None = None
    n: int = 0
    corpus: str = ""
    protocol: str = ""
    generated: bool = False
    caveats: list[str] = []
    per_speaker: bool = False


class CorpusScores(msgspec.Struct):
    measure: str
    corpora: list[str]
    trained_on: dict[str, dict[str, float]]  # and then by the corpus that is tested
    per_speaker: bool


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


def notes_on(
    metrics: Metrics | RatingMetrics | WordMetrics, system: str = "the system"
) -> list[str]:
    """What a reader of these scores must know."""
    notes = [GENERATED] if metrics.generated else []
    notes += metrics.caveats
    if isinstance(metrics, WordMetrics):
        return notes
    notes += per_speaker_notes({system: metrics})
    if not (metrics.interval_95 if isinstance(metrics, Metrics) else metrics.ccc_interval_95):
        notes.append(NO_INTERVAL)
    return notes


def per_speaker_notes(systems: Mapping[str, Metrics | RatingMetrics | CorpusScores]) -> list[str]:
    return [f"{name} {PER_SPEAKER_NOTE}" for name, found in systems.items() if found.per_speaker]


def format_interval(ends: tuple[float, float] | None, form: str = ".1f") -> str:
    return " to ".join(format(end, form) for end in ends or ())


def rating_rows(systems: Mapping[str, Metrics | RatingMetrics]) -> list[list[str]]:
    rows = [["", "corpus", "rating", "CCC", "95% interval"]]
    for name, metrics in systems.items():
        for dimension, ccc in metrics.ccc.items():
            interval = format_interval((metrics.ccc_interval_95 or {}).get(dimension), ".2f")
            rows.append([name, metrics.corpus, dimension, f"{ccc:.3f}", interval])
    return rows


def listener_rows(systems: Mapping[str, Listeners]) -> list[list[str]]:
    """All were scored on the same votes."""
    rows = [["", "UA", "WA", "WA less a listener's", "95% interval"]]
    for name, found in systems.items():
        lead = f"{found.system['wa'] - found.listener['wa']:+.1f}"
        interval = format_interval((found.difference_95 or {}).get("wa"), "+.1f")
        rows.append([name, *(f"{score:.1f}" for score in found.system.values()), lead, interval])
    return [*rows, ["one listener", *(f"{s:.1f}" for s in found.listener.values()), "", ""]]


def listener_note(found: Listeners) -> str:
    return (
        "each listener in turn is left out, and scored against the others' majority, as the system"
        f" is. With {found.votes_per_item:.1f} votes a clip,"
        f" Krippendorff's alpha is {found.alpha:.2f}"
    )


def corpus_rows(systems: Mapping[str, CorpusScores]) -> list[list[str]]:
    rows = []
    for name, found in systems.items():
        form = ".1f" if found.measure == "UA" else ".3f"
        for trained_on, scores in found.trained_on.items():
            cells = (format(scores[c], form) if c in scores else "-" for c in found.corpora)
            rows.append([name, trained_on, *cells])
    return [["", "trained on \\ tested on", *found.corpora], *rows]


def format_metrics(metrics: Metrics | RatingMetrics) -> str:
    """All of one system's figures."""
    ratings = align([row[2:] for row in rating_rows({"": metrics})]) if metrics.ccc else ""
    if isinstance(metrics, RatingMetrics):
        notes = (f"Note: {note}." for note in notes_on(metrics))
        return "\n".join([f"{metrics.corpus}; folds: {metrics.protocol}", ratings, *notes])
    listeners = ""
    if found := metrics.listeners:
        listeners = f"{align(listener_rows({'the system': found}))}\nNote: {listener_note(found)}."
    rows: dict[str, Scores] = {}
    if len(metrics.folds) > 1:
        rows = {f"fold {name}": scores for name, scores in metrics.folds.items()}
    confusion = [
        [label, *counts, "-" if recall is None else f"{recall:.1f}"]
        for (label, recall), counts in zip(metrics.recall.items(), metrics.confusion)
    ]
    header = ["reference \\ predicted", *metrics.labels, "recall"]
    summary = format_summary(rows | {"pooled": metrics}, metrics)
    return "\n\n".join(filter(None, [summary, align([header, *confusion]), listeners, ratings]))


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
