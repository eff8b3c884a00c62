"""Commands that train, run and score the recogniser."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.options import PATH, config, encoder_option, encoding_option, paths

if TYPE_CHECKING:
    from sertk.core.settings import Settings
    from sertk.text.normal_form import Unit

lm_option = click.option("--lm", type=PATH, metavar="DIR", help="The output of train-lm.")


@click.command()
@paths("corpus", "output")
def split_speech(corpus: Path, output: Path) -> None:
    """Write the transcripts that train, validate and test.

    \b
    Example:
      sertk split-speech data/speech data/splits
    """
    from sertk.data.speech_splits import split_speech

    split_speech(corpus, output)


@click.command()
@paths("feats", "splits", "output")
def compute_cmvn(feats: Path, splits: Path, output: Path) -> None:
    """Measure the training features' mean and deviation.

    \b
    Example:
      sertk compute-cmvn data/asr_mfcc data/splits data/cmvn
    """
    from sertk.asr.compute_cmvn import compute_cmvn

    compute_cmvn(feats, splits, output)


@click.command()
@config
@paths("splits", "output")
def train_tokens(settings: Settings, splits: Path, output: Path) -> None:
    """Learn sentencepiece tokens from the training transcripts.

    \b
    Example:
      sertk train-tokens data/splits data/tokens
    """
    from sertk.asr.train_tokens import train_tokens

    train_tokens(splits, output, settings.tokens)


@click.command()
@config
@click.option(
    "--tokens", type=PATH, metavar="DIR", help="Model these, not words, if the vocabulary is open."
)
@paths("splits", "output")
def train_lm(settings: Settings, tokens: Path | None, splits: Path, output: Path) -> None:
    """Train or take the n-gram model that the settings ask for, if any.

    \b
    Example:
      sertk train-lm --config trigram.yaml data/splits data/lm
    """
    from sertk.asr.train_lm import train_lm

    train_lm(splits, output, settings.decoding, tokens)


@click.command()
@config
@paths("model", "lm", "output")
def attach_lm(settings: Settings, model: Path, lm: Path, output: Path) -> None:
    """Make a model directory that decodes with a language model wherever it is used.

    \b
    Example:
      sertk attach-lm exp/asr/model data/lm exp/asr/model_lm
    """
    from sertk.asr.attach_lm import attach_lm

    attach_lm(model, lm, output, settings.decoding)


@click.command()
@config
@encoder_option
@paths("feats", "splits", "cmvn", "tokens", "output")
def train_asr(
    settings: Settings,
    encoder: Path | None,
    feats: Path,
    splits: Path,
    cmvn: Path,
    tokens: Path,
    output: Path,
) -> None:
    """Train CNN-BiGRU-CTC, or a CTC head on an encoder's states. A killed run resumes.

    \b
    Example:
      sertk train-asr data/asr_mfcc data/splits data/cmvn data/tokens exp/asr/model
    """
    from sertk.asr.train_asr import train_asr

    train_asr(feats, splits, cmvn, tokens, output, settings, encoder)


@click.command()
@paths("feats", "splits", "output")
def shard_speech(feats: Path, splits: Path, output: Path) -> None:
    """Divide the validation and test speech by duration, for decode-asr.

    \b
    Example:
      sertk shard-speech data/asr_mfcc data/splits data/decode_shards
    """
    from sertk.asr.decoding_shards import shard_speech

    shard_speech(feats, splits, output)


@click.command()
@paths("shards...", "output")
def merge_transcripts(shards: tuple[Path, ...], output: Path) -> None:
    """Join the words that decode-asr or transcribe-clips wrote for each shard.

    \b
    Example:
      sertk merge-transcripts exp/asr/decode_shards/* exp/asr/decode
    """
    from sertk.asr.decoding_shards import merge_transcripts

    merge_transcripts(shards, output)


@click.command()
@config
@lm_option
@click.option("--shard", type=PATH, metavar="FILE", help="Only these, from shard-speech.")
@paths("model", "feats", "splits", "output")
def decode_asr(
    settings: Settings,
    lm: Path | None,
    shard: Path | None,
    model: Path,
    feats: Path,
    splits: Path,
    output: Path,
) -> None:
    """Decode the validation and test speech.

    \b
    Example:
      sertk decode-asr --lm data/lm exp/asr/model data/asr_mfcc data/splits exp/asr/decode
    """
    from sertk.asr.decode_asr import decode_asr

    decode_asr(model, feats, splits, output, lm, settings.decoding, shard)


@click.command()
@click.option(
    "--corpus", type=PATH, metavar="DIR", help="A prepared one, for an interval over its speakers."
)
@paths("splits", "decoded", "output")
def score_asr(corpus: Path | None, splits: Path, decoded: Path, output: Path) -> None:
    """Score a decoding, and write metrics.json and the alignments.

    \b
    Example:
      sertk score-asr data/splits exp/asr/decode exp/asr
    """
    from sertk.scoring.score_asr import score_recogniser

    click.echo(score_recogniser(splits, decoded, output, corpus))


@click.command()
@click.option(
    "--unit", type=click.Choice(["character", "word"]), help="By default, characters for Chinese."
)
@click.option(
    "--mode",
    type=click.Choice(["strict", "present", "all"]),
    default="strict",
    help="A missing hypothesis fails, is skipped, or counts as empty.",
)
@click.option("--alignments", type=PATH, metavar="FILE", help="Write each utterance's alignment.")
@encoding_option
@paths("reference", "hypothesis")
def compute_wer(
    unit: Unit | None,
    mode: str,
    alignments: Path | None,
    encoding: str,
    reference: Path,
    hypothesis: Path,
) -> None:
    """Give the error rate between two Kaldi text files.

    \b
    Example:
      sertk compute-wer --alignments per_utt data/splits/test.txt exp/asr/decode/test.txt
    """
    from sertk.scoring.score_asr import score_files

    click.echo(score_files(reference, hypothesis, unit, mode, alignments, encoding))
