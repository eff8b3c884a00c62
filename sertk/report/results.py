"""The tables and figures of the speech-to-sentiment recipe, from whatever is in exp/."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from sertk.core.errors import UserError
from sertk.core.files import read_json, write_text
from sertk.core.outputs import require_current
from sertk.core.tables import align
from sertk.evaluation.results import GENERATED, Metrics, UnderErrors, WordMetrics
from sertk.nn.history import HISTORY_FILE, Epoch
from sertk.report.figures import Chart, draw
from sertk.systems.sentiment.steps import CURVE_FILE, TEXT_SYSTEMS

log = logging.getLogger(__name__)
T = TypeVar("T")


def report_results(exp: Path) -> str:
    """Writes results.txt and figures/*.png, and returns the text."""
    texts = {system: exp / system for system in TEXT_SYSTEMS}
    cascades = {system: exp / "cascade" / system for system in TEXT_SYSTEMS}
    words = _gather({"asr": exp / "asr"}, "decode", "metrics.json", WordMetrics)
    scores = _gather(texts, "test", "metrics.json", Metrics)
    cascade = _gather(cascades, "test", "metrics.json", Metrics)
    curves = _gather(texts, "robustness", f"robustness/{CURVE_FILE}", list[UnderErrors])
    tables = [
        *(_word_table(metrics) for metrics in words.values()),
        _class_table("Sentiment of text", scores),
        _error_table(curves),
        _class_table("Sentiment of speech, by the cascade", cascade),
    ]
    text = "\n\n".join(filter(None, tables))
    if not text:
        raise UserError(f"{exp}: holds no results yet; run the earlier stages first")
    write_text(exp / "results.txt", text + "\n")

    mark = " (generated data)" if GENERATED in text else ""
    for name, systems in {"text": texts, "asr": {"asr": exp / "asr"}}.items():
        if histories := _gather(systems, "model", f"model/{HISTORY_FILE}", list[Epoch]):
            draw(
                exp / f"figures/{name}_training.png", f"Training{mark}", _training_charts(histories)
            )
    if curves:
        lines = {name: [(p.error_rate, p.accuracy) for p in own] for name, own in curves.items()}
        chart = Chart("character error rate (%)", "test accuracy (%)", lines)
        draw(exp / "figures/robustness.png", f"Simulated recognition errors{mark}", [chart])
    return text


def _gather(systems: Mapping[str, Path], output: str, file: str, shape: type[T]) -> dict[str, T]:
    """Each system's `file`, unless the `output` that it comes from is missing or out of date."""
    found = {}
    for name, directory in systems.items():
        if (directory / output).exists() and (directory / file).exists():
            try:
                require_current([directory / output])
            except UserError as error:
                log.warning("leaving out %s: %s", directory / file, error)
            else:
                found[name] = read_json(directory / file, shape)
    return found


def _notes(results: Iterable[Metrics | WordMetrics]) -> list[str]:
    notes = (note for own in results for note in [GENERATED] * own.generated + own.caveats)
    return [f"Note: {note}." for note in dict.fromkeys(notes)]


def _word_table(metrics: WordMetrics) -> str:
    rate = f"{metrics.error_rate:.2f}% error in {metrics.unit}, over {metrics.n} utterances"
    return "\n".join([f"Recognition, on {metrics.corpus}", rate, *_notes([metrics])])


def _class_table(title: str, systems: Mapping[str, Metrics]) -> str:
    rows: list[list[object]] = [
        ["", "corpus", "accuracy", "95% interval", "macro F1", "recall", "n"]
    ]
    for name, own in systems.items():
        interval = "{:.1f} to {:.1f}".format(*own.interval_95["wa"]) if own.interval_95 else ""
        accuracy, f1, recall = (f"{value:.2f}" for value in (own.wa, own.macro_f1, own.ua))
        rows.append([name, own.corpus, accuracy, interval, f1, recall, own.n])
    return "\n".join([title, align(rows), *_notes(systems.values())]) if systems else ""


def _error_table(curves: Mapping[str, list[UnderErrors]]) -> str:
    accuracies = {name: {p.error_rate: p.accuracy for p in own} for name, own in curves.items()}
    rates = sorted({rate for own in accuracies.values() for rate in own})
    rows = [
        [name, *(f"{own[rate]:.2f}" if rate in own else "" for rate in rates)]
        for name, own in accuracies.items()
    ]
    table = align([["", *(f"{rate:.1f}%" for rate in rates)], *rows])
    return f"Accuracy by simulated character error\n{table}" if curves else ""


def _training_charts(histories: Mapping[str, list[Epoch]]) -> list[Chart]:
    def chart(field: str, title: str) -> Chart:
        lines = {
            name: [(number, getattr(epoch, field)) for number, epoch in enumerate(own, 1)]
            for name, own in histories.items()
        }
        return Chart("epoch", title, lines)

    return [
        chart("validation_score", "validation accuracy (%)"),
        chart("validation_loss", "validation loss"),
        chart("loss", "training loss"),
    ]
