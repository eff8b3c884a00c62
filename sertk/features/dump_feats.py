"""Dumps a shard's features, with its copies at other speeds and its degraded ones."""

from __future__ import annotations

import random
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.core.parallel import ordered_map, progress
from sertk.data.manifests import UtteranceAudio, read_shard
from sertk.data.utterance_audio import read_utterance_audio
from sertk.features.feature_directory import (
    ARCHIVE,
    SETTINGS,
    SPEEDS,
    degraded_key,
    short_key,
    speed_key,
    store_matrices,
    telephone_key,
)
from sertk.features.front_ends import FrontEndPlan

if TYPE_CHECKING:  # a step that is up to date loads no NumPy
    from sertk.core.arrays import Floats


class Degradation(NamedTuple):
    """Which degraded copies each utterance gets."""

    copies: int = 0  # with another voice, room, microphone and line
    telephone: bool = False  # one more, through the line alone
    draw_one: bool = False  # each utterance gets one of all these, which bounds the cost
    short: bool = False  # one more, cut to 2 s or less and then degraded

    def keys(self, name: str) -> list[str]:
        keys = [degraded_key(name, copy) for copy in range(1, self.copies + 1)]
        if self.telephone:
            keys.append(telephone_key(name))
        if self.short:
            keys.append(short_key(name))
        if self.draw_one and keys:
            return [random.Random(name).choice(keys)]
        return keys


def dump_features(
    shard: Path, output: Path, plan: FrontEndPlan, speeds: Sequence[float], degradation: Degradation
) -> None:
    """Each utterance as it is, at each of `speeds`, and in its degraded copies."""
    degraded = len(degradation.keys(""))

    def make(partial: Path) -> None:
        def waveforms() -> Iterator[tuple[str, Floats]]:
            for speed in all_speeds:
                # Fewer samples, played at the same rate, are faster speech. A round rate
                # needs a far smaller resampling filter.
                rate = plan.sample_rate if speed == 1 else int(round(plan.sample_rate / speed, -2))
                for name, samples in read_utterance_audio(utterances, rate, channels):
                    yield speed_key(name, speed), samples
            if degraded:
                yield from _degraded_copies(utterances, channels, plan.sample_rate, degradation)

        utterances, front_end = read_shard(shard), plan.open()
        channels: dict[str, list[int]] = {}
        all_speeds = list(dict.fromkeys([1, *speeds]))
        write_json(partial / SPEEDS, all_speeds)
        total = len(utterances) * (len(all_speeds) + degraded)
        matrices = ordered_map(lambda item: (item[0], front_end(item[1])), waveforms())
        store_matrices(partial, progress(matrices, "clips", total), Path(ARCHIVE))
        write_json(partial / SETTINGS, plan.settings)

    origin = [plan.settings, speeds, degradation] if degraded else [plan.settings, speeds]
    build(output, make, inputs=[shard, *plan.inputs], settings=origin)


def _degraded_copies(
    utterances: Sequence[UtteranceAudio],
    channels: dict[str, list[int]],
    rate: int,
    degradation: Degradation,
) -> Iterator[tuple[str, Floats]]:
    """A copy's key is its seed, so it does not depend on its shard."""
    import numpy as np
    from scipy.signal import resample_poly

    from sertk.audio.degrade import RATE, degrade, short_copy, telephone_copy

    for name, samples in read_utterance_audio(utterances, RATE, channels):
        transforms = {telephone_key(name): telephone_copy, short_key(name): short_copy}
        for key in degradation.keys(name):
            transform = transforms.get(key, degrade)
            copy = transform(samples, np.random.default_rng(zlib.crc32(key.encode())))
            yield key, resample_poly(copy, rate, RATE)
