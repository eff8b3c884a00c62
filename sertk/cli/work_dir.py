"""Commands that set a recipe's run up, and tell its stages what to loop over."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.options import PATH, config, paths

if TYPE_CHECKING:
    from sertk.core.settings import Settings


@click.command()
@click.option("--path-sh", type=PATH, required=True, metavar="FILE", help="The site's, for jobs.")
@click.option(
    "--corpus",
    "corpora",
    type=(str, str, str),
    multiple=True,
    metavar="OUTPUT NAME DIR",
    help="A corpus of this run, and where it is prepared.",
)
@click.option(
    "--stage",
    "stages",
    type=(int, str),
    multiple=True,
    metavar="N OUTPUTS",
    help="Patterns of what a stage makes, so that a command can name the stage to run.",
)
@paths("directory")
def prepare_work_dir(
    path_sh: Path,
    corpora: tuple[tuple[str, str, str], ...],
    stages: tuple[tuple[int, str], ...],
    directory: Path,
) -> None:
    """Write a work directory's path.sh, unless a run would replace what it holds.

    \b
    Example:
      sertk prepare-work-dir --path-sh common/path.sh --corpus data/corpus folder calls work/calls
    """
    from sertk.launch.work_dir import prepare_work_dir

    by_output = {output: (name, folder) for output, name, folder in corpora}
    by_pattern = {pattern: number for number, outputs in stages for pattern in outputs.split()}
    prepare_work_dir(directory, by_output, by_pattern, path_sh)


@click.command()
@paths("lock")
def lock_work_dir(lock: Path) -> None:
    """Lock the file that is standard input, for as long as the calling shell keeps it open.

    \b
    Example:
      exec 9<>work/.lock && sertk lock-work-dir work/.lock <&9
    """
    from sertk.core.locks import lock_work_directory

    lock_work_directory(0, lock, os.getppid())


@click.command()
@click.argument("systems", nargs=-1)
def list_systems(systems: tuple[str, ...]) -> None:
    """Print the emotion recipe's systems, or the given ones, once each and in order.

    \b
    Example:
      sertk list-systems
    """
    from sertk.emotion.systems import RECIPE_SYSTEMS, in_table_order

    click.echo(" ".join(in_table_order(systems or RECIPE_SYSTEMS)))


@click.command()
@config
@click.argument("systems", nargs=-1, required=True)
def list_members(settings: Settings, systems: tuple[str, ...]) -> None:
    """Print the systems that these fusions are made of.

    \b
    Example:
      sertk list-members best
    """
    from sertk.emotion.systems import members_of

    click.echo(" ".join(member for name in systems for member in members_of(name, settings)))


@click.command()
@click.argument("systems", nargs=-1, required=True)
def list_features(systems: tuple[str, ...]) -> None:
    """Print the kinds of features that these systems train on.

    \b
    Example:
      sertk list-features asm asm_plus
    """
    from sertk.emotion.systems import find_system

    click.echo(" ".join(find_system(name).features for name in systems).strip())


@click.command()
@click.option("--held", is_flag=True, help="Only the copies that hold more speakers out.")
@click.option("--single-corpus", is_flag=True, help="Only those that train on one of the corpora.")
@paths("folds")
def list_folds(held: bool, single_corpus: bool, folds: Path) -> None:
    """Print the folds that have test speakers, as a list for `sertk launch`.

    \b
    Example:
      sertk list-folds data/folds
    """
    from sertk.data.folds import held_folds, list_folds, single_corpus_folds

    if held:
        click.echo(",".join(held_folds(folds)))
    else:
        click.echo(",".join(single_corpus_folds(folds) if single_corpus else list_folds(folds)))


@click.command()
@paths("directory")
def count_shards(directory: Path) -> None:
    """Print how many shards a directory lists, or how many its features call for.

    \b
    Example:
      sertk count-shards data/corpus/shards
    """
    from sertk.data.shards import count_shards

    click.echo(count_shards(directory))
