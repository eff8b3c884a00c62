import io
import struct
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile
from scipy.signal import correlate

from sertk.audio import decode
from sertk.audio.audio_error import AudioError
from sertk.audio.container import estimated_seconds
from sertk.audio.decode import decode_audio, read_audio
from sertk.data.synthesis import write_wav
from tests.support import run

PICTURE = ["-f", "lavfi", "-i", "color=s=32x32:r=5:d=1"]


@pytest.fixture
def wav(tmp_path, speech):
    write_wav(tmp_path / "call:1 说.WAV", speech)
    return tmp_path / "call:1 说.WAV"


@pytest.fixture
def convert(program, wav):
    def converted(form):
        """`form` is a name, then options of ffmpeg, or `sox` and its own, or `video`."""
        name, *options = form.split()
        path = wav.with_name(name)
        if options[:1] == ["sox"]:
            run(program("sox"), "-R", wav, *options[1:], path)
        else:
            options = PICTURE + options[1:] if options[:1] == ["video"] else options
            run(program("ffmpeg"), "-nostdin", "-i", f"file:{wav}", *options, path)
        return path

    return converted


@pytest.fixture
def long(wav, speech):
    write_wav(wav, np.tile(speech, 12))


def test_samples_come_back_exactly(wav, speech):
    np.testing.assert_array_equal(read_audio(wav).clip(), np.round(speech * 32767) / 32768)


@pytest.mark.parametrize(
    "form",
    [
        *(f"a.wav sox {options}" for options in ("-b 24", "-b 32", "-e float", "-e float -b 64")),
        *(f"a.{suffix} sox" for suffix in ("flac", "aiff", "sph", "au", "w64")),
        *("a.sph sox -B", "a.wav sox -c 8", "a.wav -rf64 always", "a.caf", "a.m4a -c:a alac"),
        "a.mkv video -c:a flac",
    ],
)
def test_lossless_copies_are_equal(form, wav, convert):
    copy = read_audio(convert(form))
    np.testing.assert_array_equal(copy.clip(channel=0), read_audio(wav).clip())


@pytest.mark.parametrize(
    "form",
    [
        *(f"a.{suffix}" for suffix in ("mp3", "m4a", "aac", "ogg", "opus", "webm")),
        *(f"a.wav sox {options}" for options in ("-e mu-law", "-e a-law", "-e ima-adpcm", "-b 8")),
        *(f"a.{suffix} video" for suffix in ("mp4", "mov", "webm", "avi", "ts")),
        *("a.flv video -ar 22050", "a.sph sox -e mu-law -r 8000 -c 2", "a.mp3 -ar 8000"),
        *("a.wav sox -r 8000", "a.wav sox -r 44100", "a.flac sox -r 96000"),
    ],
)
def test_other_forms_keep_the_sound_and_its_level(form, wav, convert):
    original, copy = read_audio(wav).clip(), read_audio(convert(form), 16000).clip()
    # Some containers cannot mark the coder's delay and padding.
    unmarked = form.startswith(("a.aac", "a.avi", "a.ts", "a.flv"))
    assert len(copy) == pytest.approx(len(original), abs=2100 if unmarked else 1100)
    likeness = correlate(original, copy).max() / np.linalg.norm(original) / np.linalg.norm(copy)
    assert likeness > 0.95
    assert np.linalg.norm(copy) == pytest.approx(np.linalg.norm(original), rel=0.1)


@pytest.mark.parametrize("blocks", [8, 9])  # of 65 bytes, so an odd number needs a padding byte
def test_gsm_decodes_as_in_sox(blocks, wav, speech, convert, program):
    write_wav(wav, speech[: 640 * blocks])
    path = convert("gsm.wav sox -r 8000 -e gsm-full-rate")
    expected = run(program("sox"), path, "-t", "f32", "-", text=False).stdout
    samples = read_audio(path).clip()
    assert len(samples) == 320 * blocks
    np.testing.assert_array_equal(samples, np.frombuffer(expected, np.float32)[: len(samples)])


def test_amr_keeps_its_pauses(tmp_path):
    speaking, comfort_noise, nothing = b"\x3c" + bytes(range(31)), b"\x44" + bytes(5), b"\x7c"
    frames = 10 * speaking + comfort_noise + 29 * nothing + 10 * speaking
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + frames)
    samples = read_audio(tmp_path / "a.amr").clip().reshape(50, 160)
    assert samples.any(axis=1).tolist() == 10 * [True] + 30 * [False] + 10 * [True]


@given(st.integers(1, 70_000), st.integers(1, 2), st.sampled_from([8000, 44_100]))
def test_plain_wav_is_read_as_ffmpeg_reads_it(length, channels, rate):
    file = io.BytesIO()
    wavfile.write(
        file, rate, np.random.default_rng(0).integers(-(2**15), 2**15, (length, channels), "i2")
    )
    assert decode.open_plain_wav(file, None)
    file.seek(0)
    ours = decode_audio(file, "plain")
    file.seek(0)
    with mock.patch.object(decode, "open_plain_wav", return_value=None):
        theirs = decode_audio(file, "FFmpeg")
    assert ours.rate == theirs.rate
    assert np.array_equal(ours.samples, theirs.samples)


def test_a_clip_is_of_one_channel_and_never_a_mix(tmp_path, wav, speech):
    write_wav(tmp_path / "right.wav", np.column_stack([0 * speech, speech]))
    mono, right = read_audio(wav).clip(), read_audio(tmp_path / "right.wav")
    np.testing.assert_array_equal(right.clip(), 0 * mono)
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
        (lambda data: b"RIFX" + data[4:], "big-endian"),
        (lambda data: data[:40] + struct.pack("<I", 400) + data[44:444], "too short"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(damage, cause, wav):
    wav.write_bytes(damage(wav.read_bytes()))
    with pytest.raises(AudioError, match=f"说.WAV: .*{cause}"):
        read_audio(wav, 16000).clip()


@pytest.mark.parametrize(
    "form",
    [
        *(f"a.{suffix}" for suffix in ("flac", "m4a", "mp3", "aiff", "ogg", "opus", "caf", "w64")),
        *(f"a.{suffix} video" for suffix in ("mp4", "mkv", "avi")),
        *("a.flv video -ar 22050", "a.sph sox", "a.wav -rf64 always", "a.au"),
    ],
)
@pytest.mark.usefixtures("long")
def test_half_a_file_is_refused(form, convert):
    path = convert(form)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AudioError, match=r"truncated|corrupt"):
        read_audio(path)


@pytest.mark.parametrize("form", ["a.flac", "a.ogg", "a.opus", "a.mp3", "a.webm", "a.wma"])
@pytest.mark.usefixtures("long")
def test_a_hole_in_the_middle_is_not_passed_over(form, convert):
    path = convert(form)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) * 5 // 8] = bytes(len(data) * 5 // 8 - len(data) // 2)
    path.write_bytes(data)
    with pytest.raises(AudioError, match=r"truncated|corrupt"):
        read_audio(path)


def test_sound_past_a_wavs_stated_end_is_noticed_and_a_tag_is_not(wav, speech, program):
    data = wav.read_bytes()
    wav.write_bytes(data + b"LIST" + struct.pack("<I", 9000) + b"x" * 9000)
    assert len(read_audio(wav).clip()) == len(speech)
    wav.write_bytes(data[:40] + struct.pack("<I", 8000) + data[44:])
    with pytest.raises(AudioError, match="covers only 8000 of") as refusal:
        read_audio(wav)
    remedy = str(refusal.value).partition("with: ffmpeg ")[2].split()
    run(program("ffmpeg"), *(wav if w == "FILE" else w for w in remedy), cwd=wav.parent)
    assert len(read_audio(wav.with_name("mended.wav")).clip()) == len(speech)


@pytest.mark.parametrize(
    ("form", "pause"),
    [
        (r"a.m4a -bsf:a setts=ts=TS+8000*gt(N\,1)", 8000),  # as a phone's waits for the picture
        (r"a.webm -live 1 -frame_duration 60 -bsf:a setts=ts=TS+20*mod(N\,2)", 0),  # a browser's
    ],
)
def test_uneven_time_stamps_are_no_damage(form, pause, convert, speech):
    samples = read_audio(convert(form), 16000).clip()
    assert len(samples) == pytest.approx(len(speech) + pause, abs=2100)


def test_a_video_with_no_sound_says_so(convert):
    with pytest.raises(AudioError, match="no audio track"):
        read_audio(convert("a.mp4 video -an"))


MAGIC = [
    *(b"RIFF\0\0\0\0WAVE", b"RF64\0\0\0\0WAVEds64", b"RIFF\0\0\0\0AVI ", b"caff\0\1\0\0"),
    *(b".snd", b"NIST_1A\n", b"OggS\0", b"FLV\1", b"\x1a\x45\xdf\xa3\x18\x53\x80\x67"),
]


@pytest.mark.parametrize("magic", MAGIC)
@given(rest=st.lists(st.binary(max_size=9) | st.sampled_from([b"data", b"\xff" * 4]), max_size=9))
def test_any_header_gives_samples_or_a_named_fault(magic, rest):
    try:
        audio = decode_audio(io.BytesIO(magic + b"".join(rest)), "x")
    except AudioError as error:
        outcome = str(error).startswith("x: ")
    else:
        outcome = np.isfinite(audio.samples).all()
    assert outcome


@given(st.data())
def test_no_cut_of_a_wav_is_read(tmp_path_factory, speech, data):
    path = tmp_path_factory.getbasetemp() / "cut.wav"
    write_wav(path, speech)
    cut = data.draw(st.integers(0, path.stat().st_size - 1))
    with pytest.raises(AudioError):
        decode_audio(io.BytesIO(path.read_bytes()[:cut]), "x")


def test_samples_that_are_not_finite_are_refused(convert):
    path = convert("float.wav -c:a pcm_f32le")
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
    monkeypatch.undo()
    monkeypatch.setattr(decode, "MAX_SAMPLES", 1000)
    with pytest.raises(AudioError, match="limit of 1,000 samples"):
        read_audio(wav)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mkv", "m4a", "mp3"])
def test_tags_need_not_be_utf8(suffix, convert, speech):
    path = convert(f"a.{suffix} -v error -metadata title=\udce9 -metadata:s:a title=\udcd6")
    assert read_audio(path).seconds == pytest.approx(len(speech) / 16000, abs=0.1)
    assert estimated_seconds(path) == pytest.approx(len(speech) / 16000, abs=0.15)
