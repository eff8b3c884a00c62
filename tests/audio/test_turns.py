import itertools

import numpy as np
import pytest

from sertk.audio.decode import Audio, read_audio
from sertk.audio.resample import resample
from sertk.audio.turns import find_turns, has_speech
from tests.support import utter

TIME = np.arange(5 * 16000) / 16000
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def tone(hertz):
    return 0.2 * np.sin(2 * np.pi * hertz * TIME)


def turns(*channels, rate=16000):
    sound = Audio("", np.column_stack(channels).astype(np.float32), rate)
    return [turn[:3] for turn in find_turns([sound])]


def spoken(at, seed=0):
    sound, clip = np.zeros(8 * 16000, np.float32), utter("happy", seed, 8)
    sound[at * 16000 :][: len(clip)] = clip
    return sound


@pytest.mark.parametrize(
    "sound",
    [
        *(0 * TIME, 0 * TIME + 0.3, NOISE / 10, NOISE / 1e4, NOISE / 10 * (TIME % 1 < 0.5)),
        *(tone(50), tone(220), tone(425) * (TIME % 1 < 0.5), tone(697) + tone(1209)),
    ],
)
def test_silence_tones_and_noise_are_no_speech(sound):
    assert turns(sound) == []
    assert not has_speech(sound.astype(np.float32), 16000)


@pytest.mark.parametrize(("gain", "delay"), [(1, 0), (0.5, 0), (-1, 0), (2, 40), (0.02, 1600)])
def test_channels_with_the_same_sound_count_once(gain, delay):
    assert turns(spoken(1), gain * np.roll(spoken(1), delay)) == turns(spoken(1))


def test_a_leak_is_no_turn_but_talking_over_each_other_is():
    first, second = spoken(1), spoken(4, seed=1)
    assert [own[0] for own in turns(first + second / 40, second + first / 40)] == [0, 1]
    assert [own[0] for own in turns(first, spoken(1, seed=1) / 20)] == [0, 1]


def test_quiet_and_narrow_speech_is_found_at_the_same_time():
    expected = turns(spoken(2))
    np.testing.assert_allclose(turns(spoken(2) / 300), expected, atol=0.3)
    np.testing.assert_allclose(
        turns(resample(spoken(2), 16000, 8000), rate=8000), expected, atol=0.3
    )


def test_a_long_turn_is_cut_with_nothing_lost(corpora):
    files = sorted((corpora / "emodb").rglob("03*W*.flac"))
    found = turns(np.concatenate([read_audio(path, 16000).clip() for path in files]))
    assert len(found) >= 3
    assert all(1 <= end - start <= 12.3 for _, start, end in found[:-1])
    assert all(0 <= after[1] - before[2] < 0.5 for before, after in itertools.pairwise(found))
