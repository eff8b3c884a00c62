"""A corpus's features on disk: an archive per shard, one index, and the settings used."""

import itertools
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.files import read_json, read_text, write_json
from sertk.core.outputs import build, digest
from sertk.core.parallel import ordered_map, progress
from sertk.core.tables import parse_keyed_lines, write_keyed_lines
from sertk.corpora.manifests import Clip, read_shard
from sertk.features.archives import WriteTarget, read_matrices, write_archive, write_index
from sertk.features.front_ends import FrontEndPlan

INDEX = "feats.scp"
ARCHIVE = "feats.ark"
SETTINGS = "front_end.json"
FRAME_COUNTS = "utt2num_frames"
SPEEDS = "speeds.json"
S = TypeVar("S")


def speed_key(name: str, speed: float) -> str:
    """As Kaldi names a copy at another speed."""
    return name if speed == 1 else f"sp{speed:g}-{name}"


def degraded_key(name: str, copy: int) -> str:
    return f"degraded{copy}-{name}"


def dump_features(
    shard: Path, output: Path, plan: FrontEndPlan, speeds: Sequence[float], degraded: int = 0
) -> None:
    """Each clip as it is, at each of `speeds`, and in `degraded` copies."""

    def make(partial: Path) -> None:
        def sounds() -> Iterator[tuple[str, Floats]]:
            for speed in all_speeds:
                # Fewer samples, played at the same rate, are faster speech. A round rate
                # needs a far smaller resampling filter.
                rate = plan.sample_rate if speed == 1 else int(round(plan.sample_rate / speed, -2))
                for name, samples in clip_samples(clips, rate):
                    yield speed_key(name, speed), samples
            if degraded:
                yield from _degraded_copies(clips, degraded)

        def describe(sound: tuple[str, Floats]) -> tuple[str, Floats]:
            matrix = front_end(sound[1])
            counts[sound[0]] = len(matrix)
            return sound[0], matrix

        clips, front_end = read_shard(shard), plan.open()
        counts: dict[str, int] = {}
        all_speeds = list(dict.fromkeys([1, *speeds]))
        write_json(partial / SPEEDS, all_speeds)
        total = len(clips) * (len(all_speeds) + degraded)
        matrices = progress(ordered_map(describe, sounds()), "clips", total)
        offsets = write_archive(WriteTarget(str(partial / ARCHIVE)), matrices)
        write_index(partial / INDEX, ARCHIVE, offsets)
        write_keyed_lines(partial / FRAME_COUNTS, ((key, counts[key]) for key in offsets))
        write_json(partial / SETTINGS, plan.settings)

    origin = [plan.settings, speeds, *filter(None, [degraded])]
    build(output, make, inputs=[shard, *plan.inputs], settings=origin)


def _degraded_copies(clips: Sequence[Clip], copies: int) -> Iterator[tuple[str, Floats]]:
    from sertk.audio.degrade import RATE, degrade

    for name, samples in clip_samples(clips, RATE):
        for key in (degraded_key(name, copy) for copy in range(1, copies + 1)):
            yield key, degrade(samples, np.random.default_rng(zlib.crc32(key.encode())))


def clip_samples(clips: Sequence[Clip], rate: int) -> Iterator[tuple[str, Floats]]:
    """Decodes a recording once for all its clips, if they follow each other."""
    from sertk.audio.decode import read_audio

    def of_recording(own: list[Clip]) -> list[tuple[str, Floats]]:
        audio = read_audio(Path(own[0].path), rate)
        return [(clip.id, audio.clip(clip.start, clip.end, clip.channel)) for clip in own]

    recordings = (list(own) for _, own in itertools.groupby(clips, lambda clip: clip.path))
    return itertools.chain.from_iterable(ordered_map(of_recording, recordings))


def merge_features(shards: Sequence[Path], output: Path) -> None:
    places = [shard.resolve() for shard in shards]  # absolute, so the index works from anywhere

    def make(partial: Path) -> None:
        first, *others = (
            (read_feature_settings(shard, dict[str, Any]), dumped_speeds(shard)) for shard in shards
        )
        if any(other != first for other in others):
            raise UserError(f"{output}: its shards were dumped with different settings")
        index = ((key, f"{place}/{at}") for place in places for key, at in _lines(place / INDEX))
        write_keyed_lines(partial / INDEX, sorted(index))
        counts = (line for place in places for line in _lines(place / FRAME_COUNTS))
        write_keyed_lines(partial / FRAME_COUNTS, sorted(counts))
        for name, content in zip((SETTINGS, SPEEDS), first):
            write_json(partial / name, content)
        # The index alone would stay the same when only the values in an archive change.
        write_json(partial / "shards.json", [digest(shard) for shard in shards])

    build(output, make, inputs=shards, settings=places)


def _lines(path: Path) -> Iterable[tuple[str, str]]:
    return parse_keyed_lines(read_text(path), path).items()


def read_feature_settings(directory: Path, shape: type[S]) -> S:
    try:
        return read_json(directory / SETTINGS, shape)
    except UserError as error:
        raise UserError(f"{directory}: holds features of another kind ({error})") from None


def dumped_speeds(directory: Path) -> list[float]:
    """The first is 1, for the speech as it was recorded."""
    return read_json(directory / SPEEDS, list[float])


def read_features(
    directory: Path, names: Collection[str] | None = None
) -> Iterator[tuple[str, Floats]]:
    """All the utterances or the named ones, in the index's order."""
    missing = set(names or ())
    for name, matrix in read_matrices(directory / INDEX, None if names is None else set(names)):
        missing.discard(name)
        yield name, matrix
    if missing:
        raise UserError(
            f"{directory}: has no features for {len(missing)} utterances, such as"
            f" '{min(missing)}'; dump the features again"
        )


def count_features(directory: Path) -> int:
    return read_text(directory / INDEX).count("\n")
