"""A prepared corpus on disk: lhotse manifests, and shards for the feature jobs.

These are written and read as JSON, as every small job needs them, and lhotse would load torch.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from sertk.core.errors import UserError
from sertk.core.files import read_json
from sertk.data.corpus import Utterance
from sertk.data.shards import SECONDS_PER_SHARD, make_shards, write_shards

T = TypeVar("T")
RECORDINGS, SUPERVISIONS = "recordings.jsonl", "supervisions.jsonl"
CUSTOM_FIELDS = ("label", "fold", "split", "audio_hash", "language", "corpus")
LISTENER_FIELDS = ("votes", "ratings")


class RecordingShape(NamedTuple):
    rate: int
    samples: int
    channels: int


class Summary(msgspec.Struct):
    name: str
    generated: bool
    caveats: list[str]  # whatever a reader of the scores must know
    has_votes: bool = False  # to train on; manifests may hold votes and ratings that do not
    dimensions: list[str] = []  # likewise


class UtteranceAudio(msgspec.Struct, omit_defaults=True):
    """An utterance as the front end sees it: with no label, so relabelling keeps its features."""

    id: str
    path: str
    audio_hash: str = ""
    start: float = 0.0
    end: float | None = None
    channel: int | None = None

    @classmethod
    def of(cls, u: Utterance) -> "UtteranceAudio":
        return cls(u.id, str(u.path), u.audio_hash, u.start, u.end, u.channel)


class Source(msgspec.Struct):
    type: str
    channels: list[int]
    source: str


class Recording(msgspec.Struct, omit_defaults=True):
    id: str
    sources: list[Source]
    sampling_rate: int
    num_samples: int
    duration: float
    channel_ids: list[int] | None = None
    transforms: list[dict[str, Any]] | None = None


class Supervision(msgspec.Struct):
    id: str
    recording_id: str
    start: float
    duration: float
    channel: int | list[int] = 0
    text: str | None = None
    speaker: str | int | None = None
    custom: dict[str, Any] | None = None


def write_manifests(
    directory: Path, utterances: Sequence[Utterance], shapes: Mapping[Path, RecordingShape]
) -> None:
    recordings: dict[Path, Recording] = {}
    supervisions = []
    for utterance in utterances:
        rate, samples, channel_count = shapes[utterance.path]
        channels = list(range(channel_count))
        if utterance.path not in recordings:
            source = Source("file", channels, str(utterance.path))
            recordings[utterance.path] = Recording(
                utterance.id, [source], rate, samples, samples / rate, channels
            )
        whole = channels if channel_count > 1 else 0
        custom = {name: getattr(utterance, name) for name in CUSTOM_FIELDS + LISTENER_FIELDS}
        supervisions.append(
            Supervision(
                utterance.id,
                recordings[utterance.path].id,
                utterance.start,
                round(_seconds(utterance, shapes), 8),
                channel=whole if utterance.channel is None else utterance.channel,
                text=utterance.text or None,
                speaker=utterance.speaker,
                custom={name: value for name, value in custom.items() if value},
            )
        )
    encoder = msgspec.json.Encoder()
    (directory / RECORDINGS).write_bytes(encoder.encode_lines(recordings.values()))
    (directory / SUPERVISIONS).write_bytes(encoder.encode_lines(supervisions))


def read_utterances(directory: Path) -> list[Utterance]:
    recordings = _read_lines(directory / RECORDINGS, Recording)
    paths = {recording.id: Path(recording.sources[0].source) for recording in recordings}
    return [
        Utterance(
            segment.id,
            paths[segment.recording_id],
            str(segment.speaker),
            text=segment.text or "",
            start=segment.start,
            end=segment.start + segment.duration,
            channel=segment.channel if isinstance(segment.channel, int) else None,
            **{name: (segment.custom or {}).get(name, "") for name in CUSTOM_FIELDS},
            **{name: (segment.custom or {}).get(name, {}) for name in LISTENER_FIELDS},
        )
        for segment in _read_lines(directory / SUPERVISIONS, Supervision)
    ]


def read_shapes(directory: Path) -> dict[Path, RecordingShape]:
    shapes = {}
    for recording in _read_lines(directory / RECORDINGS, Recording):
        rate, samples = recording.sampling_rate, recording.num_samples
        for source in recording.sources:
            shapes[Path(source.source)] = RecordingShape(rate, samples, len(source.channels))
    return shapes


def has_more_than(directory: Path, utterances: int) -> bool:
    with (directory / SUPERVISIONS).open("rb") as lines:
        return any(itertools.islice(lines, utterances, None))


def write_corpus_shards(
    directory: Path, utterances: Sequence[Utterance], shapes: Mapping[Path, RecordingShape]
) -> None:
    """Shards of about equal duration. A recording's utterances stay together, for one decoding."""
    groups = list(by_recording(utterances).values())
    seconds = [sum(_seconds(utterance, shapes) for utterance in group) for group in groups]
    shards = []
    for shard in make_shards(groups, seconds, SECONDS_PER_SHARD):
        shards.append([UtteranceAudio.of(utterance) for utterance in itertools.chain(*shard)])
    write_shards(directory, shards)


def read_shard(path: Path) -> list[UtteranceAudio]:
    return read_json(path, list[UtteranceAudio])


def read_summary(directory: Path) -> Summary:
    return read_json(directory / "corpus.json", Summary)


def by_recording(utterances: Iterable[Utterance]) -> dict[Path, list[Utterance]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.path].append(utterance)
    return groups


def _seconds(utterance: Utterance, shapes: Mapping[Path, RecordingShape]) -> float:
    shape = shapes[utterance.path]
    return min(utterance.end or math.inf, shape.samples / shape.rate) - utterance.start


def _read_lines(path: Path, shape: type[T]) -> list[T]:
    try:
        return msgspec.json.Decoder(shape).decode_lines(path.read_bytes())
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: damaged: {error}") from None
