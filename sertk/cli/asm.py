"""Commands that train the acoustic segment model, one fold at a time."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.options import config, paths

if TYPE_CHECKING:
    from sertk.core.settings import Settings


@click.command()
@config
@paths("feats", "fold", "output")
def init_units(settings: Settings, feats: Path, fold: Path, output: Path) -> None:
    """Train a GMM-HMM per emotion, whose states are the first units.

    \b
    Example:
      sertk init-units data/mfcc data/folds/1.tsv exp/asm/1/init
    """
    from sertk.systems.asm.unit_steps import initialise_units

    initialise_units(feats, fold, output, settings.initial_units, settings.seed)


@click.command()
@config
@paths("feats", "init", "output")
def train_units(settings: Settings, feats: Path, init: Path, output: Path) -> None:
    """Re-estimate and re-decode the units until they settle.

    \b
    Example:
      sertk train-units data/mfcc exp/asm/1/init exp/asm/1/units
    """
    from sertk.systems.asm.unit_steps import train_units

    train_units(feats, init, output, settings.units)


@click.command()
@paths("feats", "units", "output")
def decode_units(feats: Path, units: Path, output: Path) -> None:
    """Write each utterance as a sequence of units.

    \b
    Example:
      sertk decode-units data/mfcc exp/asm/1/units exp/asm/1/decode
    """
    from sertk.systems.asm.unit_steps import decode_units

    decode_units(feats, units, output)


@click.command()
@config
@paths("decoded", "fold", "output")
def train_lsa(settings: Settings, decoded: Path, fold: Path, output: Path) -> None:
    """Fit TF-IDF and the SVD, and write a vector per utterance.

    \b
    Example:
      sertk train-lsa exp/asm/1/decode data/folds/1.tsv exp/asm/1/lsa
    """
    from sertk.systems.asm.classifier_steps import fit_lsa

    fit_lsa(decoded, fold, output, settings.lsa)


@click.command()
@config
@paths("lsa", "fold", "output")
def train_dnn(settings: Settings, lsa: Path, fold: Path, output: Path) -> None:
    """Train the classifier, and predict the fold's test part.

    \b
    Example:
      sertk train-dnn exp/asm/1/lsa data/folds/1.tsv exp/asm/1/dnn
    """
    from sertk.systems.asm.classifier_steps import train_dnn

    train_dnn(lsa, fold, output, settings.dnn, settings.seed)


@click.command()
@paths("units", "lsa", "dnn", "output")
def assemble_asm(units: Path, lsa: Path, dnn: Path, output: Path) -> None:
    """Gather trained parts into a model directory for `predict`.

    \b
    Example:
      sertk assemble-asm exp/asm/1/units exp/asm/1/lsa exp/asm/1/dnn exp/asm/1/model
    """
    from sertk.systems.asm.classifier_steps import assemble_model

    assemble_model(units, lsa, dnn, output)
