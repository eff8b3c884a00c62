"""The command that labels new recordings."""

import functools
from pathlib import Path

import click

from sertk.cli.options import PATH


@click.command()
@click.option("--model", "directory", type=PATH, required=True, help="A model directory.")
@click.option("--whole", is_flag=True, help="One answer for each file. Required.")
@click.option("--format", "form", type=click.Choice(["table", "jsonl"]), default="table")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def predict(directory: Path, whole: bool, form: str, files: tuple[str, ...]) -> None:
    """Tell the emotion of recordings, of any rate and common format.

    A bad file is named and the rest are answered; the exit status is then 1.

    \b
    Example:
      sertk predict --model work/emodb/exp/asm/model --whole --format jsonl a.wav b.mp3
    """
    if not whole:
        raise click.UsageError("pass --whole: sertk gives one answer for each file")
    from sertk.core.parallel import Survivors
    from sertk.inference import formats
    from sertk.inference.models import load_emotion_model
    from sertk.inference.prediction import predict_whole

    model = load_emotion_model(directory)
    results = Survivors(functools.partial(predict_whole, model), files, "files")
    as_table = form == "table"
    lines = (
        formats.table_lines(results, files, model.labels)
        if as_table
        else formats.json_lines(results)
    )
    for line in lines:
        click.echo(line)
    results.require_all()
