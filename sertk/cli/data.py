"""Commands that settle the settings, the corpus and its folds."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sertk.cli.options import PATH, config, paths

if TYPE_CHECKING:
    from sertk.core.settings import Settings


@click.command()
@config
@click.option("--output", type=PATH, metavar="FILE", help="Write there, not to standard output.")
def merge_config(settings: Settings, output: Path | None) -> None:
    """Print every setting, with the given files laid over the defaults.

    \b
    Example:
      sertk merge-config --config conf/iemocap.yaml --set units.states=2
    """
    from sertk.core import signatures
    from sertk.core.config import format_settings, with_absolute_paths
    from sertk.core.files import write_text
    from sertk.core.outputs import claim_file

    text = format_settings(with_absolute_paths(settings))
    if not output:
        click.echo(text, nl=False)
    elif not (output.is_file() and output.read_bytes() == text.encode()):
        claim_file(output, signatures.SETTINGS, [])
        write_text(output, text)


@click.command()
@config
@click.option("--download", is_flag=True, help="Allow the network to be used.")
@click.argument("name")
@paths("output")
def fetch_corpus(settings: Settings, download: bool, name: str, output: Path) -> None:
    """Download a freely published corpus, or generate the demo.

    \b
    Example:
      sertk fetch-corpus --download emodb downloads/emodb
    """
    from sertk.data.fetch_corpus import fetch_corpus

    fetch_corpus(name, output, settings.corpus, download)


@click.command()
@config
@click.option("--base-dir", default=".", metavar="DIR", help="Where a list's relative paths start.")
@click.argument("name")
@paths("corpus_dir", "output")
def prepare_corpus(
    settings: Settings, base_dir: str, name: str, corpus_dir: Path, output: Path
) -> None:
    """Check every recording of a corpus, and write lhotse manifests.

    \b
    Example:
      sertk prepare-corpus emodb downloads/emodb data/corpus
    """
    from sertk.data.prepare_corpus import prepare_corpus

    prepare_corpus(name, corpus_dir, output, settings.corpus, Path(base_dir))


@click.command()
@config
@paths("corpora...", "output")
def merge_corpora(settings: Settings, corpora: tuple[Path, ...], output: Path) -> None:
    """Pool prepared corpora, map their labels, and find the speakers and sounds that they share.

    \b
    Example:
      sertk merge-corpora data/corpora/emodb data/corpora/ravdess data/corpus
    """
    from sertk.data.merge_corpora import merge_corpora
    from sertk.speakers.shared_voices import match_voices

    merge_corpora(corpora, output, settings.corpus, match_voices)


@click.command()
@config
@paths("corpus", "output")
def make_folds(settings: Settings, corpus: Path, output: Path) -> None:
    """Deal a prepared corpus's speakers into folds.

    \b
    Example:
      sertk make-folds data/corpus data/folds
    """
    from sertk.data.make_folds import make_folds

    make_folds(corpus, output, settings.folds, settings.seed)
