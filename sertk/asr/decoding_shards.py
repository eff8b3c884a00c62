"""Divides speech among the jobs that turn it into words, and joins their words again.

Shards follow from durations alone, so no utterance's batch depends on how many jobs run.
"""

from collections.abc import Sequence
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.files import read_text
from sertk.core.outputs import build
from sertk.core.tables import parse_keyed_lines, write_keyed_lines
from sertk.data.manifests import read_shard
from sertk.data.shards import SECONDS_PER_SHARD, make_shards, write_shards
from sertk.data.speech_splits import read_transcribed

Names = dict[str, list[str]]  # of utterances, by the part that they are in
HELD_OUT = "valid", "test"
TRANSCRIPT_FILES = "text", *(f"{part}.txt" for part in HELD_OUT)
SECONDS_PER_DECODING_SHARD = 3600  # with its features dumped, less would not repay loading torch


def held_out_names(splits: Path) -> Names:
    return {part: list(read_transcribed(splits, part)) for part in HELD_OUT}


def shard_speech(features: Path, splits: Path, output: Path) -> None:
    def make(partial: Path) -> None:
        from sertk.asr.asr_features import frame_seconds, read_asr_features
        from sertk.features.feature_reader import read_index

        items = []
        for part, names in held_out_names(splits).items():
            items += [(part, name) for name in names]
        index = read_index(features, [name for _, name in items])
        shift = frame_seconds(read_asr_features(features))
        seconds = [index[name].frames * shift for _, name in items]
        shards = make_shards(items, seconds, SECONDS_PER_DECODING_SHARD)
        write_shards(partial, map(_by_part, shards))

    build(output, make, inputs=[features, splits], settings=SECONDS_PER_DECODING_SHARD)


def _by_part(items: Sequence[tuple[str, str]]) -> Names:
    names: Names = {part: [] for part in HELD_OUT}
    for part, name in items:
        names[part].append(name)
    return names


def shard_clips(clips: Path, output: Path) -> None:
    def make(partial: Path) -> None:
        utterances = read_shard(clips)
        if any(utterance.end is None for utterance in utterances):
            raise UserError(f"{clips}: does not say where its clips end; use that of sample-clips")
        seconds = [(utterance.end or 0) - utterance.start for utterance in utterances]
        write_shards(partial, make_shards(utterances, seconds, SECONDS_PER_SHARD))

    build(output, make, inputs=[clips], settings=SECONDS_PER_SHARD)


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
