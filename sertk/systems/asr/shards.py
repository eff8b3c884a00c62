"""Divides speech among the jobs that turn it into words, and joins their words again.

Shards follow from durations alone, so no utterance's batch depends on how many jobs run.
"""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from sertk.core.errors import UserError
from sertk.core.files import read_text, write_json
from sertk.core.outputs import build
from sertk.core.settings import MfccSettings
from sertk.core.tables import parse_keyed_lines, write_keyed_lines
from sertk.corpora.manifests import MAX_SHARDS, SECONDS_PER_SHARD, read_shard
from sertk.corpora.transcribed import read_transcribed

T = TypeVar("T")
Names = dict[str, list[str]]  # of utterances, by the part that they are in
HELD_OUT = "valid", "test"
TRANSCRIPT_FILES = "text", *(f"{part}.txt" for part in HELD_OUT)
SECONDS_PER_DECODING_SHARD = 3600  # with its features dumped, less would not repay loading torch


def held_out_names(splits: Path) -> Names:
    return {part: list(read_transcribed(splits, part)) for part in HELD_OUT}


def shard_speech(features: Path, splits: Path, output: Path) -> None:
    def make(partial: Path) -> None:
        from sertk.features.directory import read_feature_settings
        from sertk.features.table import FeatureTable

        items = [(part, name) for part, own in held_out_names(splits).items() for name in own]
        frames = FeatureTable(features, [name for _, name in items], speeds=()).frames[:, 0]
        seconds = frames * read_feature_settings(features, MfccSettings).frame_shift_ms / 1000
        for number, own in enumerate(divide(items, list(seconds), SECONDS_PER_DECODING_SHARD), 1):
            names = {part: [name for of, name in own if of == part] for part in HELD_OUT}
            write_json(partial / f"{number}.json", names)

    build(output, make, inputs=[features, splits], settings=SECONDS_PER_DECODING_SHARD)


def shard_clips(clips: Path, output: Path) -> None:
    def make(partial: Path) -> None:
        items = read_shard(clips)
        if any(clip.end is None for clip in items):
            raise UserError(f"{clips}: does not say where its clips end; use that of sample-clips")
        seconds = [(clip.end or 0) - clip.start for clip in items]
        for number, own in enumerate(divide(items, seconds, SECONDS_PER_SHARD), 1):
            write_json(partial / f"{number}.json", own)

    build(output, make, inputs=[clips], settings=SECONDS_PER_SHARD)


def divide(items: Sequence[T], seconds: Sequence[float], about: float) -> list[list[T]]:
    """Runs of the items, in their order, of nearly equal duration. None is empty."""
    *starts, total = itertools.accumulate(seconds, initial=0.0)
    count = min(math.ceil(total / about) or 1, MAX_SHARDS)
    numbers = (min(int(start / total * count), count - 1) if total else 0 for start in starts)
    runs = itertools.groupby(zip(numbers, items), lambda pair: pair[0])
    return [[item for _, item in run] for _, run in runs]


def merge_transcripts(shards: Sequence[Path], output: Path) -> None:
    """In the order of the keys, whatever the order of the shards."""

    def make(partial: Path) -> None:
        names = [name for name in TRANSCRIPT_FILES if (shards[0] / name).exists()]
        if not names:
            raise UserError(f"{shards[0]}: not an output of decode-asr or transcribe-clips")
        for name in names:
            merged: dict[str, str] = {}
            for path in (shard / name for shard in shards):
                lines = parse_keyed_lines(read_text(path), path)
                if repeated := lines.keys() & merged.keys():
                    raise UserError(f"{path}: '{min(repeated)}' is in an earlier shard too")
                merged |= lines
            write_keyed_lines(partial / name, sorted(merged.items()))

    build(output, make, inputs=shards, settings=None)
