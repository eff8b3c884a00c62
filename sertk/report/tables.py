"""The tables of results, which are both printed and put in the page."""

import logging
from collections.abc import Mapping

from sertk.core.errors import UserError
from sertk.report.find_results import Results, Scored
from sertk.report.page import Table
from sertk.scoring.comparison import compare_systems
from sertk.scoring.metrics_file import (
    CascadePoint,
    CorpusScores,
    Metrics,
    RatingMetrics,
    Scores,
    UnderErrors,
    WordMetrics,
    corpus_rows,
    format_interval,
    listener_note,
    listener_rows,
    notes_on,
    per_speaker_notes,
    rating_rows,
)
from sertk.scoring.predictions import TEST_TABLE
from sertk.scoring.sweeps import sweep_rows

log = logging.getLogger(__name__)
MOST_SPEAKERS = 200
MOST_COMPARED = 3000  # speakers or texts, as the paired test's time grows with them
MEANINGS = {
    "UA": "UA is the unweighted accuracy, the mean of the classes' recalls;"
    " WA is the weighted accuracy, the share of right answers",
    "recall": "recall is the mean of the classes' recalls, or unweighted accuracy (UA)",
}


def result_tables(found: Results) -> list[Table]:
    by_class, by_item = {"ua": "UA", "wa": "WA"}, {"wa": "accuracy", "ua": "recall"}
    tables = [
        _class_table("Emotion, on unheard speakers", found, found.emotion, by_class),
        _rating_table(found.ratings),
        _listener_table(found.emotion),
        _corpus_table(found.corpora),
        _word_table(found.words),
        _class_table("Sentiment of text", found, found.text, by_item),
        _error_table(found.curves),
        _class_table("Sentiment of speech, by the cascade", found, found.cascade, by_item),
        _cascade_table(found.cascade_curves),
        _recall_table(found.emotion),
    ]
    return [table for table in tables if len(table.rows) > 1]


def speaker_table(title: str, systems: Mapping[str, Scored]) -> list[Table]:
    """None where each item is a speaker. Of very many, those served worst."""
    columns = [scored.metrics.speakers for scored in systems.values()]
    if not columns or not columns[0]:
        return []
    worst = sorted(columns[0], key=lambda name: sum(column[name].ua for column in columns))
    rows = [
        [name, str(columns[0][name].n), *(f"{column[name].ua:.1f}" for column in columns)]
        for name in sorted(worst[:MOST_SPEAKERS])
    ]
    note = f"these are the {MOST_SPEAKERS} lowest of {len(worst)}"
    notes = [note] if len(worst) > len(rows) else []
    return [Table(title, [["speaker", "n", *systems], *rows], notes + _normalised(systems))]


def sweep_tables(found: Results) -> list[Table]:
    return [
        Table(f"{title} ({name})", sweep_rows(outcomes))
        for name, results in found.sweeps.items()
        for title, outcomes in results.items()
    ]


def _notes(results: Mapping[str, Metrics | RatingMetrics | WordMetrics]) -> list[str]:
    notes = (note for name, metrics in results.items() for note in notes_on(metrics, name))
    return list(dict.fromkeys(notes))


def _normalised(systems: Mapping[str, Scored]) -> list[str]:
    return per_speaker_notes({name: scored.metrics for name, scored in systems.items()})


def _rating_table(systems: Mapping[str, RatingMetrics]) -> Table:
    notes = ["CCC is the concordance correlation with the listeners' mean, which is 1 at best"]
    return Table("Ratings, on unheard speakers", rating_rows(systems), notes + _notes(systems))


def _listener_table(systems: Mapping[str, Scored]) -> Table:
    title = "Beside the listeners"
    found = {name: s.metrics.listeners for name, s in systems.items() if s.metrics.listeners}
    if not found:
        return Table(title, [])
    note = listener_note(next(iter(found.values())))
    return Table(title, listener_rows(found), [note, *_normalised(systems)])


def _corpus_table(systems: Mapping[str, CorpusScores]) -> Table:
    if not systems:
        return Table("", [])
    measure = next(iter(systems.values())).measure
    notes = per_speaker_notes(systems)
    return Table(f"{measure} by corpus", corpus_rows(systems), notes, text_columns=2)


def _word_table(systems: Mapping[str, WordMetrics]) -> Table:
    rows = [["", "corpus", "unit", "error rate", "95% interval", "n"]]
    for name, metrics in systems.items():
        rate = f"{metrics.error_rate:.2f}", format_interval(metrics.interval_95)
        rows.append([name, metrics.corpus, metrics.unit, *rate, str(metrics.n)])
    return Table("Recognition", rows, _notes(systems))


def _class_table(
    title: str, found: Results, systems: Mapping[str, Scored], names: Mapping[str, str]
) -> Table:
    """`names` says what UA and WA are called here. The first of them gets the interval."""
    main, other = names
    rows = [["", "corpus", names[main], "95% interval", names[other], "macro F1", "n"]]
    results = {name: scored.metrics for name, scored in systems.items()}

    def add_row(name: str, corpus: str, scores: Scores, interval: str = "") -> None:
        first, *rest = (f"{getattr(scores, key):.2f}" for key in (main, other, "macro_f1"))
        rows.append([name, corpus, first, interval, *rest, str(scores.n)])

    for name, metrics in results.items():
        ends = metrics.interval_95[main] if metrics.interval_95 else None
        add_row(name, metrics.corpus, metrics, format_interval(ends))
    notes = [MEANINGS[names["ua"]]]
    if results:
        add_row(f"always {metrics.majority_label}", metrics.corpus, metrics.majority)
        notes.append(
            "the last row is the majority baseline, which always gives the commonest label"
        )
    verdict = _verdict(systems, names["ua"]) if len(systems) > 1 else ""
    notes += found.cpu_notes(systems) + _notes(results)
    return Table(title, rows, notes, verdict=verdict)


def _verdict(systems: Mapping[str, Scored], measure: str) -> str:
    """The system of the highest UA against the next, by the test of compare-systems."""
    best, second = sorted(systems, key=lambda name: -systems[name].metrics.ua)[:2]
    metrics, folds = systems[best].metrics, systems[best].folds
    lead = metrics.ua - systems[second].metrics.ua
    opening = f"{best} has the highest {measure}, {lead:.2f} points above {second}"
    if lead == 0:
        opening = f"{best} and {second} share the highest {measure}"
    unit = "speakers" if metrics.speakers else "items"
    if len(metrics.speakers or range(metrics.n)) > MOST_COMPARED:
        return f"{opening}. sertk compare-systems tests the difference."
    try:
        found = compare_systems(folds, *(systems[n].directory / TEST_TABLE for n in (best, second)))
    except UserError as error:
        log.warning("%s and %s are not compared: %s", best, second, error)
        return f"{opening}. The difference could not be tested."
    interval = ""
    if found.interval_95:
        interval = "95% interval {:+.1f} to {:+.1f}, ".format(*found.interval_95)
    test = f"paired over {found.speakers:,} {unit}: {interval}p = {found.p_value:.2g}"
    ending = f"{best} is the winner" if found.differ else "That does not show a winner"
    return f"{opening} ({test}). {ending}."


def _recall_table(systems: Mapping[str, Scored]) -> Table:
    labels: list[str] = []
    rows = []
    for name, scored in systems.items():
        recalls = scored.metrics.recall
        labels = labels or list(recalls)
        rows.append([name, *("-" if r is None else f"{r:.1f}" for r in recalls.values())])
    return Table("Recall of each emotion", [["", *labels], *rows], _normalised(systems))


def _error_table(curves: Mapping[str, list[UnderErrors]]) -> Table:
    rates = sorted({point.error_rate for curve in curves.values() for point in curve})
    rows = [["", *(f"{rate:.1f}%" for rate in rates)]]
    for name, curve in curves.items():
        cells = {point.error_rate: f"{point.accuracy:.2f}" for point in curve}
        rows.append([name, *(cells.get(rate, "") for rate in rates)])
    return Table("Accuracy by simulated character error", rows)


def _cascade_table(curves: Mapping[str, list[CascadePoint]]) -> Table:
    rows = [["words of", "error rate", *curves]]
    for points in zip(*curves.values()):
        accuracies = (f"{point.accuracy:.2f}" for point in points)
        rows.append([points[0].recogniser, f"{points[0].error_rate:.2f}", *accuracies])
    return Table("Accuracy by recogniser", rows)
