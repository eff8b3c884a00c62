"""The `sertk` command. Its subcommands import what they need only when they run."""

import logging
import sys
from typing import Any

import click

from sertk import __version__
from sertk.cli import asm, asr, cascade, data, features, launch, predict, scores, systems, text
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


for module in asm, asr, cascade, data, features, launch, predict, scores, systems, text:
    for command in vars(module).values():
        if isinstance(command, click.Command):
            main.add_command(command)
