"""The samples of a corpus's utterances. The decoder loads only when they are read."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sertk.core.parallel import ordered_map
from sertk.data.manifests import UtteranceAudio

if TYPE_CHECKING:
    from sertk.core.arrays import Floats


def read_utterance_audio(
    utterances: Sequence[UtteranceAudio], rate: int, channels: dict[str, list[int]] | None = None
) -> Iterator[tuple[str, "Floats"]]:
    """Decodes a recording once for all its utterances, if they follow each other.

    `channels` keeps the ones that each utterance mixes, to spare a later pass the VAD.
    """
    from sertk.audio.channels import channels_to_mix, mix
    from sertk.audio.decode import Audio, read_audio

    known = {} if channels is None else channels

    def of_utterance(audio: Audio, u: UtteranceAudio) -> "Floats":
        if u.channel is not None:
            return mix(audio, u.start, u.end, [u.channel])
        if u.id not in known:
            known[u.id] = channels_to_mix(audio, u.start, u.end)
        return mix(audio, u.start, u.end, known[u.id])

    def of_recording(group: list[UtteranceAudio]) -> list[tuple[str, "Floats"]]:
        audio = read_audio(Path(group[0].path), rate)
        return [(u.id, of_utterance(audio, u)) for u in group]

    groups = (list(group) for _, group in itertools.groupby(utterances, lambda u: u.path))
    for decoded in ordered_map(of_recording, groups):
        yield from decoded
