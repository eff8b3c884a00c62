"""Stored models keep opening and answering alike, and damaged ones say so.

tests/models holds a tiny model of each format, trained on generated data by the release that
introduced the format, and that release's answers. Add to it, and never make one again.
"""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

from sertk.asr.recogniser import load as load_recogniser
from sertk.core.errors import UserError, describe
from sertk.core.settings import DecodingSettings
from sertk.emotion.emotion_model import load_emotion_model
from sertk.sentiment.classify_text import load_sentiment_model
from sertk.sentiment.text_systems import POLARITY_HEAD, TEXT_SYSTEMS
from tests.support import ROOT, read_json

MODELS = ROOT / "tests/models"
EXPECTED = read_json(MODELS / "expected.json")
CLIP = safetensors.numpy.load_file(MODELS / "clip.safetensors")["samples"] / np.float32(32768)
TEXT = "这书很好这车太差"
# On some processors these multiply in bfloat16, or round 8-bit products another way.
ROUGH = "adapted", "encoder", "large_encoder", "ernie", "ernie_bilstm"
ROUGH += "everyday", "adapted_everyday", "polarity_head", "plain_ernie_bilstm"
ROUGH += "rated_best", "tuned_encoder"


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SERTK_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SERTK_TEXT_ENCODER", str(MODELS / "sentence_encoder"))
        yield


def answer(directory):
    if directory.name.startswith("asr"):
        return load_recogniser(directory, DecodingSettings()).transcribe([CLIP])[0]
    if directory.name in (*TEXT_SYSTEMS, POLARITY_HEAD, "plain_ernie_bilstm"):
        model = load_sentiment_model(str(directory))
        return dict(zip(model.labels, model.probabilities([TEXT])[0], strict=True))
    model = load_emotion_model(directory, MODELS / "whisper")  # for the portable base of `adapted`
    names = [*model.labels, *read_json(directory / "model.json").get("scales", ())]
    return dict(zip(names, model.outputs(CLIP, TEXT), strict=True))


@pytest.mark.parametrize("system", EXPECTED)
def test_a_stored_model_gives_its_releases_answer(system):
    tolerance = 0.02 if system.removeprefix("levelled_") in ROUGH else 1e-4
    assert answer(MODELS / system) == pytest.approx(EXPECTED[system], abs=tolerance)


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ("everyday", (0.676306, 0.370081, 0.290664)),
        ("adapted_everyday", (0.238092, 0.370081, 0.724506)),
    ],
)
def test_a_stored_model_keeps_its_priors_arousal_and_valence(system, expected):
    model = load_emotion_model(MODELS / system, MODELS / "whisper")
    probs, arousal, valence = model.estimate(model.vector(CLIP, ""))
    assert (probs[2], arousal, valence) == pytest.approx(expected, abs=0.03)


def without_a_tensor(path):
    tensors = safetensors.numpy.load_file(path)
    del tensors[min(name for name in tensors if "masked_spec" not in name)]
    safetensors.numpy.save_file(tensors, path, {"format": "pt"})


def with_other_shapes(path):
    tensors = safetensors.numpy.load_file(path)
    grown = {
        name: np.concatenate([array, array], -1) if array.ndim else array
        for name, array in tensors.items()
    }
    safetensors.numpy.save_file(grown, path, {"format": "pt"})


def damages(model):
    for path in sorted(model.rglob("*")):
        if path.is_file() and path.suffix != ".tsv":
            yield path, lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
            if path.name != "tokenizer_config.json":  # which only repeats the defaults
                yield path, lambda file: file.unlink()
        if path.suffix == ".safetensors":
            yield from ((path, damage) for damage in (without_a_tensor, with_other_shapes))


def refusal(model):
    with pytest.raises((UserError, OSError)) as raised:
        answer(model)
    return describe(raised.value)


@pytest.mark.parametrize("system", EXPECTED)
def test_damage_to_any_file_is_named(system, tmp_path):
    model = shutil.copytree(MODELS / system, tmp_path / system)
    for path, damage in damages(model):
        whole = path.read_bytes()
        damage(path)
        assert str(model) in refusal(model), (path, damage)
        path.write_bytes(whole)


@pytest.mark.parametrize("system", EXPECTED)
def test_a_newer_format_or_other_labels_are_refused(system, tmp_path):
    model = shutil.copytree(MODELS / system, tmp_path / system)
    card = read_json(model / "model.json")
    (model / "model.json").write_text(json.dumps(card | {"format_version": 99}))
    assert "upgrade sertk" in refusal(model)
    if not system.startswith("asr"):
        (model / "model.json").write_text(json.dumps(card | {"labels": card["labels"][1:]}))
        assert "damaged" in refusal(model)
