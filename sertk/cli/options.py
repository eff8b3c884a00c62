"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from sertk.core.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def paths(*names: str) -> Callable[[F], F]:
    """Positional paths. A name that ends in `...` takes one or more."""

    def decorate(command: F) -> F:
        for name in reversed(names):
            count = -1 if name.endswith("...") else 1
            argument = click.argument(name.rstrip("."), type=PATH, nargs=count, required=True)
            command = argument(command)
        return command

    return decorate


def _load(_context: click.Context, _option: click.Parameter, files: tuple[Path]) -> "Settings":
    from sertk.core.config import load_settings

    return load_settings(files)


config = click.option(
    "--config",
    "settings",
    type=PATH,
    multiple=True,
    callback=_load,
    metavar="FILE",
    help="YAML laid over the default settings. Later files win.",
)

encoder_option = click.option(
    "--encoder", type=PATH, metavar="DIR", help="The output of prepare-encoder."
)
encoding_option = click.option("--encoding", default="utf-8", help="Of the text that is read.")
format_option = click.option(
    "--format", "form", type=click.Choice(["table", "jsonl"]), default="table"
)
