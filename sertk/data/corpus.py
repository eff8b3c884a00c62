"""What a corpus reader gives to the rest of the toolkit."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sertk.core.errors import UserError
from sertk.core.settings import CorpusSettings
from sertk.core.tables import write_table

log = logging.getLogger(__name__)
EXCLUDED_FILE = "excluded.tsv"


@dataclass(frozen=True)
class Utterance:
    id: str
    path: Path
    speaker: str
    label: str = ""
    text: str = ""
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    fold: str = ""
    split: str = ""
    audio_hash: str = ""  # of the decoded samples; preparation fills it in
    entry: str = ""  # instead of a file, a wav.scp's command or offset; it starts from `path`
    language: str = ""
    corpus: str = ""  # the one that it came from, if several are pooled
    votes: dict[str, int] = field(default_factory=dict, hash=False)  # listeners, for each label
    ratings: dict[str, float] = field(default_factory=dict, hash=False)  # their means


class Excluded(NamedTuple):
    """Something that the corpus's protocol leaves out. Preparation counts and lists these."""

    item: str
    reason: str


# A reader yields its errors and does not raise them, so that all are listed at once.
Finding = Utterance | Excluded | UserError


@dataclass(frozen=True)
class Download:
    url: str
    md5: str


@dataclass(frozen=True)
class Corpus:
    read: Callable[[Path, CorpusSettings], Iterable[Finding]]
    published_size: Callable[[CorpusSettings], int | None] = lambda _: None
    download: Download | None = None
    generate: Callable[[Path], None] | None = None
    how_to_get: str = ""
    caveats: tuple[str, ...] = ()  # for the reader of any score on it
    trains_on_listeners: bool = False  # what corpus.votes and corpus.ratings are, if unset


def write_excluded(partial: Path, output: Path, excluded: Sequence[Excluded]) -> None:
    """Lists them in `partial`, which will become `output`, and logs how many for each reason."""
    write_table(partial / EXCLUDED_FILE, Excluded._fields, excluded)
    if excluded:
        reasons = format_counts(item.reason for item in excluded)
        log.warning("left out, and listed in %s: %s", output / EXCLUDED_FILE, reasons)


def format_counts(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(Counter(names).items()))
