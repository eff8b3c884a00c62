"""Tables of each system's most confident, or worst, mistakes."""

import heapq
import os
from pathlib import Path

from sertk.core.files import read_text
from sertk.core.tables import parse_keyed_lines, read_table
from sertk.evaluation.error_rates import count_errors
from sertk.evaluation.predictions import TEST_TABLE, read_predictions
from sertk.evaluation.results import WordMetrics
from sertk.report.content import Table
from sertk.report.findings import Scored
from sertk.report.sounds import Sounds
from sertk.text.normal_form import Unit

SHOWN = 8
LONGEST_TEXT = 300


def confident_mistakes(name: str, scored: Scored, sounds: Sounds | None) -> list[Table]:
    predictions = read_predictions(scored.directory / TEST_TABLE, scored.metrics.labels)
    wrong = (row for row in predictions if row.predicted not in ("", row.reference))
    chosen = heapq.nlargest(SHOWN, wrong, lambda row: row.probabilities[row.predicted])
    texts = parse_keyed_lines(read_text(scored.texts), scored.texts) if scored.texts else None
    rows = [["id", "words" if texts else "file", "reference", "predicted", "probability"]]
    for row in chosen:
        if texts is not None:
            about = _shortened(texts[row.id])
        else:
            about = _file_name(sounds.utterances[row.id].path) if sounds else ""
        probability = f"{row.probabilities[row.predicted]:.3f}"
        rows.append([row.id, about, row.reference, row.predicted, probability])
    files = [sounds.file(row.id) for row in chosen] if sounds else []
    return [Table(name, rows, sounds=files, text_columns=4)] if chosen else []


def worst_transcripts(directory: Path, metrics: WordMetrics, sounds: Sounds) -> list[Table]:
    unit: Unit = "character" if metrics.unit == "characters" else "word"
    wrong = [
        (count_errors([(row["reference"], row["predicted"])], unit).errors, row)
        for row in read_table(directory / TEST_TABLE, "predicted")
        if row["reference"] != row["predicted"]
    ]
    chosen = heapq.nlargest(SHOWN, wrong, lambda pair: pair[0])
    rows = [["id", "reference", "predicted", "errors"]] + [
        [row["id"], _shortened(row["reference"]), _shortened(row["predicted"]), str(errors)]
        for errors, row in chosen
    ]
    files = [sounds.file(row["id"]) for _, row in chosen]
    return [Table("asr, by its errors", rows, sounds=files, text_columns=3)] if chosen else []


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"


def _file_name(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="replace")
