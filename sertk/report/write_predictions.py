"""Runs a prediction request, and writes its answers in the chosen form."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence

from sertk.audio.container import estimated_seconds
from sertk.core.errors import UserError, describe
from sertk.data.listeners import DIMENSIONS
from sertk.predict import formats
from sertk.predict.batches import Answer
from sertk.predict.recordings import Recording, unique_names
from sertk.predict.requests import Request
from sertk.predict.stretches import UNCERTAIN, Stretch, Summary, summarise, summary_of
from sertk.report.destinations import ONE_RECORDING, Destination
from sertk.report.write_lines import write_lines

log = logging.getLogger(__name__)

STRETCH_FIELDS = ("file", "channel", "start", "end", "emotion", "probs", "speaker")
# These follow the other columns of a CSV, which then stand alike whatever the model and options.
LAST_COLUMNS = (*DIMENSIONS, "speaker", "polarity", "trouble", "moments")
SEPARATORS = {"csv": ",", "tsv": "\t"}


def write_predictions(
    request: Request,
    recordings: Sequence[Recording],
    ask: Callable[[Sequence[Recording]], Iterable[Answer]],
    destination: Destination,
    as_summary: bool,
) -> None:
    """Raises at the end if any recording was bad."""
    form, output = destination.form, destination.path
    failures = 0

    def reported(asked: Sequence[Recording]) -> Iterator[Answer]:
        nonlocal failures
        for answer in ask(asked):
            if answer.failure:
                log.error("%s", answer.failure)
                failures += 1
            elif answer.stretches == [] and not request.segments:
                log.info("%s: holds no speech", answer.file)
            yield answer
        if failures == len(recordings):
            fail()  # before a good output is replaced with an empty one

    def fail() -> None:
        raise UserError(f"{failures} of {len(recordings)} files failed")

    if form == "ctm":  # sclite needs them in this order
        keys = _unique_keys(recordings)
        recordings = sorted(recordings, key=lambda recording: keys[recording.name])
    is_live = any(recording.is_live for recording in recordings)
    answers = (answer for answer in reported(recordings) if not answer.failure)
    if form == "html":
        from sertk.report.write_page import write_page

        write_page(request, recordings, reported, output)
    elif form in ONE_RECORDING:
        by_name = {recording.name: recording for recording in recordings}
        for answer in answers:
            recording = by_name[answer.file]
            file = destination.files[answer.file] if destination.files else output
            try:
                with destination.recorded(file):
                    write_lines(_lines_of_one(recording, answer, form), file, recording.is_live)
            except (OSError, UserError) as error:
                if not destination.files:
                    raise
                log.error("%s", describe(error))
                failures += 1
    else:
        with destination.recorded(output):
            write_lines(_lines(request, recordings, answers, form, as_summary), output, is_live)
    if failures:
        fail()


def _lines_of_one(recording: Recording, answer: Answer, form: str) -> Iterator[str]:
    from sertk.report.subtitle_lines import subtitle_lines
    from sertk.report.textgrid_lines import textgrid_lines

    if form != "textgrid":
        return subtitle_lines(answer.stretches, form, recording.is_live)
    source = recording.entry or recording.name
    is_file = not recording.is_live and os.path.isfile(source)  # a pipe has been read already
    return textgrid_lines(answer.stretches, estimated_seconds(source) if is_file else 0)


def _lines(
    request: Request,
    recordings: Sequence[Recording],
    answers: Iterable[Answer],
    form: str,
    as_summary: bool,
) -> Iterator[str]:
    if form == "ctm":
        return _ctm_lines(recordings, answers)
    labels = {"probs": request.labels}
    fields = [*STRETCH_FIELDS, *request.extra_fields]
    if request.words_only:
        fields = [name for name in fields if name not in ("emotion", "probs")]
    if as_summary:
        fields = [name for name in Summary.__struct_fields__ if name not in DIMENSIONS]
        labels["shares"] = list(request.labels)
        if request.min_confidence:
            labels["shares"].append(UNCERTAIN)
    fields += request.dimensions
    results = _results(answers, as_summary)
    records = ({name: getattr(result, name) for name in fields} for result in results)
    if form == "jsonl":
        return formats.json_lines(records)
    if form == "json":
        return formats.json_array_lines(records)
    if form == "rttm":
        return formats.rttm_lines(records, _unique_keys(recordings))
    hidden = {"words", "sentiment_probs", "polarity_probs"}
    if form == "table" and as_summary:
        hidden.add("probs")
    elif form == "table" and request.whole:
        hidden |= {"channel", "speaker", "start", "end"}
    shown = [name for name in fields if name not in hidden]
    shown.sort(key=lambda name: name in ("text", "moments"))  # last, as they have no set width
    if form in SEPARATORS:
        last = () if request.words_only else LAST_COLUMNS
        shown.sort(key=lambda name: last.index(name) if name in last else -1)
        return formats.csv_lines(records, shown, labels, SEPARATORS[form])
    shown.sort(key=lambda name: name not in ("file", "channel", "speaker"))
    return formats.table_lines(records, shown, labels, [r.name for r in recordings])


def _ctm_lines(recordings: Sequence[Recording], answers: Iterable[Answer]) -> Iterator[str]:
    keys, live = _unique_keys(recordings), {r.name for r in recordings if r.is_live}
    for answer in answers:
        yield from formats.ctm_lines(answer.stretches, keys[answer.file], answer.file in live)


def _results(answers: Iterable[Answer], as_summary: bool) -> Iterator[Stretch | Summary]:
    for answer in answers:
        if as_summary:
            yield from summarise(answer.stretches) or [summary_of(answer.file, [])]
        else:
            yield from answer.stretches


def _unique_keys(recordings: Sequence[Recording]) -> dict[str, str]:
    keys = unique_names({recording.name: recording.key for recording in recordings})
    return {name: "_".join(key.split()) for name, key in keys.items()}
