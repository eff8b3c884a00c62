"""The command that runs array jobs."""

import click


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
    add_help_option=False,
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[JOB=1:N] LOG COMMAND...")
@click.pass_context
def launch(context: click.Context, arguments: tuple[str, ...]) -> None:
    """Run array jobs, with the command line of Kaldi's run.pl.

    Bash runs COMMAND once for each number, which replaces JOB there and in LOG.

    \b
    --max-jobs-run N  how many jobs run at once; by default, as many as the cores allow
    --num-threads N   threads for each job; by default, an equal share of the cores
    Other options, such as --mem and --gpu, are taken and ignored.

    \b
    Example:
      sertk launch JOB=1:4 log/feats.JOB.log sertk compute-feats scp:wav.JOB.scp ark:JOB.ark
    """
    if arguments[:1] in (("-h",), ("--help",)):
        click.echo(context.get_help())
        return
    from sertk.launch.jobs import parse_jobs
    from sertk.launch.local import run_locally

    run_locally(parse_jobs(arguments))
