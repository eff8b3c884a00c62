"""A corpus's features on disk: an archive per shard, one index, and the settings used."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.files import read_json, read_text, write_json
from sertk.core.outputs import build, digest
from sertk.core.parallel import ordered_map, progress
from sertk.core.settings import MfccSettings
from sertk.core.tables import parse_keyed_lines, write_keyed_lines
from sertk.corpora.manifests import Clip, read_shard
from sertk.features.archives import WriteTarget, read_matrices, write_archive, write_index

INDEX = "feats.scp"
ARCHIVE = "feats.ark"
SETTINGS = "mfcc.json"
FRAME_COUNTS = "utt2num_frames"


def speed_key(name: str, speed: float) -> str:
    """As Kaldi names a copy at another speed."""
    return name if speed == 1 else f"sp{speed:g}-{name}"


def dump_features(
    shard: Path, output: Path, settings: MfccSettings, speeds: Sequence[float]
) -> None:
    def make(partial: Path) -> None:
        from sertk.features.mfcc import Mfcc

        def entries() -> Iterator[tuple[str, Floats]]:
            for speed in dict.fromkeys([1, *speeds]):
                # Fewer samples, played at the same rate, are faster speech. A round rate
                # needs a far smaller resampling filter.
                rate = settings.sample_rate
                sounds = clip_samples(clips, rate if speed == 1 else int(round(rate / speed, -2)))
                for name, samples in progress(sounds, f"clips at speed {speed:g}", len(clips)):
                    matrix = mfcc(samples)
                    counts[speed_key(name, speed)] = len(matrix)
                    yield speed_key(name, speed), matrix

        clips, mfcc = read_shard(shard), Mfcc(settings)
        counts: dict[str, int] = {}
        offsets = write_archive(WriteTarget(str(partial / ARCHIVE)), entries())
        write_index(partial / INDEX, ARCHIVE, offsets)
        write_keyed_lines(partial / FRAME_COUNTS, counts.items())
        write_json(partial / SETTINGS, settings)

    build(output, make, inputs=[shard], settings=[settings, speeds])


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
        settings = {read_feature_settings(shard) for shard in shards}
        if len(settings) != 1:
            raise UserError(f"{output}: its shards were dumped with different settings")
        index = ((key, f"{place}/{at}") for place in places for key, at in _lines(place / INDEX))
        write_keyed_lines(partial / INDEX, sorted(index))
        counts = (line for place in places for line in _lines(place / FRAME_COUNTS))
        write_keyed_lines(partial / FRAME_COUNTS, sorted(counts))
        write_json(partial / SETTINGS, settings.pop())
        # The index alone would stay the same when only the values in an archive change.
        write_json(partial / "shards.json", [digest(shard) for shard in shards])

    build(output, make, inputs=shards, settings=places)


def _lines(path: Path) -> Iterable[tuple[str, str]]:
    return parse_keyed_lines(read_text(path), path).items()


def read_feature_settings(directory: Path) -> MfccSettings:
    return read_json(directory / SETTINGS, MfccSettings)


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
