"""Commands that test the cascade from speech to sentiment."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.asr import lm_option
from sertk.cli.options import PATH, config, encoding_option, paths
from sertk.cli.text import cache_option

if TYPE_CHECKING:
    from sertk.core.settings import Settings


@click.command()
@config
@paths("corpus", "output")
def sample_clips(settings: Settings, corpus: Path, output: Path) -> None:
    """Draw as many positive as negative clips from a prepared corpus.

    \b
    Example:
      sertk sample-clips data/eval data/eval_sample
    """
    from sertk.data.cascade_sample import sample_clips

    sample_clips(corpus, output, settings.cascade, settings.seed)


@click.command()
@paths("clips", "output")
def shard_clips(clips: Path, output: Path) -> None:
    """Divide a list of clips by duration, for transcribe-clips.

    \b
    Example:
      sertk shard-clips data/eval_sample/clips.json data/eval_shards
    """
    from sertk.asr.decoding_shards import shard_clips

    shard_clips(clips, output)


@click.command()
@config
@lm_option
@paths("model", "clips", "output")
def transcribe_clips(
    settings: Settings, lm: Path | None, model: Path, clips: Path, output: Path
) -> None:
    """Write the words of clips, by our recogniser or by a Whisper.

    The setting cascade.recogniser, if there is one, stands in for MODEL and its language model.

    \b
    Example:
      sertk transcribe-clips openai/whisper-base data/eval_sample/clips.json exp/cascade/words
    """
    from sertk.asr.transcription import transcribe_clips

    name, language = settings.cascade.recogniser, settings.cascade.language
    if name:
        lm = None
    transcribe_clips(name or str(model), clips, output, lm, settings.decoding, language)


@click.command()
@encoding_option
@paths("sample", "words", "output")
def attach_words(encoding: str, sample: Path, words: Path, output: Path) -> None:
    """Make a text corpus of sampled clips' words, and check that words can tell its classes.

    \b
    Example:
      sertk attach-words data/eval_sample exp/cascade/words/text exp/cascade/text
    """
    from sertk.data.cascade_sample import attach_words

    attach_words(sample, words, output, encoding)


@click.command()
@cache_option
@click.option(
    "--words",
    type=(str, PATH),
    multiple=True,
    metavar="NAME DIR",
    help="A recogniser's, from attach-words. May be repeated.",
)
@paths("model", "sample", "output")
def measure_cascade(
    cache: Path | None, words: tuple[tuple[str, Path], ...], model: Path, sample: Path, output: Path
) -> None:
    """Measure a text system's accuracy against recognisers' real error rates.

    \b
    Example:
      sertk measure-cascade --words asr exp/cascade/text exp/rnn/model data/eval_sample exp/curve
    """
    from sertk.sentiment.evaluate_text import measure_cascade

    measure_cascade(model, sample, words, output, cache)
