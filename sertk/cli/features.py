"""Commands that compute features."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.options import PATH, config, encoder_option, paths

if TYPE_CHECKING:
    from sertk.core.settings import Settings

KINDS = ("mfcc", "spectrogram", "prosody", "encoder", "portable")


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
@click.option(
    "--perturb-if-small",
    "corpus",
    type=PATH,
    metavar="CORPUS",
    help="Add a copy at each of head.speeds, unless CORPUS has over head.small_corpus clips.",
)
@click.option(
    "--degrade",
    type=click.IntRange(0, 100),
    default=0,
    help="Add this many copies with another voice, room, microphone and line.",
)
@click.option("--kind", type=click.Choice(KINDS), default="mfcc", show_default=True)
@encoder_option
@paths("shard", "output")
def dump_feats(
    settings: Settings,
    perturb: bool,
    corpus: Path | None,
    degrade: int,
    kind: str,
    encoder: Path | None,
    shard: Path,
    output: Path,
) -> None:
    """Compute the features of one shard of a prepared corpus.

    \b
    Example:
      sertk dump-feats data/corpus/shards/1.json data/mfcc_shards/1
    """
    from sertk.corpora.manifests import read_utterances
    from sertk.features.directory import dump_features
    from sertk.features.front_ends import plan_front_end

    speeds = settings.asr_training.speeds if perturb else ()
    if corpus and len(read_utterances(corpus)) <= settings.head.small_corpus:
        speeds = settings.head.speeds
    dump_features(shard, output, plan_front_end(kind, settings.mfcc, encoder), speeds, degrade)


@click.command()
@config
@click.argument("system", type=click.Choice(["encoder", "large_encoder", "portable"]))
@paths("output")
def prepare_encoder(settings: Settings, system: str, output: Path) -> None:
    """Fetch a pretrained speech encoder, and keep the layers that the head uses.

    \b
    Example:
      sertk prepare-encoder encoder data/pretrained/encoder
    """
    from sertk.features.encoders.directory import prepare_encoder

    if system == "portable":
        from sertk.features.encoders.portable_export import prepare_portable

        prepare_portable(settings.portable, output)
    else:
        prepare_encoder(getattr(settings, system), output)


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
