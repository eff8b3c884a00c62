"""Commands that label new recordings and texts."""

import functools
from pathlib import Path
from typing import BinaryIO

import click

from sertk.cli.options import PATH, encoding_option, format_option


@click.command()
@click.option("--model", "directory", type=PATH, required=True, help="A model directory.")
@click.option("--whole", is_flag=True, help="One answer for each file. Required.")
@click.option(
    "--text", type=PATH, metavar="FILE", help="Kaldi transcripts, for a model that reads words."
)
@format_option
@encoding_option
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def predict(
    directory: Path,
    whole: bool,
    text: Path | None,
    form: str,
    encoding: str,
    files: tuple[str, ...],
) -> None:
    """Tell the emotion of recordings, of any rate and common format.

    A bad file is named and the rest are answered; the exit status is then 1.

    \b
    Example:
      sertk predict --model work/emodb/exp/asm/model --whole --format jsonl a.wav b.mp3
    """
    if not whole:
        raise click.UsageError("pass --whole: sertk gives one answer for each file")
    from sertk.core.files import read_text
    from sertk.core.parallel import Survivors
    from sertk.core.tables import parse_keyed_lines
    from sertk.inference import formats
    from sertk.inference.prediction import predict_whole
    from sertk.systems.emotion import load_emotion_model
    from sertk.systems.model_directory import read_header

    if read_header(directory).system == "words" and not text:
        raise click.UsageError(f"{directory} hears nothing; give the words with --text")
    transcripts = parse_keyed_lines(read_text(text, encoding), text) if text else {}
    model = load_emotion_model(directory)
    results = Survivors(functools.partial(predict_whole, model, transcripts), files, "files")
    as_table = form == "table"
    lines = (
        formats.emotion_table(results, files, model.labels)
        if as_table
        else formats.json_lines(results)
    )
    for line in lines:
        click.echo(line)
    results.require_all()


@click.command()
@click.option("--model", required=True, help="A model directory, or a Hugging Face classifier.")
@format_option
@encoding_option
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.File("rb"))
def sentiment(model: str, form: str, encoding: str, files: tuple[BinaryIO, ...]) -> None:
    """Tell the sentiment of text, one document a line. FILE may be - for standard input.

    \b
    Example:
      sertk sentiment --model work/nlpcc/exp/ernie_bilstm/model --format jsonl reviews.txt
    """
    from sertk.inference import formats
    from sertk.inference.sentiment import load_sentiment_model, sentiment_of_lines

    classifier = load_sentiment_model(model)
    for file in files:
        results = sentiment_of_lines(classifier, file, getattr(file, "name", "-"), encoding)
        as_table = form == "table"
        for line in (
            formats.sentiment_table(results, classifier.labels)
            if as_table
            else formats.json_lines(results)
        ):
            click.echo(line)
