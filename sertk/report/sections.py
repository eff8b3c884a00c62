"""Lays out the report, and draws its figures into a folder."""

import functools
import random
from pathlib import Path

from sertk.report import figures, mistakes, tables
from sertk.report.audio_examples import AudioExamples
from sertk.report.figures import Chart
from sertk.report.find_results import Results
from sertk.report.model_figures import ModelFigures
from sertk.report.page import Picture, Section, Table
from sertk.scoring.answers import read_tested
from sertk.scoring.metrics_file import NO_INTERVAL, Metrics, RatingMetrics, per_speaker_notes
from sertk.scoring.predictions import TEST_TABLE

Parts = list[Table | Picture]
MOST_RATED_POINTS = 1000
# Each field of an epoch, with the end of its figure's name and its axis.
MEASURES = {
    "validation_score": ("validation_score", "validation score (%)"),
    "validation_loss": ("validation_loss", "validation loss"),
    "loss": ("training", "training loss"),
}


class Layout:
    def __init__(self, found: Results, folder: Path, embed_corpus: bool) -> None:
        self._found, self._folder, self._embed_corpus = found, folder, embed_corpus
        results = [scored.metrics for scored in found.classifiers.values()]
        groups = found.words.values(), found.ratings.values(), results
        generated = any(metrics.generated for group in groups for metrics in group)
        self._mark = " (generated data)" if generated else ""
        self._audio = functools.cache(lambda corpus: AudioExamples(corpus, folder))

    def sections(self) -> list[Section]:
        found = self._found
        speakers = [
            *tables.speaker_table("Emotion: UA", found.emotion),
            *tables.speaker_table("The cascade: mean recall", found.cascade),
        ]
        sections = [
            Section("Results", [*tables.result_tables(found), *self._summaries()]),
            Section("Confusion matrices", self._confusions()),
            Section("Ratings", self._ratings()),
            Section("Speakers", speakers),
        ]
        if found.emotion.keys() & {"asm", "fcn"}:
            model_figures = ModelFigures(found, self._folder, self._mark)
            sections.append(model_figures.vectors())
            if self._embed_corpus:  # speech can be rebuilt from its spectrogram
                sections.append(model_figures.examples(self._audio(found.data / "corpus")))
        sections += [
            Section("Training", self._training()),
            Section("Sweeps", [*tables.sweep_tables(found), *self._sweeps()]),
            Section("The most confident mistakes", self._mistakes()),
        ]
        return [section for section in sections if section.parts]

    def _summaries(self) -> Parts:
        pictures: Parts = []
        if systems := {name: scored.metrics for name, scored in self._found.emotion.items()}:
            figures.draw_intervals(self._folder / "intervals.svg", f"Emotion{self._mark}", systems)
            caption = "UA, with 95% intervals from resampling speakers."
            if not any(metrics.interval_95 for metrics in systems.values()):
                caption = f"UA alone: {NO_INTERVAL}."
            caption += " Dashed: the majority class."
            caption += "".join(_normalised(name, metrics) for name, metrics in systems.items())
            pictures.append(Picture("intervals.svg", caption))
        if curves := self._found.curves:
            lines = {n: [(p.error_rate, p.accuracy) for p in c] for n, c in curves.items()}
            chart = Chart("character error rate (%)", "test accuracy (%)", lines)
            pictures.append(self._lines("robustness", "Simulated recognition errors", chart))
        if real := self._found.cascade_curves:
            lines = {n: [(p.error_rate, p.accuracy) for p in c] for n, c in real.items()}
            chart = Chart("the recogniser's error rate (%)", "accuracy (%)", lines)
            pictures.append(self._lines("cascade_errors", "The cascade", chart))
        return pictures

    def _confusions(self) -> Parts:
        pictures: Parts = []
        for name, scored in self._found.classifiers.items():
            file = f"{name}_confusion.svg"
            figures.draw_confusion(self._folder / file, name + self._mark, scored.metrics)
            caption = f"{name}: counts, shaded by their share of the row."
            pictures.append(Picture(file, caption + _normalised(name, scored.metrics)))
        return pictures

    def _ratings(self) -> Parts:
        pictures: Parts = []
        for name, metrics in self._found.ratings.items():
            answers = read_tested(self._found.data / "folds", self._found.exp / name / TEST_TABLE)
            shown = random.Random(0).sample(answers, min(len(answers), MOST_RATED_POINTS))
            for dimension, ccc in metrics.ccc.items():
                file, title = f"{name}_{dimension}.svg", f"{name}: {dimension}{self._mark}"
                points = [(row.ratings[dimension], p.ratings[dimension]) for row, p in shown]
                figures.draw_ratings(self._folder / file, title, points)
                caption = f"{name}: {len(shown):,} test clips. CCC is {ccc:.3f}."
                pictures.append(Picture(file, caption + _normalised(name, metrics)))
        return pictures

    def _training(self) -> Parts:
        pictures: Parts = []
        for name, histories in self._found.histories.items():
            for field, (file, measure) in MEASURES.items():
                lines = {
                    line: [(n, getattr(epoch, field)) for n, epoch in enumerate(epochs, 1)]
                    for line, epochs in histories.items()
                    if getattr(epochs[0], field) is not None
                }
                if lines:
                    chart = Chart("epoch", measure, lines)
                    pictures.append(self._lines(f"{name}_{file}", f"Training: {name}", chart))
        return pictures

    def _sweeps(self) -> Parts:
        pictures: Parts = []
        for results in self._found.sweeps.values():
            for title, outcomes in results.items():
                setting, *others = outcomes[0].point
                if others or isinstance(outcomes[0].point[setting], list):
                    continue  # its points lie on no single axis
                lines = {
                    part: [
                        (str(outcome.point[setting]), getattr(outcome, part))
                        for outcome in outcomes
                    ]
                    for part in ("validation", "test")
                }
                chart = Chart(setting, outcomes[0].measure, lines)
                pictures.append(self._lines(f"sweep{len(pictures) + 1}", title, chart))
        return pictures

    def _mistakes(self) -> Parts:
        parts: Parts = []
        for name, scored in self._found.classifiers.items():
            audio = self._audio(scored.speech) if scored.speech and self._embed_corpus else None
            texts = scored.texts if self._embed_corpus else None
            parts += mistakes.confident_mistakes(name, scored, audio, texts)
        for name, words in self._found.words.items():
            audio = self._audio(self._found.data / "speech") if self._embed_corpus else None
            parts += mistakes.worst_transcripts(self._found.exp / name, words, audio)
        return parts

    def _lines(self, name: str, title: str, chart: Chart) -> Picture:
        figures.draw_lines(self._folder / f"{name}.svg", title + self._mark, chart)
        return Picture(f"{name}.svg", title)


def _normalised(name: str, metrics: Metrics | RatingMetrics) -> str:
    return "".join(f" {note}." for note in per_speaker_notes({name: metrics}))
