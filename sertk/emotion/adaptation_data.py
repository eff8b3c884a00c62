"""Reads what a user adapts on: labelled utterances in the `folder` form, or bare recordings."""

import itertools
import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from sertk.audio.decode import MIN_SECONDS, decode_blocks, open_recording
from sertk.audio.segmenter import SpeechSegment, find_speech
from sertk.core.errors import UserError, listing
from sertk.core.settings import CorpusSettings
from sertk.core.tables import read_table
from sertk.data.corpus import Excluded, Utterance
from sertk.data.find_files import audio_files, topmost_files
from sertk.data.readers import folder
from sertk.data.validate_audio import label_conflicts, validate_audio
from sertk.emotion.label_names import label_indices

log = logging.getLogger(__name__)

MAX_UTTERANCES, MAX_RECORDINGS = 5000, 500
NAMED_FILES = 10


def read_utterances(directory: Path, labels: Sequence[str], encoding: str) -> list[Utterance]:
    """All have a label, or else none has and each is a whole recording."""
    if not directory.is_dir():
        raise UserError(f"{directory}: no such directory; name a folder of recordings")
    tables = topmost_files(directory, *folder.TABLE_NAMES)
    if not tables:
        log.info("%s: holds no metadata.csv, so its recordings are taken as unlabelled", directory)
        return _read_unlabelled(directory, audio_files(directory))
    paths = []
    for table in tables:
        for row in read_table(table, "file_name", encoding):
            if row["label"]:
                return _read_labelled(directory, labels, encoding)
            paths.append(table.parent / row["file_name"].replace("\\", "/"))
    log.warning("%s: has no 'label', so its recordings are taken as unlabelled", tables[0])
    return _read_unlabelled(directory, list(dict.fromkeys(paths)))


def speech_segments(
    recordings: Sequence[Utterance], rate: int
) -> Iterator[tuple[Path, SpeechSegment]]:
    """The first segments of each, up to its share of the limit."""
    for recording in recordings:
        with open_recording(recording.path) as file:
            found = find_speech(decode_blocks(file, str(recording.path), rate, math.inf))
            for segment in itertools.islice(found, MAX_UTTERANCES // len(recordings)):
                if segment.end - segment.start >= MIN_SECONDS:
                    yield recording.path, segment


def _read_unlabelled(directory: Path, paths: Sequence[Path]) -> list[Utterance]:
    if not paths:
        raise UserError(f"{directory}: holds no audio")
    if len(paths) > MAX_RECORDINGS:
        log.info("%d recordings are enough, and are taken evenly from all", MAX_RECORDINGS)
        paths = [paths[number * len(paths) // MAX_RECORDINGS] for number in range(MAX_RECORDINGS)]
    checked = validate_audio([Utterance(id=str(path), path=path, speaker="") for path in paths])
    if not checked.valid:
        raise UserError(listing(f"{directory}: no recording can be read:", checked.problems))
    if checked.problems:
        log.warning(
            listing(f"{len(checked.problems)} left out, as they are bad:", checked.problems)
        )
    # Copies of one recording must not pass for many that agree.
    return list({recording.audio_hash: recording for recording in checked.valid}.values())


def _read_labelled(directory: Path, labels: Sequence[str], encoding: str) -> list[Utterance]:
    settings = CorpusSettings(encoding=encoding, speaker_per_file=True, ratings=False)
    findings = list(folder.read(directory, settings))
    found = [finding for finding in findings if isinstance(finding, Utterance)]
    known = label_indices(labels)
    usable = [u for u in found if u.label.casefold() in known]
    if len(usable) > MAX_UTTERANCES:
        raise UserError(f"{directory}: has over {MAX_UTTERANCES:,} clips; train on it with run.sh")
    checked = validate_audio(usable)
    bad = [str(finding) for finding in findings if isinstance(finding, UserError)]
    bad += [*checked.problems, *label_conflicts(checked.valid)]
    if bad:
        raise UserError(listing(f"{directory}: {len(bad)} bad; mend or remove them:", bad))
    others = Counter(u.label or "a tie" for u in found if u.label.casefold() not in known)
    named = ", ".join(f"{count} '{label}'" for label, count in others.items())
    if not usable:
        raise UserError(f"{directory}: has {named}, and the model tells {', '.join(labels)}")
    if others:
        log.warning("left out, as the model tells only %s: %s", ", ".join(labels), named)
    if unlisted := [finding.item for finding in findings if isinstance(finding, Excluded)]:
        heading = f"{len(unlisted)} left out, as they are not in the metadata; the first are:"
        log.warning(listing(heading, unlisted[:NAMED_FILES]))
    return checked.valid
