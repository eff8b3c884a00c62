"""A fold on disk: which utterances train, validate and test. Reading one checks it for leaks."""

import filecmp
import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from sertk.core.errors import UserError, listing, suggest
from sertk.core.files import read_json
from sertk.core.tables import folded, read_table, write_table
from sertk.data.listener_rows import read_ratings
from sertk.data.listeners import DIMENSIONS, Scale, rating_scale

PARTS = ("train", "valid", "test")
PROTOCOL_NAME = "protocol.json"
HELD_FOLDER = "held"
COLUMNS = "id", "speaker", "label", "part", "audio"
SINGLE_CORPUS = "only"  # and a number: a fold that trains on one corpus, and tests the others


class FoldRow(NamedTuple):
    id: str
    speaker: str
    label: str
    part: str
    audio: str  # equal for utterances that have the same samples
    corpus: str = ""  # if several are pooled
    votes: Mapping[str, int] = {}  # with these, the label is their majority, and a tie has none
    ratings: Mapping[str, float] = {}


class Protocol(msgspec.Struct):
    corpus: str
    description: str
    labels: list[str]
    folds: list[str]  # the names of the folds in 1.tsv, 2.tsv and so on
    generated: bool
    caveats: list[str]
    corpora: list[str] = []  # if several are pooled
    by_corpus: bool = False  # each fold tests one of them


class Fold:
    def __init__(self, rows: Iterable[FoldRow], source: object) -> None:
        self.rows = list(rows)
        self.source = source
        leaks = self._leaks()
        if leaks:
            raise UserError(listing(f"{source}: refused, as its scores would be too high:", leaks))
        if len(self.labels) == 1:
            raise UserError(f"{source}: training needs two labels or more, and has {self.labels}")

    @property
    def labels(self) -> list[str]:
        """Those that training sees, in the order that the fold's model keeps."""
        return sorted({row.label for row in self.part("train") if row.label})

    @functools.cached_property
    def scales(self) -> dict[str, Scale]:
        """Of each dimension that is rated, by the training part alone."""
        rows = self.part("train")
        dimensions = rows[0].ratings if rows else {}
        return {name: rating_scale([row.ratings[name] for row in rows]) for name in dimensions}

    @property
    def speakers(self) -> list[str]:
        """Those in the training part."""
        return sorted({row.speaker for row in self.part("train")})

    def part(self, name: str) -> list[FoldRow]:
        return [row for row in self.rows if row.part == name]

    def require_untested(self, ids: Iterable[str], table: Path) -> None:
        """For a table on which something is about to be chosen."""
        leaked = {row.id for row in self.part("test")}.intersection(ids)
        if leaked:
            raise UserError(f"{table}: refused, as '{min(leaked)}' is a test clip of {self.source}")

    def _leaks(self) -> list[str]:
        """Each speaker, and each audio, that lies in two parts."""
        speakers: dict[str, dict[str, FoldRow]] = defaultdict(dict)  # a first row in each part
        audio: dict[str, dict[str, FoldRow]] = defaultdict(dict)
        for row in self.rows:
            speakers[folded(row.speaker)].setdefault(row.part, row)
            audio[row.audio or row.id].setdefault(row.part, row)
        leaks = []
        for groups in speakers, audio:
            for by_part in groups.values():
                if len(by_part) > 1:
                    a, b, *_ = by_part.values()
                    what = f"speaker '{a.speaker}'" if groups is speakers else "the same audio"
                    leaks.append(f"{what} is in {a.part} ({a.id}) and in {b.part} ({b.id})")
        return leaks


def write_fold(path: Path, fold: Fold) -> None:
    columns = {name: [getattr(row, name) for row in fold.rows] for name in COLUMNS}
    if any(row.corpus for row in fold.rows):
        columns["corpus"] = [row.corpus for row in fold.rows]
    if any(row.votes for row in fold.rows):
        columns["votes"] = [msgspec.json.encode(row.votes).decode() for row in fold.rows]
    for name in fold.scales:
        columns[name] = [f"{row.ratings[name]:.6f}" for row in fold.rows]
    write_table(path, list(columns), list(zip(*columns.values())))


def read_fold(path: Path) -> Fold:
    rows = []
    for line in read_table(path, "id"):
        try:
            votes = msgspec.json.decode(line["votes"] or "{}", type=dict[str, int])
            ratings = read_ratings(line, [name for name in DIMENSIONS if name in line.cells])
        except ValueError as error:
            raise UserError(f"{line.location}: {error}") from None
        name, speaker, label, part, audio = (line[column] for column in COLUMNS)
        if not (name and speaker and (label or votes or ratings)):
            raise UserError(f"{line.location}: a fold's row needs an id, a speaker and a label")
        if part not in PARTS:
            raise UserError(f"{line.location}: no part '{part}'; {suggest(part, PARTS)}")
        rows.append(FoldRow(name, speaker, label, part, audio, line["corpus"], votes, ratings))
    return Fold(rows, path)


def read_protocol(directory: Path) -> Protocol:
    return read_json(directory / PROTOCOL_NAME, Protocol)


def list_folds(directory: Path) -> list[str]:
    """The names, without their suffix, of the tables whose test speakers are scored."""
    return [str(number) for number in range(1, len(read_protocol(directory).folds) + 1)]


def single_corpus_folds(directory: Path) -> list[str]:
    """In the order of the protocol's corpora. Of two corpora, the scored folds are these."""
    protocol = read_protocol(directory)
    count = len(protocol.corpora) if protocol.by_corpus and len(protocol.corpora) > 2 else 0
    return [f"{SINGLE_CORPUS}{number}" for number in range(1, count + 1)]


def held_folds(directory: Path) -> list[str]:
    """A held copy counts only if it differs."""
    names = list_folds(directory) + single_corpus_folds(directory)
    return [f"{HELD_FOLDER}/{name}" for name in names if holds_more_out(directory / f"{name}.tsv")]


def holds_more_out(fold_file: Path) -> bool:
    """Whether the fold's held copy keeps speakers out of training that the fold itself does not."""
    held = fold_file.parent / HELD_FOLDER / fold_file.name
    return held.exists() and not filecmp.cmp(fold_file, held, shallow=False)
