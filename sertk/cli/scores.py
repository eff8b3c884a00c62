"""Commands that score any system."""

from pathlib import Path

import click

from sertk.cli.options import paths


@click.command()
@paths("folds", "tables...", "output")
def merge_predictions(folds: Path, tables: tuple[Path, ...], output: Path) -> None:
    """Join the folds' predictions, given in the folds' order.

    \b
    Example:
      sertk merge-predictions data/folds exp/asm/{1..5}/dnn/predictions.tsv exp/asm/predictions.tsv
    """
    from sertk.evaluation.predictions import collect_predictions

    collect_predictions(folds, tables, output)


@click.command()
@paths("folds", "predictions", "output")
def score_predictions(folds: Path, predictions: Path, output: Path) -> None:
    """Score predictions against the folds, and write metrics.json.

    \b
    Example:
      sertk score-predictions data/folds exp/asm/predictions.tsv exp/asm/metrics.json
    """
    from sertk.evaluation.results import format_metrics
    from sertk.evaluation.scoring import score_predictions

    click.echo(format_metrics(score_predictions(folds, predictions, output)))
