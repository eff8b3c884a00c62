"""Trains one fold of a system that needs only a single step."""

import importlib
from pathlib import Path
from typing import NamedTuple

from sertk.core.errors import UserError
from sertk.core.outputs import build
from sertk.core.settings import Settings
from sertk.corpora.folds import Fold, read_fold
from sertk.features.directory import read_feature_settings
from sertk.features.front_ends import FixedFrontEnd, fixed_front_end
from sertk.systems.emotion import write_fold_tables

# The module that defines each system's `fit`, and the kind of features that it reads.
TRAINERS = {
    "fcn": ("fcn.fitting", "spectrogram"),
    "asm_plus": ("asm_plus", "prosody"),
    "encoder": ("encoder", "encoder"),
    "large_encoder": ("encoder", "encoder"),
    "words": ("words", None),
}


class Job(NamedTuple):
    """`fit` writes its model into `directory`, and returns its held-out probabilities by clip."""

    system: str
    fold: Fold
    features: Path  # for `words`, the prepared corpus
    encoder: Path | None
    settings: Settings
    directory: Path


def train_system(
    system: str,
    features: Path,
    fold_file: Path,
    output: Path,
    settings: Settings,
    encoder: Path | None,
) -> None:
    module, kind = TRAINERS[system]
    if (kind == "encoder") != bool(encoder):
        raise UserError("--encoder DIR goes with the systems encoder and large_encoder alone")

    def make(partial: Path) -> None:
        if kind and read_feature_settings(features, FixedFrontEnd) != fixed_front_end(
            kind, encoder
        ):
            raise UserError(f"{features}: not dumped with --kind {kind}, or by another encoder")
        job = Job(system, read_fold(fold_file), features, encoder, settings, partial)
        held_out = importlib.import_module(f"sertk.systems.{module}").fit(job)
        write_fold_tables(partial, job.fold, held_out)

    inputs = [features, fold_file, *filter(None, [encoder])]
    if system == "fcn" and settings.fcn.initial_weights:
        inputs.append(Path(settings.fcn.initial_weights))
    own = [getattr(settings, system), settings.seed] if system in ("fcn", "asm_plus") else None
    build(output, make, inputs=inputs, settings=[system, own], resumable=system == "fcn")
