import struct

import numpy as np
import pytest
from scipy.signal import correlate

from sertk.audio import decode
from sertk.audio.decode import AudioError, read_audio
from sertk.corpora.synthesis import write_wav
from tests.support import run


@pytest.fixture
def wav(tmp_path, speech):
    write_wav(tmp_path / "call:1 说.WAV", speech)
    return tmp_path / "call:1 说.WAV"


@pytest.fixture
def convert(program, wav):
    def converted(name, *options):
        run(program("ffmpeg"), "-nostdin", "-i", f"file:{wav}", *options, wav.with_name(name))
        return wav.with_name(name)

    return converted


def test_samples_come_back_exactly(wav, speech):
    np.testing.assert_array_equal(read_audio(wav).clip(), np.round(speech * 32767) / 32768)


@pytest.mark.parametrize(
    "form", ["a.flac", "a.aiff", "a.wav -c:a pcm_s24le", "a.wav -c:a pcm_f32le", "a.mkv -c:a flac"]
)
def test_lossless_copies_are_equal(form, wav, convert):
    np.testing.assert_array_equal(read_audio(convert(*form.split())).clip(), read_audio(wav).clip())


@pytest.mark.parametrize(
    "form",
    [
        *(
            "a.mp3",
            "a.m4a",
            "a.ogg",
            "a.opus",
            "a.webm",
            "a.wav -c:a pcm_mulaw",
            "a.wav -c:a pcm_alaw",
        ),
        *("a.wav -ar 8000", "a.wav -ar 44100", "a.flac -ar 96000", "a.wav -c:a pcm_u8"),
    ],
)
def test_other_forms_keep_the_sound_and_its_level(form, wav, convert):
    original, copy = read_audio(wav).clip(), read_audio(convert(*form.split()), 16000).clip()
    assert len(copy) == pytest.approx(len(original), abs=1100)
    likeness = correlate(original, copy).max() / np.linalg.norm(original) / np.linalg.norm(copy)
    assert likeness > 0.95
    assert copy[:9000].std() == pytest.approx(original[:9000].std(), rel=0.1)


def test_channels_are_averaged_or_chosen(tmp_path, wav, speech):
    write_wav(tmp_path / "twice.wav", np.column_stack([speech, speech]))
    write_wav(tmp_path / "right.wav", np.column_stack([0 * speech, speech]))
    mono, right = read_audio(wav).clip(), read_audio(tmp_path / "right.wav")
    np.testing.assert_array_equal(read_audio(tmp_path / "twice.wav").clip(), mono)
    np.testing.assert_array_equal(right.clip(0.1, 0.5, channel=1), mono[1600:8000])
    with pytest.raises(AudioError, match="no channel 2"):
        right.clip(channel=2)
    with pytest.raises(AudioError, match="before 9 s"):
        right.clip(0, 9)


@pytest.mark.parametrize("length", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_streamed_wav_with_no_length_is_read_whole(length, wav, speech):
    data = wav.read_bytes()
    wav.write_bytes(data[:40] + struct.pack("<I", length) + data[44:])
    assert len(read_audio(wav).clip()) == len(speech)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:40] + bytes(4), "empty"),
        (lambda data: b"not audio at all" * 99, "corrupt"),
        (lambda data: data[:30], "corrupt"),
        (lambda data: data[:9000], "truncated"),
        (lambda data: data[:40] + struct.pack("<I", 400) + data[44:444], "too short"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(damage, cause, wav):
    wav.write_bytes(damage(wav.read_bytes()))
    with pytest.raises(AudioError, match=f"说.WAV: .*{cause}"):
        read_audio(wav, 16000).clip()


@pytest.mark.parametrize("name", ["a.flac", "a.m4a", "a.mp3", "a.aiff", "a.mkv"])
def test_half_a_file_is_refused(name, convert):
    path = convert(name, "-af", "aloop=9:16000")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AudioError, match=r"truncated|corrupt"):
        read_audio(path)


def test_samples_that_are_not_finite_are_refused(convert):
    path = convert("float.wav", "-c:a", "pcm_f32le")
    path.write_bytes(path.read_bytes()[:-4] + struct.pack("<f", np.nan))
    with pytest.raises(AudioError, match="not finite"):
        read_audio(path)


def test_a_playlist_opens_no_other_file(tmp_path, speech, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "other.wav", speech)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(AudioError, match="not audio"):
        read_audio(tmp_path / "list.wav")


def test_a_missing_or_overlong_file_is_named(wav, monkeypatch):
    with pytest.raises(AudioError, match=r"gone\.wav: missing"):
        read_audio(wav.with_name("gone.wav"))
    monkeypatch.setattr(decode, "MAX_HOURS", 0.0001)
    with pytest.raises(AudioError, match="longer than the limit"):
        read_audio(wav)
