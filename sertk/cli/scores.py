"""Commands that score any system."""

from pathlib import Path

import click

from sertk.cli.options import format_option, paths


@click.command()
@paths("folds", "tables...", "output")
def merge_predictions(folds: Path, tables: tuple[Path, ...], output: Path) -> None:
    """Join the folds' predictions, given in the folds' order.

    \b
    Example:
      sertk merge-predictions data/folds exp/asm/{1..5}/dnn/predictions.tsv exp/asm/predictions.tsv
    """
    from sertk.scoring.predictions import collect_predictions

    collect_predictions(folds, tables, output)


@click.command()
@paths("folds", "predictions", "output")
def score_predictions(folds: Path, predictions: Path, output: Path) -> None:
    """Score predictions against the folds, and write metrics.json.

    \b
    Example:
      sertk score-predictions data/folds exp/asm/predictions.tsv exp/asm/metrics.json
    """
    from sertk.scoring.metrics_file import format_metrics
    from sertk.scoring.score_predictions import score_predictions

    click.echo(format_metrics(score_predictions(folds, predictions, output)))


@click.command()
@paths("folds", "tables...", "output")
def score_validation(folds: Path, tables: tuple[Path, ...], output: Path) -> None:
    """Score the folds' validation speakers, on whom settings may be chosen.

    TABLES are the folds' validation.tsv, or their model directories.

    \b
    Example:
      sertk score-validation data/folds exp/fcn/{1..5}/model exp/fcn/validation.json
    """
    from sertk.scoring.score_predictions import score_validation

    scores = score_validation(folds, tables, output)
    if scores.ua is not None:
        click.echo(f"UA on validation speakers: {scores.ua:.1f}")
    for dimension, ccc in scores.ccc.items():
        click.echo(f"CCC of {dimension} on validation speakers: {ccc:.3f}")


@click.command()
@paths("folds", "tables...", "output")
def score_corpora(folds: Path, tables: tuple[Path, ...], output: Path) -> None:
    """Score each of several pooled corpora, by what was trained on.

    TABLES are the folds' merged predictions, and then those of each fold that trains on one corpus.

    \b
    Example:
      sertk score-corpora data/folds exp/asm/{,only*/model/}predictions.tsv exp/asm/corpora.json
    """
    from sertk.core.tables import align
    from sertk.scoring.metrics_file import PER_SPEAKER_NOTE, corpus_rows
    from sertk.scoring.score_corpora import score_corpora

    scores = score_corpora(folds, tables[0], tables[1:], output)
    click.echo(f"\n{scores.measure} by corpus")
    click.echo(align([row[1:] for row in corpus_rows({"": scores})]))
    if scores.per_speaker:
        click.echo(f"Note: the system {PER_SPEAKER_NOTE}.")


@click.command()
@format_option
@paths("folds", "first", "second")
def compare_systems(form: str, folds: Path, first: Path, second: Path) -> None:
    """Say whether two systems' predictions differ in UA, by a paired test over speakers.

    \b
    Example:
      sertk compare-systems data/folds exp/{asm_plus,asm}/predictions.tsv
    """
    import msgspec

    from sertk.scoring.comparison import compare_systems, format_comparison

    result = compare_systems(folds, first, second)
    if form == "table":
        click.echo(format_comparison(result, first, second))
    else:
        click.echo(msgspec.json.encode(result).decode())


@click.command()
@paths("model", "corpus", "output")
def score_model(model: Path, corpus: Path, output: Path) -> None:
    """Score an emotion model on another prepared corpus, over the labels that they share.

    \b
    Example:
      sertk score-model work/emodb/exp/encoder/model work/ravdess/data/corpus emodb_on_ravdess
    """
    from sertk.emotion.score_model import score_model
    from sertk.scoring.metrics_file import format_metrics

    click.echo(format_metrics(score_model(model, corpus, output)))


@click.command()
@click.option(
    "--embed-corpus",
    is_flag=True,
    help="Put some clips, spectrograms and texts in it; share it only where the corpus may go.",
)
@paths("exp")
@click.argument("systems", nargs=-1)
def report_results(embed_corpus: bool, exp: Path, systems: tuple[str, ...]) -> None:
    """Print the tables of results, and write report.html with its figures.

    It holds every result whose inputs are unchanged. Those of SYSTEMS must be there, and current.

    \b
    Example:
      sertk report-results exp
    """
    from sertk.report.report_results import report_results

    click.echo(report_results(exp, embed_corpus, systems))


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option(
    "--parallel",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="How many points run at once; for a --cmd that sends jobs to a cluster.",
)
@paths("tables", "work_dir")
@click.argument(
    "recipe", nargs=-1, required=True, type=click.UNPROCESSED, metavar="RUN_SH [OPTIONS]"
)
def sweep(parallel: int, tables: Path, work_dir: Path, recipe: tuple[str, ...]) -> None:
    """Run a recipe for each point in a YAML file's tables, and print them.

    Each point reuses whatever its settings do not change, and a rerun goes on where it stopped.

    \b
    Example:
      sertk sweep conf/ablations.yaml work/aishell ./run.sh --corpus-dir data_aishell
    """
    from sertk.report.report_results import claim_report, report_results
    from sertk.scoring.sweeps import run_sweep

    claim_report(work_dir / "exp")  # before hours of work
    click.echo(run_sweep(tables, work_dir, recipe, parallel))
    report_results(work_dir / "exp", embed_corpus="--embed-corpus" in recipe)
