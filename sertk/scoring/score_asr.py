"""Scores a recogniser's words against the references, and reports as Kaldi does."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sertk.core import signatures
from sertk.core.errors import UserError
from sertk.core.files import write_json, write_text
from sertk.core.outputs import claim_file, record_file
from sertk.core.records import require_current
from sertk.core.tables import read_keyed_lines, write_table
from sertk.data.manifests import read_utterances
from sertk.data.speech_splits import read_split, read_transcribed
from sertk.scoring.error_rates import Alignment, ErrorCounts, align_units, operations
from sertk.scoring.metrics import speaker_intervals
from sertk.scoring.metrics_file import METRICS_FILE, WordMetrics, notes_on
from sertk.scoring.predictions import COLUMNS, TEST_TABLE
from sertk.text.normal_form import Unit, choose_unit, normalise

ALIGNMENTS_FILE, REPORT_FILE = "alignments.txt", "wer.txt"
SCORE_FILES = {
    METRICS_FILE: signatures.WORD_METRICS,
    TEST_TABLE: signatures.WORD_PREDICTIONS,
    ALIGNMENTS_FILE: signatures.ALIGNMENTS,
    REPORT_FILE: signatures.WORD_ERRORS,
}


def score_files(
    reference: Path,
    hypothesis: Path,
    unit: Unit | None,
    mode: str,
    alignments: Path | None,
    encoding: str,
) -> str:
    """By `mode`, a missing hypothesis fails (strict), is skipped (present) or is empty (all)."""
    if alignments:
        claim_file(alignments, signatures.ALIGNMENTS, [reference, hypothesis])
    references, hypotheses = _read(reference, encoding), _read(hypothesis, encoding)
    missing = [name for name in references if name not in hypotheses]
    if missing and mode == "strict":
        raise UserError(
            f"{hypothesis}: lacks {len(missing)} utterances, such as '{missing[0]}';"
            " --mode all scores them as empty, and --mode present skips them"
        )
    if mode == "present":
        references = {name: text for name, text in references.items() if name in hypotheses}
    if not any(references.values()):
        raise UserError(f"{reference}: holds no words to score")
    aligned = _align(references, hypotheses, unit or choose_unit(references.values()))
    if alignments:
        _write_alignments(alignments, aligned)
    return kaldi_report(ErrorCounts.of(aligned.values()), len(missing))


def score_recogniser(splits: Path, decoded: Path, output: Path, corpus: Path | None = None) -> str:
    """Scores every test utterance, and writes metrics.json and its companions into `output`."""
    for name, signature in SCORE_FILES.items():
        claim_file(output / name, signature, [])
    require_current([splits, decoded])
    split = read_split(splits)
    references, hypotheses = read_transcribed(splits, "test"), _read(decoded / "test.txt")
    aligned = _align(references, hypotheses, split.unit)
    _write_alignments(output / ALIGNMENTS_FILE, aligned)
    validation = _align(read_transcribed(splits, "valid"), _read(decoded / "valid.txt"), split.unit)
    counts, held = ErrorCounts.of(aligned.values()), ErrorCounts.of(validation.values())
    rows = ((name, 1, text, hypotheses.get(name, "")) for name, text in references.items())
    write_table(output / TEST_TABLE, COLUMNS, rows)
    metrics = WordMetrics(
        error_rate=counts.error_rate,
        n=counts.utterances,
        unit=f"{split.unit}s",
        counts=counts,
        validation_error_rate=held.error_rate if held.units else None,
        corpus=split.corpus,
        generated=split.generated,
        caveats=split.caveats,
        interval_95=_interval(aligned, corpus) if corpus else None,
    )
    write_json(output / METRICS_FILE, metrics)
    record_file(output / METRICS_FILE, [splits, decoded])
    report = kaldi_report(counts, len(references.keys() - hypotheses.keys()))
    write_text(output / REPORT_FILE, report + "\n")
    notes = [f"errors are counted in {metrics.unit}", *notes_on(metrics)]
    return "\n".join([report, *(f"Note: {note}." for note in notes)])


def kaldi_report(counts: ErrorCounts, missing: int) -> str:
    wrong, total = counts.wrong_utterances, counts.utterances
    return (
        f"%WER {counts.error_rate:.2f} [ {counts.errors} / {counts.units}, {counts.insertions} ins,"
        f" {counts.deletions} del, {counts.substitutions} sub ]{' [PARTIAL]' if missing else ''}\n"
        f"%SER {100 * wrong / total:.2f} [ {wrong} / {total} ]\n"
        f"Scored {total} sentences, {missing} not present in hyp."
    )


def _interval(aligned: Mapping[str, Alignment], corpus: Path) -> tuple[float, float] | None:
    speakers = {utterance.id: utterance.speaker for utterance in read_utterances(corpus)}
    by_speaker: dict[str, ErrorCounts] = defaultdict(ErrorCounts)
    for name, alignment in aligned.items():
        if name not in speakers:
            raise UserError(f"{corpus}: has no '{name}'; name the corpus that was split")
        by_speaker[speakers[name]].add(alignment)
    totals = np.array([(counts.errors, counts.units) for counts in by_speaker.values()])
    intervals = speaker_intervals(totals, lambda sums: {"rate": 100 * sums[:, 0] / sums[:, 1]})
    return intervals["rate"] if intervals else None


def _read(path: Path, encoding: str | None = None) -> dict[str, str]:
    return {name: normalise(text) for name, text in read_keyed_lines(path, encoding).items()}


def _align(
    references: Mapping[str, str], hypotheses: Mapping[str, str], unit: Unit
) -> dict[str, Alignment]:
    return {n: align_units(text, hypotheses.get(n, ""), unit) for n, text in references.items()}


def _write_alignments(path: Path, aligned: Mapping[str, Alignment]) -> None:
    write_text(path, "".join(_details(name, alignment) for name, alignment in aligned.items()))


def _details(name: str, alignment: Alignment) -> str:
    """The four lines of Kaldi's `per_utt` file."""
    marks = operations(alignment)
    rows = {
        "ref": [reference for reference, _ in alignment],
        "hyp": [hypothesis for _, hypothesis in alignment],
        "op": marks,
        "#csid": [str(marks.count(mark)) for mark in "CSID"],
    }
    return "".join(f"{name} {row} {' '.join(cells)}\n" for row, cells in rows.items())
