"""The same weights answer alike on both devices. The models are tiny, and the speech generated."""

import numpy as np
import pytest
import torch
import transformers

from sertk import Predictor
from sertk.asr.whisper_transcriber import WhisperTranscriber
from sertk.core.settings import EncoderSettings
from sertk.encoders.prepared_encoder import load_encoder, load_states, prepare_encoder
from tests.asr.test_whisper_decoding import noise, save_whisper
from tests.support import utter
from tests.test_models import EXPECTED, MODELS, ROUGH, answer

ALWAYS_ON_THE_CPU = "asm", "asm_plus", "levelled_asm_plus", "words", "polarity_head"


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SERTK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.mark.parametrize("system", [name for name in EXPECTED if name not in ALWAYS_ON_THE_CPU])
def test_a_stored_model(system, on_both):
    on_cpu, on_gpu = on_both(lambda _: answer(MODELS / system))
    # cuDNN's convolutions round to TF32, which has ten bits.
    tolerance = 0.02 if system.removeprefix("levelled_") in ROUGH else 1e-3
    assert on_gpu == pytest.approx(on_cpu, abs=tolerance)
    assert on_gpu == pytest.approx(EXPECTED[system], abs=tolerance)


def test_a_timeline(on_both):
    pause = np.zeros(16000, np.float32)
    call = np.concatenate([utter("angry", 1, 6), pause, utter("sad", 2, 6), pause])

    def timeline(_):
        predictor = Predictor(MODELS / "adapted", encoder=MODELS / "whisper")
        return predictor.timeline(call, 16000)

    on_cpu, on_gpu = on_both(timeline)
    assert on_cpu
    for ours, theirs in zip(on_gpu, on_cpu, strict=True):
        assert (ours.start, ours.end) == (theirs.start, theirs.end)
        assert ours.probs == pytest.approx(theirs.probs, abs=0.05)  # the CPU's is in 8 bits


@pytest.mark.parametrize("family", ["Whisper", "Wav2Vec2", "WavLM"])
def test_an_encoder(family, on_both, tmp_path):
    if family == "Whisper":
        save_whisper(tmp_path / "local")
    else:
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
        shape = getattr(transformers, f"{family}Config")(**sizes, conv_dim=[8] * 7)
        getattr(transformers, f"{family}Model")(shape).save_pretrained(tmp_path / "local")
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / "local")
    prepare_encoder(EncoderSettings(str(tmp_path / "local")), tmp_path / "out")
    on_cpu, on_gpu = on_both(lambda _: load_encoder(tmp_path / "out", levelled=True)(utter()))
    assert on_cpu.std() > 0.1
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.02)
    states = on_both(lambda _: load_states(tmp_path / "out")(utter()))
    assert len(states[0]) == pytest.approx(len(utter()) / 16000 / 0.04, abs=1)
    np.testing.assert_allclose(*states, atol=0.05)


def test_whispers_words(on_both, tmp_path):
    save_whisper(tmp_path)
    segments = [noise(2), noise(3), noise(25), noise(31)]
    on_cpu, on_gpu = on_both(
        lambda _: WhisperTranscriber(str(tmp_path), "auto").transcribe(segments)
    )
    assert all(on_cpu)
    assert on_gpu == on_cpu
