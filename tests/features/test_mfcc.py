import kaldi_native_fbank as knf
import kaldi_native_io
import numpy as np
import pytest
from scipy.ndimage import correlate1d

from sertk.audio.decode import read_audio
from sertk.core.settings import MfccSettings
from sertk.features.mfcc import Mfcc
from tests.support import SERTK, config, run, sertk, utter, write_clips


def kaldi_native(samples, settings):
    options = knf.MfccOptions()
    options.frame_opts.dither = 0
    options.frame_opts.samp_freq = settings.sample_rate
    options.frame_opts.frame_length_ms = settings.frame_length_ms
    options.frame_opts.frame_shift_ms = settings.frame_shift_ms
    options.frame_opts.window_type = settings.window
    options.mel_opts.num_bins, options.num_ceps = settings.mel_bins, settings.cepstra
    options.use_energy = False
    online = knf.OnlineMfcc(options)
    online.accept_waveform(settings.sample_rate, (samples * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"cepstra": 60, "mel_bins": 80},
        {"frame_length_ms": 25, "frame_shift_ms": 10, "cepstra": 13, "window": "povey"},
        {"sample_rate": 8000, "mel_bins": 23},
        {"sample_rate": 22050},
        {"frame_length_ms": 32, "frame_shift_ms": 50},  # it fills the FFT, and skips samples
        {"frame_length_ms": 2, "mel_bins": 3, "cepstra": 3},
    ],
)
def test_cepstra_equal_kaldi_native_fbanks_own(changes):
    settings, samples = MfccSettings(deltas=0, **changes), utter(syllables=15) + 0.01
    np.testing.assert_allclose(Mfcc(settings)(samples), kaldi_native(samples, settings), atol=0.01)


def test_a_frame_has_the_same_bits_wherever_it_falls_in_a_tile(speech):
    mfcc, samples = Mfcc(MfccSettings(deltas=0)), np.tile(speech, 5)
    assert np.array_equal(mfcc(samples)[37:], mfcc(samples[37 * 320 :]))


def test_the_default_is_the_papers_sixty_dimensions(speech):
    features = Mfcc(MfccSettings())(speech)
    assert features.shape == (1 + (len(speech) - 640) // 320, 60)
    slopes = correlate1d(features[:, :20], np.arange(-2, 3) / 10, axis=0, mode="nearest")
    np.testing.assert_allclose(features[:, 20:40], slopes, atol=1e-4)


def test_subtracting_the_mean_removes_the_level(speech):
    mfcc = Mfcc(MfccSettings(subtract_mean=True))
    np.testing.assert_allclose(mfcc(speech / 8), mfcc(speech), atol=1e-3)


def test_zeros_give_finite_features():
    assert np.isfinite(Mfcc(MfccSettings())(np.zeros(2000, np.float32))).all()


@pytest.fixture
def wav_scp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clips(tmp_path, ["a b.wav", "c.wav"])
    (tmp_path / "wav.scp").write_text("一\ta b.wav\r\n\ntwo cat c.wav |\n", "utf-8")
    mfcc = Mfcc(MfccSettings())
    files = {"一": "a b.wav", "two": "c.wav"}
    return {key: mfcc(read_audio(tmp_path / name).clip()) for key, name in files.items()}


def read(rspecifier):
    with kaldi_native_io.SequentialFloatMatrixReader(rspecifier) as reader:
        return {key: matrix.copy() for key, matrix in reader}


@pytest.mark.parametrize(
    ("wspecifier", "rspecifier"),
    [
        ("ark:f.ark", "ark:f.ark"),
        ("ark,t:f.txt", "ark:f.txt"),
        ("ark,scp:f.ark,f.scp", "scp:f.scp"),
        ("ark,t,scp:f.ark,f.scp", "scp:f.scp"),
        ("ark:| cat >piped.ark", "ark:piped.ark"),
        ("ark:-", "ark:stdout.ark"),
    ],
)
def test_compute_feats_writes_kaldis_forms(wspecifier, rspecifier, wav_scp, tmp_path):
    output = run(SERTK, "compute-feats", "scp:wav.scp", wspecifier, text=False).stdout
    (tmp_path / "stdout.ark").write_bytes(output)
    written = read(rspecifier)
    assert list(written) == list(wav_scp)
    for key, expected in wav_scp.items():
        np.testing.assert_allclose(written[key], expected, rtol=1e-5)


def test_compute_feats_names_bad_entries_and_writes_the_rest(wav_scp, tmp_path):
    (tmp_path / "wav.scp").write_text("lost gone.wav\nfine c.wav\nbroken false |\n")
    settings = config(tmp_path, mfcc={"deltas": 0})
    result = sertk("compute-feats", "--config", settings, "scp:wav.scp", "ark:f.ark", fails=True)
    assert "lost: gone.wav: missing" in result.stderr
    assert "broken: false |: the command failed" in result.stderr
    assert {key: matrix.shape[1] for key, matrix in read("ark:f.ark").items()} == {"fine": 20}
    sertk("compute-feats", "scp,p:wav.scp", "ark:f.ark")


def test_an_earlier_archive_survives_a_run_in_which_all_fails(wav_scp, tmp_path):
    sertk("compute-feats", "scp:wav.scp", "ark:f.ark")
    (tmp_path / "wav.scp").write_text("lost gone.wav\n")
    sertk("compute-feats", "scp:wav.scp", "ark:f.ark", fails=True)
    assert list(read("ark:f.ark")) == list(wav_scp)


@pytest.mark.parametrize("specifiers", [("wav.scp", "ark:-"), ("scp:wav.scp", "feats.ark")])
def test_a_bare_path_is_answered_with_the_forms(specifiers, wav_scp):
    assert ":FILE" in sertk("compute-feats", *specifiers, fails=True).stderr
