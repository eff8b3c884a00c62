import kaldi_native_fbank as knf
import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.stats

from sertk.features import functionals
from sertk.features.descriptors import SPEECH_LOG_ENERGY, describe_frames, slopes
from sertk.features.levelling import levelled_samples
from sertk.features.prosody import Prosody

CONTOURS = np.random.default_rng(0).gamma(2, size=(201, 3)).astype(np.float32)
STATISTICS = (
    functionals.functionals,
    functionals.trajectories,
    functionals.modulation_spectrum,
    functionals.log_covariance,
)


def coloured_noise(tilt):
    white = np.random.default_rng(0).normal(0, 0.1, 16001)
    return (white[1:] + tilt * white[:-1]).astype(np.float32)


def test_the_bands_are_kaldis_filter_bank_in_pairs():
    samples = coloured_noise(0.8)
    options = knf.FbankOptions()
    options.mel_opts.num_bins, framing = 40, options.frame_opts
    framing.frame_length_ms, framing.frame_shift_ms = 40, 20
    framing.window_type, framing.dither = "hamming", 0
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(16000, levelled_samples(samples)[0] * 32768)
    kaldi = np.mean([bank.get_frame(n) for n in range(bank.num_frames_ready)], axis=0)
    ours = describe_frames(Prosody()(samples)).log_bands.mean(axis=0) + SPEECH_LOG_ENERGY
    assert ours == pytest.approx(kaldi.reshape(20, 2).mean(axis=1), abs=0.2)


def test_a_brighter_sound_has_a_higher_centroid_and_a_lower_alpha_ratio():
    dull, bright = (describe_frames(Prosody()(coloured_noise(t))).spectral for t in (0.9, -0.9))
    change = bright.mean(axis=0) - dull.mean(axis=0)
    assert change[3] > 1
    assert change[9] < -1


def test_the_moments_and_quantiles_are_scipys():
    rows = functionals.functionals(CONTOURS).reshape(-1, 6)[:, :3]
    expected = [
        CONTOURS.mean(axis=0),
        np.log(CONTOURS.std(axis=0)),
        np.tanh(scipy.stats.skew(CONTOURS) / 2),
        np.log(scipy.stats.kurtosis(CONTOURS, fisher=False)),
        *np.quantile(CONTOURS, functionals.QUANTILES, axis=0),
    ]
    assert rows[:9] == pytest.approx(np.array(expected), abs=0.01)


def test_a_trajectory_is_scipys_dct_and_ignores_the_tempo():
    expected = scipy.fft.dct(CONTOURS, axis=0, norm="ortho")[1:7].ravel() / np.sqrt(len(CONTOURS))
    assert functionals.trajectories(CONTOURS) == pytest.approx(expected, abs=1e-5)
    assert functionals.trajectories(CONTOURS.repeat(2, axis=0)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("band", "hertz"), list(enumerate([1.25, 2.5, 5, 10, 20])))
def test_a_tremolo_is_found_at_its_rate_with_its_depth(band, hertz):
    contour = 7 + 3 * np.sin(2 * np.pi * hertz * np.arange(1000, dtype=np.float32)[:, None] / 50)
    amplitudes = np.exp(functionals.modulation_spectrum(contour)[:5])
    assert amplitudes.argmax() == band
    assert 2 * amplitudes[band] == pytest.approx(3, rel=0.05)


def test_the_covariances_logarithm_is_scipys():
    both = np.hstack([CONTOURS, functionals.SLOPE_GAIN * slopes(CONTOURS)])
    floor = functionals.COVARIANCE_FLOOR * np.eye(6)
    expected = scipy.linalg.logm(np.cov(both.T, bias=True) + floor)[np.triu_indices(6)]
    assert functionals.log_covariance(CONTOURS) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("frames", [1, 2, 5, 40])
def test_short_and_constant_contours_give_finite_vectors_of_one_size(statistic, frames):
    for contours in CONTOURS[:frames], np.full((frames, 3), 5, np.float32):
        vector = statistic(contours)
        assert vector.shape == statistic(CONTOURS).shape
        assert np.isfinite(vector).all()
