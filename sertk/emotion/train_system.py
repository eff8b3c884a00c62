"""Trains one fold of a system that needs only a single step."""

import importlib
from pathlib import Path
from typing import NamedTuple

from sertk.core.errors import UserError
from sertk.core.model_card import FIRST_FORMAT, RATINGS_FORMAT, write_card
from sertk.core.outputs import build
from sertk.core.settings import Settings
from sertk.data.folds import Fold, read_fold
from sertk.emotion.systems import find_system
from sertk.features.feature_directory import require_front_end


class Job(NamedTuple):
    """`fit` writes its model into `directory`, and returns held-out outputs by utterance."""

    system: str
    fold: Fold
    features: Path  # for `words`, the prepared corpus
    encoder: Path | None
    settings: Settings
    directory: Path

    @property
    def per_speaker(self) -> bool:
        return find_system(self.system).has_ridge_head and self.settings.head.per_speaker

    def write_card(self, front_end: object, version: int = FIRST_FORMAT) -> None:
        version, fold = max(version, RATINGS_FORMAT) if self.per_speaker else version, self.fold
        write_card(self.directory, self.system, fold.labels, front_end, version, fold.scales)


def train_system(
    system: str,
    features: Path,
    fold_file: Path,
    output: Path,
    settings: Settings,
    encoder: Path | None,
) -> None:
    row = find_system(system)
    if not row.trainer:
        raise UserError(f"'{system}' is trained by commands of its own; see sertk --help")

    def make(partial: Path) -> None:
        from sertk.emotion.emotion_model import write_fold_tables

        if (row.features in ("encoder", "frames")) != bool(encoder):
            raise UserError("--encoder DIR goes with the systems that have one, and no other")
        if row.features != "corpus":
            require_front_end(features, row.features, encoder)
        job = Job(system, read_fold(fold_file), features, encoder, settings, partial)
        held_out = importlib.import_module(row.trainer).fit(job)
        write_fold_tables(partial, job.fold, held_out, job.per_speaker)

    inputs = [features, fold_file, encoder] if encoder else [features, fold_file]
    options = row.build_options(settings) if row.build_options else {}
    inputs += options.pop("inputs", [])
    # An encoder's settings reach its system through the prepared encoder.
    section = getattr(settings, row.section or ("" if encoder else system), None)
    used = [section, settings.seed] if section else None
    per_speaker = ["per speaker"] if row.has_ridge_head and settings.head.per_speaker else []
    build(output, make, inputs=inputs, settings=[system, used, *per_speaker], **options)
