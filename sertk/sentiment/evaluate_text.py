"""Tests a text system: on the clean test texts, and with simulated or real recognition errors."""

import logging
from collections.abc import Sequence
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.data.folds import FoldRow, read_protocol
from sertk.data.prepare_text import read_texts
from sertk.scoring.metrics_file import CascadePoint, UnderErrors
from sertk.scoring.predictions import TEST_TABLE, Prediction, most_probable, write_predictions
from sertk.sentiment.classify_text import load_stored_model
from sertk.sentiment.text_systems import CURVE_FILE, SentimentModel, classify
from sertk.text.normal_form import choose_unit, normalise

log = logging.getLogger(__name__)
REFERENCE = "the transcripts"
MEASURED = 5000  # characters of a text; aligning them takes quadratic time


def predict_text(model: Path, corpus: Path, output: Path, cache: Path | None) -> None:
    def make(partial: Path) -> None:
        classifier, labels = load_stored_model(model, cache), read_protocol(corpus).labels
        if not set(classifier.labels) <= set(labels):
            raise UserError(f"{model}: tells {classifier.labels}, but {corpus} has {labels}")
        predictions = _predict(classifier, *read_texts(corpus, "test"))
        write_predictions(partial / TEST_TABLE, labels, predictions)

    build(output, make, inputs=[model, corpus], settings=None)


def measure_robustness(
    model: Path, corpus: Path, output: Path, rates: Sequence[float], seed: int, cache: Path | None
) -> None:
    """Accuracy on the test texts with simulated errors, which are the same for every system."""

    def make(partial: Path) -> None:
        from sertk.scoring.error_rates import count_errors
        from sertk.text.sound_alikes import SoundAlikes

        classifier = load_stored_model(model, cache)
        errors = SoundAlikes(read_texts(corpus, "train")[1])
        rows, texts = read_texts(corpus, "test")
        curve = []
        for rate in rates:
            corrupted, pairs = [], []
            for row, text in zip(rows, texts):
                corrupted.append(errors.corrupt(text, rate, f"{seed} {row.id}"))
                pairs.append((normalise(text[:MEASURED]), normalise(corrupted[-1][:MEASURED])))
            measured = count_errors(pairs, "character").error_rate
            curve.append(UnderErrors(100 * rate, measured, _accuracy(classifier, rows, corrupted)))
            log.info("at %.1f%% character error: accuracy %.2f", measured, curve[-1].accuracy)
        write_json(partial / CURVE_FILE, curve)

    build(output, make, inputs=[model, corpus], settings=[rates, seed])


def measure_cascade(
    model: Path, sample: Path, words: Sequence[tuple[str, Path]], output: Path, cache: Path | None
) -> None:
    """Accuracy on the sampled clips' transcripts, and on each recogniser's words for them.

    `words` are outputs of attach-words, by name. With no transcripts there is no curve.
    """

    def make(partial: Path) -> None:
        from sertk.scoring.error_rates import count_errors

        rows, references = read_texts(sample, "test")
        curve = []
        if all(references):
            classifier, unit = load_stored_model(model, cache), choose_unit(references)
            for name, corpus in [(REFERENCE, sample), *words]:
                its_rows, texts = read_texts(corpus, "test")
                if its_rows != rows:
                    raise UserError(f"{corpus}: holds the words of other clips than {sample}")
                # The transcripts have no punctuation, so neither may the words beside them.
                texts = list(map(normalise, texts))
                error_rate = count_errors(zip(references, texts), unit).error_rate
                curve.append(CascadePoint(name, error_rate, _accuracy(classifier, rows, texts)))
        write_json(partial / CURVE_FILE, sorted(curve, key=lambda point: point.error_rate))

    names, corpora = [name for name, _ in words], [corpus for _, corpus in words]
    build(output, make, inputs=[model, sample, *corpora], settings=names)


def _accuracy(model: SentimentModel, rows: Sequence[FoldRow], texts: Sequence[str]) -> float:
    right = sum(answer.predicted == answer.reference for answer in _predict(model, rows, texts))
    return 100 * right / len(rows)


def _predict(
    model: SentimentModel, rows: Sequence[FoldRow], texts: Sequence[str]
) -> list[Prediction]:
    return [
        Prediction(row.id, "1", row.label, most_probable(probs) if probs else "", probs)
        for row, probs in zip(rows, classify(model, texts))
    ]
