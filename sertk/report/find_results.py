"""Finds the results in a work directory, of either recipe, and leaves out the stale ones."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sertk.asr.asr_features import ASR_SYSTEMS
from sertk.core.cpu_config import CPU_CONFIG, EMOTION_RECIPE, SENTIMENT_RECIPE, cpu_values
from sertk.core.errors import UserError
from sertk.core.files import read_json
from sertk.core.records import read_record, require_current
from sertk.data.folds import read_protocol
from sertk.emotion.systems import RECIPE_SYSTEMS
from sertk.scoring.metrics_file import (
    CORPORA_FILE,
    METRICS_FILE,
    CascadePoint,
    CorpusScores,
    Metrics,
    RatingMetrics,
    UnderErrors,
    WordMetrics,
)
from sertk.scoring.predictions import TEST_TABLE
from sertk.scoring.sweeps import SWEEPS_FOLDER, SweepResults
from sertk.scoring.training_history import HISTORY_FILE, Epoch
from sertk.sentiment.text_systems import CURVE_FILE, TEXT_SYSTEMS

log = logging.getLogger(__name__)


class Scored(NamedTuple):
    """A classifier's results."""

    directory: Path
    metrics: Metrics
    folds: Path  # those that it was scored on
    speech: Path | None  # the prepared corpus of its items
    texts: Path | None  # a Kaldi `text` file of them


class Results:
    def __init__(self, exp: Path) -> None:
        self.exp, self.data = exp, Path(os.path.abspath(exp)).parent / "data"
        self.sources: list[Path] = []  # all that the report depends on
        self.left_out: list[str] = []  # a sentence on each system that was begun and has no result
        folds = range(1, 1 + len(list(self.data.glob("folds/[0-9]*.tsv"))))
        models = [f"{number}/model" for number in folds]
        data, cascade = self.data, exp / "cascade"
        is_labelled = not models or read_protocol(data / "folds").labels
        labelled = RECIPE_SYSTEMS if is_labelled else []
        self.emotion = self._scored(exp, labelled, models, data / "folds", data / "corpus")
        self.ratings, self.corpora = {}, {}
        for name in self.emotion if is_labelled else RECIPE_SYSTEMS:
            rated = self._metrics(exp / name, RatingMetrics, [exp / name / m for m in models])
            if rated and rated.ccc:
                self.ratings[name] = rated
                self.sources.append(exp / name / TEST_TABLE)
            if rated and (scores := self._read(exp / name / CORPORA_FILE, CorpusScores)):
                self.corpora[name] = scores
        self.text = self._scored(exp, TEXT_SYSTEMS, ["test"], data / "text", None)
        self.cascade = self._scored(
            cascade, TEXT_SYSTEMS, ["test"], cascade / "text", data / "eval"
        )
        self.words = {}
        for name in ASR_SYSTEMS:
            if words := self._metrics(exp / name, WordMetrics, [exp / name / "decode"]):
                self.words[name] = words
        self.cascade_curves = {}
        for name in self.cascade:
            if points := self._read(cascade / name / "curve" / CURVE_FILE, list[CascadePoint]):
                self.cascade_curves[name] = points
        self.curves = {}
        for name in self.text:
            if curve := self._read(exp / name / "robustness" / CURVE_FILE, list[UnderErrors]):
                self.curves[name] = curve
        self.sweeps = {
            path.stem: self._read(path, SweepResults) or {}
            for path in sorted((exp / SWEEPS_FOLDER).glob("*.json"))
        }
        self.histories = {
            "asr": self._histories({name: exp / name / "model" for name in self.words}),
            "text": self._histories({name: exp / name / "model" for name in self.text}),
            "asm": self._fold_histories("asm", "dnn"),
            "fcn": self._fold_histories("fcn", "model"),
            "tuned_encoder": self._fold_histories("tuned_encoder", "model"),
        }

    @property
    def classifiers(self) -> dict[str, Scored]:
        cascades = {f"cascade_{name}": scored for name, scored in self.cascade.items()}
        return self.emotion | self.text | cascades

    def cpu_notes(self, systems: Iterable[str]) -> list[str]:
        """Names those that were trained with a CPU's lighter settings."""
        notes = []
        for name in systems:
            recipe, model = (
                (SENTIMENT_RECIPE, "model") if name in TEXT_SYSTEMS else (EMOTION_RECIPE, "1/model")
            )
            if record := read_record(self.exp / name / model):
                used = record.used_settings | record.device_settings
                lighter = [f"{k}={v}" for k, v in cpu_values(recipe).items() if used.get(k) == v]
                if lighter:
                    notes.append(f"{name} was trained as in {CPU_CONFIG}: {', '.join(lighter)}")
        return notes

    def _scored(
        self, root: Path, names: Iterable[str], outputs: list[str], folds: Path, speech: Path | None
    ) -> dict[str, Scored]:
        found = {}
        texts = folds / "text" if names is TEXT_SYSTEMS else None
        for name in names:
            directory = root / name
            made_from = [directory / output for output in outputs]
            if made_from and (metrics := self._metrics(directory, Metrics, made_from)):
                found[name] = Scored(directory, metrics, folds, speech, texts)
                self.sources.append(directory / TEST_TABLE)
        return found

    def _metrics[T](self, directory: Path, shape: type[T], made_from: Sequence[Path]) -> T | None:
        metrics = self._read(directory / METRICS_FILE, shape, made_from)
        if metrics is None and directory.is_dir():
            files = [*made_from, directory / METRICS_FILE]
            missing = [str(file.relative_to(self.exp)) for file in files if not file.exists()]
            state = "is out of date"
            if missing:
                more = f" and {len(missing) - 1} more" if missing[1:] else ""
                state = f"is incomplete, as it lacks {missing[0]}{more}"
            name = directory.relative_to(self.exp)
            self.left_out.append(f"{name} {state}. It is left out until its stages are run again.")
        return metrics

    def _fold_histories(self, system: str, folder: str) -> dict[str, list[Epoch]]:
        if system not in self.emotion:
            return {}
        directory, metrics, *_ = self.emotion[system]
        folds = enumerate(metrics.folds, 1)
        return self._histories({f"fold {name}": directory / f"{n}/{folder}" for n, name in folds})

    def _histories(self, outputs: dict[str, Path]) -> dict[str, list[Epoch]]:
        histories = {}
        for name, output in outputs.items():
            if history := self._read(output / HISTORY_FILE, list[Epoch]):
                histories[name] = history
        return histories

    def _read[T](self, path: Path, shape: type[T], made_from: Sequence[Path] = ()) -> T | None:
        if not all(file.exists() for file in [path, *made_from]):
            return None
        try:
            require_current([path, *made_from])
        except UserError as error:
            log.warning("leaving out %s: %s", path, error)
            return None
        self.sources += [path, *made_from]
        return read_json(path, shape)
