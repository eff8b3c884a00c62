"""Commands that compute features."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.options import config, paths

if TYPE_CHECKING:
    from sertk.core.settings import Settings


@click.command()
@config
@click.argument("rspecifier")
@click.argument("wspecifier")
def compute_feats(settings: Settings, rspecifier: str, wspecifier: str) -> None:
    """Compute MFCC from a wav.scp into a Kaldi archive.

    Bad recordings are named and the rest are written. The exit status is then 1, unless the
    list was given as scp,p:FILE.

    \b
    Example:
      sertk compute-feats scp:wav.scp ark,scp:feats.ark,feats.scp
    """
    from sertk.features.compute import compute_features

    compute_features(rspecifier, wspecifier, settings.mfcc)


@click.command()
@config
@click.option("--perturb", is_flag=True, help="Add a copy at each of asr_training.speeds.")
@paths("shard", "output")
def dump_feats(settings: Settings, perturb: bool, shard: Path, output: Path) -> None:
    """Compute the MFCC of one shard of a prepared corpus.

    \b
    Example:
      sertk dump-feats data/corpus/shards/1.json data/mfcc_shards/1
    """
    from sertk.features.directory import dump_features

    dump_features(shard, output, settings.mfcc, settings.asr_training.speeds if perturb else ())


@click.command()
@paths("shards...", "output")
def merge_feats(shards: tuple[Path, ...], output: Path) -> None:
    """Join dumped shards under one sorted feats.scp.

    \b
    Example:
      sertk merge-feats data/mfcc_shards/1 data/mfcc_shards/2 data/mfcc
    """
    from sertk.features.directory import merge_features

    merge_features(shards, output)
