"""A corpus's features on disk: an archive per shard, one index, and the settings used."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.files import read_json, read_text, write_json, write_text
from sertk.core.outputs import build, digest
from sertk.core.parallel import ordered_map, progress
from sertk.core.settings import MfccSettings
from sertk.corpora.manifests import Clip, read_shard
from sertk.features.archives import WriteTarget, read_matrices, write_archive, write_index

INDEX = "feats.scp"
ARCHIVE = "feats.ark"
SETTINGS = "mfcc.json"


def dump_features(shard: Path, output: Path, settings: MfccSettings) -> None:
    archive = output.resolve() / ARCHIVE  # absolute, so that the index works from anywhere

    def make(partial: Path) -> None:
        features = clip_features(read_shard(shard), settings)
        offsets = write_archive(WriteTarget(str(partial / ARCHIVE)), features)
        write_index(partial / INDEX, archive, offsets)
        write_json(partial / SETTINGS, settings)

    build(output, make, inputs=[shard], settings=[settings, archive])


def clip_features(clips: Sequence[Clip], settings: MfccSettings) -> Iterator[tuple[str, Floats]]:
    from sertk.audio.decode import read_audio
    from sertk.features.mfcc import Mfcc

    def of_recording(own: list[Clip]) -> list[tuple[str, Floats]]:
        audio = read_audio(Path(own[0].path), settings.sample_rate)
        return [(clip.id, mfcc(audio.clip(clip.start, clip.end, clip.channel))) for clip in own]

    mfcc = Mfcc(settings)
    recordings = (list(own) for _, own in itertools.groupby(clips, lambda clip: clip.path))
    features = itertools.chain.from_iterable(ordered_map(of_recording, recordings))
    return progress(features, "clips", len(clips))


def merge_features(shards: Sequence[Path], output: Path) -> None:
    def make(partial: Path) -> None:
        settings = {read_feature_settings(shard) for shard in shards}
        if len(settings) != 1:
            raise UserError(f"{output}: its shards were dumped with different settings")
        lines = [line for shard in shards for line in read_text(shard / INDEX).split("\n") if line]
        write_text(partial / INDEX, "".join(f"{line}\n" for line in sorted(lines)))
        write_json(partial / SETTINGS, settings.pop())
        # The index alone would stay the same when only the values in an archive change.
        write_json(partial / "shards.json", [digest(shard) for shard in shards])

    build(output, make, inputs=shards, settings=None)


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
