"""A user's own recordings, listed in a metadata.csv as in Hugging Face's AudioFolder."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from sertk.core.errors import UserError, suggest
from sertk.core.settings import CorpusSettings
from sertk.core.tables import Row, folded, read_table
from sertk.data.corpus import Corpus, Excluded, Finding, Utterance
from sertk.data.find_files import audio_files, topmost_files
from sertk.data.listener_rows import join_listeners, read_ratings
from sertk.data.listeners import DIMENSIONS
from sertk.data.names import NAME_FIELDS, require_one_line
from sertk.data.time_columns import Column, find_columns, number

TABLE_NAMES = ("metadata.csv", "metadata.tsv")
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    **dict.fromkeys(["test", "testing", "eval"], "test"),
}
HOW_TO_LIST = "save one there as CSV, with the columns file_name, speaker, and label or text"
NO_SPEAKERS = (
    "has no 'speaker' column. A model that has heard its test speakers scores far higher than it"
    " will on new ones, so add the column. To treat every file as a speaker of its own,"
    " knowingly, set corpus.speaker_per_file to true"
)


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    tables, listed = _find_tables(directory), set()
    recordings = audio_files(directory)
    locate = _locator(recordings)
    for table, split in tables:
        rows = read_table(table, "file_name", settings.encoding)
        if not rows:
            raise UserError(f"{table}: has no rows below its header")
        if not rows[0].cells.keys() & {"label", "text", *DIMENSIONS}:
            raise UserError(f"{table}: has neither a 'label' nor a 'text' column, nor ratings")
        if "speaker" not in rows[0].cells and not settings.speaker_per_file:
            raise UserError(f"{table}: {NO_SPEAKERS}")
        columns = find_columns(rows, table)
        filled = [n for n in ("label", "fold", "split", *DIMENSIONS) if any(r[n] for r in rows)]
        dimensions = [n for n in DIMENSIONS if n in filled and settings.ratings is not False]
        judged = [name for name in filled if name in ("label", *dimensions)]
        has_listeners = bool(judged) and any(row["annotator"] for row in rows)
        required: list[str] = [name for name in ("fold", "split") if name in filled]
        required += ["annotator"] if has_listeners else judged  # a listener may skip a question
        required += ["file_name"] if settings.speaker_per_file else ["file_name", "speaker"]
        answers = []
        for row in rows:
            try:
                utterance = _utterance(row, columns, required, table, split, settings)
                ratings = read_ratings(row, dimensions)
            except ValueError as error:
                yield UserError(f"{row.location}: {error}")
            else:
                utterance = replace(utterance, path=locate(utterance.path), ratings=ratings)
                listed.add(utterance.path)
                answers.append((row, utterance))
        yield from join_listeners(answers, judged) if has_listeners else (u for _, u in answers)
    for path in recordings:
        if path not in listed:
            yield Excluded(str(path), "not in the metadata")


def _find_tables(directory: Path) -> list[tuple[Path, str]]:
    """The topmost table, or one in each of the folders `train`, `test` and the like."""
    tables = topmost_files(directory, *TABLE_NAMES)
    if not tables:
        above = [name for name in TABLE_NAMES if (directory.parent / name).is_file()]
        advice = f"name the folder above, which has {above[0]}" if above else HOW_TO_LIST
        raise UserError(f"{directory}: holds no metadata.csv; {advice}")
    if len(tables) == 1:
        return [(tables[0], "")]
    folders = {path.parent.name.lower() for path in tables}
    if len(folders) < len(tables) or not folders <= SPLITS.keys():
        raise UserError(f"{directory}: holds both {tables[0]} and {tables[1]}; keep or name one")
    return [(path, path.parent.name) for path in tables]


def _locator(recordings: list[Path]) -> Callable[[Path], Path]:
    """Windows and macOS open a name in any case and with accents stored either way. So do we."""
    alike = defaultdict(list)
    for path in recordings:
        alike[folded(str(path))].append(path)

    def locate(path: Path) -> Path:
        found = alike.get(folded(str(path)), [])
        return found[0] if len(found) == 1 and not os.path.exists(path) else path

    return locate


def _utterance(
    row: Row,
    columns: dict[str, Column],
    required: list[str],
    table: Path,
    folder_split: str,
    settings: CorpusSettings,
) -> Utterance:
    empty = [name for name in required if not row[name]]
    if empty:
        raise ValueError(f"its '{empty[0]}' is empty")
    for name in NAME_FIELDS:
        require_one_line(name, row[name])
    file_name = row["file_name"].replace("\\", "/")
    start, end, channel = (number(row, columns.get(role)) for role in ("start", "end", "channel"))
    duration = number(row, columns.get("duration"))
    if duration is not None:
        end = (start or 0) + duration
    if end is not None and end <= (start or 0):
        raise ValueError(f"its end, {end:g}, is not after its start")
    if channel is not None and not channel.is_integer():
        raise ValueError(f"its channel, {channel:g}, is not a whole number")
    split = (row["split"] or folder_split).lower()
    if split and split not in SPLITS:
        raise ValueError(f"unknown split '{split}'; {suggest(split, SPLITS)}")
    path = Path(os.path.normpath(table.parent / file_name))
    stem = os.path.splitext(os.path.normpath(os.path.join(folder_split, file_name)))[0]
    parts = [stem] if channel is None else [stem, f"c{channel:.0f}"]
    if start is not None or end is not None:
        parts += [f"{1000 * time:08.0f}" for time in (start or 0, end) if time is not None]
    return Utterance(
        id="-".join(parts).replace("/", "-").strip("-."),
        path=path,
        speaker=stem if settings.speaker_per_file else row["speaker"],
        label=row["label"],
        text=row["text"],
        start=start or 0.0,
        end=end,
        channel=None if channel is None else int(channel),
        fold=re.sub(r"^(\d+)[.,]0$", r"\1", row["fold"]),
        split=SPLITS.get(split, ""),
    )


CORPUS = Corpus(read, trains_on_listeners=True)
