"""The `sertk` command. Its subcommands import what they need only when they run."""

import importlib
import logging
import pkgutil
import sys
from typing import Any

import click

from sertk import __version__, cli
from sertk.core.errors import UserError, describe


class Toolkit(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this
        except (UserError, OSError) as error:
            click.echo(f"sertk {ctx.invoked_subcommand}: {describe(error)}", err=True)
            sys.exit(1)


@click.group(cls=Toolkit, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sertk")
@click.pass_context
def main(context: click.Context) -> None:
    """Tells how a speaker feels. The recipes under egs/ chain these commands.

    \b
    Example:
      sertk predict --model work/emodb/exp/asm/model --whole call.wav
    """
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"sertk {context.invoked_subcommand}: %(message)s"))
    log = logging.getLogger("sertk")
    log.handlers = [handler]
    log.setLevel(logging.INFO)


for module in pkgutil.iter_modules(cli.__path__, "sertk.cli."):
    for command in vars(importlib.import_module(module.name)).values():
        if isinstance(command, click.Command) and command is not main:
            main.add_command(command)
