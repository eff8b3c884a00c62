"""Commands that compute features."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.options import PATH, config, encoder_option, paths

if TYPE_CHECKING:
    from sertk.core.settings import Settings

KINDS = ("mfcc", "spectrogram", "prosody", "encoder", "frames", "portable", "states")
ENCODERS = "encoder", "large_encoder", "turbo_encoder", "tuned_encoder", "portable", "asr_encoder"
kind_option = click.option("--kind", type=click.Choice(KINDS), default="mfcc", show_default=True)


@click.command()
@config
@kind_option
@encoder_option
@click.option("--segments", type=PATH, metavar="FILE", help="Kaldi's: a matrix for each line.")
@click.argument("rspecifier")
@click.argument("wspecifier")
def compute_feats(
    settings: Settings,
    kind: str,
    encoder: Path | None,
    segments: Path | None,
    rspecifier: str,
    wspecifier: str,
) -> None:
    """Compute features from a wav.scp, or an archive of WAV files, into a Kaldi archive.

    Bad recordings are named and the rest are written. The exit status is then 1, unless the
    list was given as scp,p:FILE.

    \b
    Example:
      sertk compute-feats scp:wav.scp ark,scp:feats.ark,feats.scp
    """
    from sertk.core.specifiers import ReadSource, WriteTarget
    from sertk.encoders.feature_kinds import plan_front_end
    from sertk.features.compute_feats import compute_features

    source, target = ReadSource.parse(rspecifier), WriteTarget.parse(wspecifier)
    compute_features(source, target, plan_front_end(kind, settings.mfcc, encoder), segments)


@click.command()
@config
@kind_option
@encoder_option
@click.argument("rspecifier")
@paths("output")
def import_feats(
    settings: Settings, kind: str, encoder: Path | None, rspecifier: str, output: Path
) -> None:
    """Copy a Kaldi table into a directory of features, which any training command takes.

    You vouch that --config and --kind describe them: a model computes those from audio.

    \b
    Example:
      sertk import-feats "ark:add-deltas scp:feats.scp ark:- |" data/mfcc
    """
    from sertk.core.specifiers import ReadSource
    from sertk.encoders.feature_kinds import plan_front_end
    from sertk.features.import_feats import import_features

    plan = plan_front_end(kind, settings.mfcc, encoder)
    import_features(ReadSource.parse(rspecifier), output, plan.settings)


@click.command()
@config
@click.option(
    "--perturb",
    is_flag=True,
    help="Add a copy at each of asr_training.speeds, or for states, asr_head_training.speeds.",
)
@click.option(
    "--perturb-if-small",
    "corpus",
    type=PATH,
    metavar="CORPUS",
    help="Add the copies that a head trains on: at head.speeds, degraded, and by telephone."
    " If CORPUS has over head.small_corpus utterances, each gets one degraded or telephone copy.",
)
@click.option(
    "--degrade",
    type=click.IntRange(0, 100),
    default=0,
    help="Add this many copies with another voice, room, microphone and line.",
)
@click.option("--short-copy", is_flag=True, help="Add a degraded copy of 0.5 to 2 seconds.")
@kind_option
@encoder_option
@paths("shard", "output")
def dump_feats(
    settings: Settings,
    perturb: bool,
    corpus: Path | None,
    degrade: int,
    short_copy: bool,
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
    from sertk.data.manifests import has_more_than
    from sertk.encoders.feature_kinds import plan_front_end
    from sertk.features.dump_feats import Degradation, dump_features

    training = settings.asr_head_training if kind == "states" else settings.asr_training
    speeds = training.speeds if perturb else ()
    degradation = Degradation(degrade)
    if corpus:
        head = settings.head
        is_large = has_more_than(corpus, head.small_corpus)
        degradation = Degradation(degrade or head.degraded_copies, head.telephone_copy, is_large)
        if not is_large:
            speeds = head.speeds
    degradation = degradation._replace(short=short_copy)
    dump_features(shard, output, plan_front_end(kind, settings.mfcc, encoder), speeds, degradation)


@click.command()
@config
@click.argument("system", type=click.Choice(ENCODERS))
@paths("output")
def prepare_encoder(settings: Settings, system: str, output: Path) -> None:
    """Fetch a pretrained speech encoder, and keep the layers that the head uses.

    \b
    Example:
      sertk prepare-encoder encoder data/pretrained/encoder
    """
    from sertk.encoders.prepared_encoder import prepare_encoder

    if system == "portable":
        from sertk.encoders.portable_export import prepare_portable

        prepare_portable(settings.portable, output)
    else:
        prepare_encoder(getattr(settings, system), output, for_words=system == "asr_encoder")


@click.command()
@paths("shards...", "output")
def merge_feats(shards: tuple[Path, ...], output: Path) -> None:
    """Join dumped shards under one sorted feats.scp.

    \b
    Example:
      sertk merge-feats data/mfcc_shards/1 data/mfcc_shards/2 data/mfcc
    """
    from sertk.features.feature_directory import merge_features

    merge_features(shards, output)
