"""What keeps a trained model from learning the level and the line."""

import json
import shutil

import numpy as np
import pytest
from transformers import WhisperFeatureExtractor
from transformers.audio_utils import hertz_to_mel, mel_to_hertz

from sertk.data import synthesis
from sertk.emotion.emotion_model import load_emotion_model
from sertk.encoders.log_mel import mel_voice_bands
from sertk.features.feature_directory import dumped_copies
from sertk.features.feature_reader import read_features
from sertk.features.levelling import levelled_samples
from sertk.nn.ridge import Block, column_stability, fit_ridge
from tests.support import ROOT, config, one_hot, read_json, sertk, utter

MODELS = ROOT / "tests/models"


def test_the_voice_bands_of_80_are_the_built_in_models():
    assert mel_voice_bands(WhisperFeatureExtractor(80).mel_filters.T) == slice(4, 60)


@pytest.mark.parametrize("bands", [80, 128])
def test_the_voice_bands_span_the_same_frequencies_for_any_filters(bands):
    edges = np.linspace(0, hertz_to_mel(8000, "slaney"), bands + 2)
    centres = mel_to_hertz(edges[1:-1], "slaney")
    chosen = centres[mel_voice_bands(WhisperFeatureExtractor(bands).mel_filters.T)]
    assert 150 < chosen[0] < 200
    assert 3500 < chosen[-1] < 3700


@pytest.mark.parametrize("amplitude", [1e-3, 0.9])
def test_speech_gets_one_level_whatever_its_gain_offset_and_pauses(amplitude):
    tone = amplitude * np.sin(2 * np.pi * 440 * np.arange(32000) / 16000)
    samples, weights = levelled_samples((np.pad(tone, 48000) + 0.05).astype(np.float32))
    assert len(samples) == pytest.approx(32000, abs=5000)
    assert len(samples) == 320 * len(weights)
    assert 20 * np.log10(samples[4000:-4000].std()) == pytest.approx(-26, abs=0.3)


@pytest.mark.parametrize("system", ["asm_plus", "encoder", "large_encoder"])
def test_a_levelled_model_answers_alike_at_any_gain(system):
    model, samples = load_emotion_model(MODELS / f"levelled_{system}"), utter("happy")
    loud, quiet = (model.vector(samples * np.float32(gain), "") for gain in (1, 1 / 32))
    assert quiet == pytest.approx(loud, abs=1e-3)


def test_columns_that_only_tell_the_harm_are_unstable_and_weigh_less():
    """Both columns tell the class, and the second also varies among an utterance's copies."""
    random, utterances = np.random.default_rng(0), np.repeat(np.arange(2000), 3)
    clean = random.normal(size=2000)[utterances]
    vectors = (clean[:, None] + random.normal(size=(6000, 2)) * [0.5, 2]).astype(np.float32)
    stability = column_stability(vectors, list(map(str, utterances)))
    assert stability == pytest.approx([1.25 / 0.25, 5 / 4], rel=0.08)
    task = one_hot((clean > 0).astype(int)), list(map(str, utterances % 5)), [Block(2, 1, True)]
    head, _ = fit_ridge(vectors.copy(), *task, column_gains=np.float32([1, 0]))
    first, second = (head.probabilities(np.float32([0.3, nuisance])) for nuisance in (-9, 9))
    assert first == pytest.approx(second)
    assert first[1] > 0.5


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    base = tmp_path_factory.mktemp("levelling")
    synthesis.write_emotion_corpus(base / "audio", speakers=4, takes=1)
    sertk("prepare-corpus", "folder", base / "audio", base / "corpus")
    sertk(
        "make-folds", "--config", config(base, folds={"count": 2}), base / "corpus", base / "folds"
    )
    return base


def dump(base, directory, **head):
    options = "--config", config(directory, head=head), "--perturb-if-small", base / "corpus"
    shard = base / "corpus/shards/1.json"
    sertk("dump-feats", "--kind", "prosody", *options, shard, directory / "shard")
    sertk("merge-feats", directory / "shard", directory / "feats")
    names = [row["id"] for row in read_json(shard)]
    originals = dumped_copies(directory / "feats", names)
    assert originals.keys() == dict(read_features(directory / "feats")).keys()
    prefixes = {name: set() for name in names}
    for key, name in originals.items():
        prefixes[name].add(key.removesuffix(name))
    return {frozenset(found) for found in prefixes.values()}


def test_a_small_corpus_trains_on_every_kind_of_copy(base, tmp_path):
    assert dump(base, tmp_path) == {frozenset(["", "sp0.9-", "sp1.1-", "degraded1-", "tel8k-"])}


def test_a_large_corpus_gets_one_degraded_copy_of_each_clip(base, tmp_path):
    expected = {frozenset(["", "degraded1-"]), frozenset(["", "tel8k-"])}
    assert dump(base, tmp_path, small_corpus=15) == expected


def test_features_that_were_not_levelled_are_refused(base, tmp_path):
    dump(base, tmp_path, speeds=[], degraded_copies=0, telephone_copy=False)
    old = tmp_path / "old"
    shutil.copytree(tmp_path / "feats", old, ignore=shutil.ignore_patterns("fingerprint.json"))
    (old / "front_end.json").write_text(json.dumps({"kind": "prosody", "weights": ""}))
    rest = base / "folds/1.tsv", tmp_path / "model"
    assert "--kind prosody" in sertk("train-system", "asm_plus", old, *rest, fails=True).stderr
    sertk("train-system", "asm_plus", tmp_path / "feats", *rest)
    assert read_json(tmp_path / "model/model.json")["format_version"] == 5
    units_only = "--set", "asm_plus.parts=[gaussians]"
    sertk("train-system", *units_only, "asm_plus", tmp_path / "feats", *rest)
    assert read_json(tmp_path / "model/model.json")["format_version"] == 2
