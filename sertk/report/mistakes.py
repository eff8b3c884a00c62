"""Tables of each system's most confident, or worst, mistakes."""

import heapq
import os
from pathlib import Path

from sertk.core.files import read_text
from sertk.core.tables import parse_keyed_lines, read_table
from sertk.report.audio_examples import AudioExamples
from sertk.report.find_results import Scored
from sertk.report.page import Table
from sertk.scoring.error_rates import count_errors
from sertk.scoring.metrics_file import WordMetrics
from sertk.scoring.predictions import TEST_TABLE, read_predictions
from sertk.text.normal_form import Unit

SHOWN = 8
LONGEST_TEXT = 300
WITHHELD = "the corpus's clips and texts are left out; --embed-corpus adds them"


def confident_mistakes(
    name: str, scored: Scored, audio: AudioExamples | None, text_file: Path | None
) -> list[Table]:
    """With neither `audio` nor `text_file`, only the items' ids are shown."""
    predictions = read_predictions(scored.directory / TEST_TABLE, scored.metrics.labels)
    wrong = (
        row for row in predictions if row.reference and row.predicted not in ("", row.reference)
    )
    chosen = heapq.nlargest(SHOWN, wrong, lambda row: row.probabilities[row.predicted])
    if not chosen:
        return []
    columns = {"id": [row.id for row in chosen]}
    if text_file:
        texts = parse_keyed_lines(read_text(text_file), text_file)
        columns["words"] = [_shortened(texts[row.id]) for row in chosen]
    elif audio:
        columns["file"] = [_file_name(audio.utterances[row.id].path) for row in chosen]
    columns["reference"] = [row.reference for row in chosen]
    columns["predicted"] = [row.predicted for row in chosen]
    columns["probability"] = [f"{row.probabilities[row.predicted]:.3f}" for row in chosen]
    rows = [list(columns), *map(list, zip(*columns.values()))]
    files = [audio.file(row.id) for row in chosen] if audio else []
    notes = [] if audio or text_file else [WITHHELD]
    return [Table(name, rows, notes, files, text_columns=len(columns) - 1)]


def worst_transcripts(
    directory: Path, metrics: WordMetrics, audio: AudioExamples | None
) -> list[Table]:
    """With no `audio` there are no words either, as a hypothesis is nearly the corpus's text."""
    unit: Unit = "character" if metrics.unit == "characters" else "word"
    wrong = []
    for row in read_table(directory / TEST_TABLE, "predicted"):
        if row["reference"] != row["predicted"]:
            wrong.append((count_errors([(row["reference"], row["predicted"])], unit).errors, row))
    chosen = heapq.nlargest(SHOWN, wrong, lambda pair: pair[0])
    if not chosen:
        return []
    title = f"{directory.name}, by its errors"
    if audio is None:
        rows = [[row["id"], str(errors)] for errors, row in chosen]
        return [Table(title, [["id", "errors"], *rows], [WITHHELD])]
    rows = [["id", "reference", "predicted", "errors"]]
    for errors, row in chosen:
        reference, predicted = _shortened(row["reference"]), _shortened(row["predicted"])
        rows.append([row["id"], reference, predicted, str(errors)])
    files = [audio.file(row["id"]) for _, row in chosen]
    return [Table(title, rows, sounds=files, text_columns=3)]


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"


def _file_name(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="replace")
