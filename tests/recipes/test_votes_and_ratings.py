"""Drives run.sh on generated speech with simulated listeners. It proves the plumbing alone."""

import json
import random

import numpy as np
import pytest

from sertk import Predictor, Segment
from sertk.audio.decode import read_audio
from sertk.core.tables import write_table
from sertk.core.tensors import StoredTensors
from sertk.data.manifests import read_utterances
from sertk.data.synthesis import write_emotion_corpus
from tests.support import ROOT, config, read_json, read_tsv, run, sertk

RUN = ROOT / "egs/iemocap_asm/run.sh"
RATINGS = {"angry": (5, 1), "happy": (4, 5), "neutral": (2, 3), "sad": (1, 1)}
TINY = {"name": "generated", "layers": 3}
SETTINGS = {
    "folds": {"count": 2},
    "initial_units": {"gaussians": 2, "max_iterations": 3},
    "units": {"max_rounds": 2},
    "dnn": {"hidden": [32], "batch_size": 8, "dropout": 0, "learning_rate": 0.01},
    "encoder": TINY | {"top_layers": 2},
    "tuned_encoder": TINY,
    "tuning": {"epochs": 6, "learning_rate": 0.01, "batch_size": 8},
    "head": {"speeds": [], "degraded_copies": 0, "telephone_copy": False},
    "best": {"members": ["encoder", "words"]},
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Three listeners, of whom one guesses. On each speaker's first sad clip, all differ."""
    base, draw, rows = tmp_path_factory.mktemp("listeners"), random.Random(0), []
    write_emotion_corpus(base / "audio", speakers=6, takes=4)
    for line in (base / "audio/metadata.csv").read_text("utf-8").splitlines()[1:]:
        file, speaker, label, text, _ = line.split(",")
        votes = [label, label, draw.choice(list(RATINGS))]
        for listener, vote in enumerate(["sad", "happy", "angry"] if "sad1" in file else votes):
            rows.append((f"../audio/{file}", speaker, text, listener, *RATINGS[label], vote))
    header = "file_name", "speaker", "text", "annotator", "arousal", "valence", "label"
    write_table(base / "voted/metadata.csv", header, rows)
    write_table(base / "rated/metadata.csv", header[:-1], [row[:-1] for row in rows])
    for number, name in enumerate("abc"):
        own = [row for row in rows if int(row[1][-1]) % 3 == number]
        write_table(base / name / "metadata.csv", header, own)
    config(base, **SETTINGS)
    return base


def recipe(base, work, *options):
    run(RUN, "--config", base / "settings.yaml", "--work-dir", base / work, "--nj", 1, *options)
    return base / work / "exp"


@pytest.fixture(scope="module")
def voted(base):
    corpus = "--corpus", "folder", "--corpus-dir", base / "voted"
    options = "--systems", "best,tuned_encoder", "--set", "head.per_speaker=true"
    return recipe(base, "voted_work", *corpus, *options)


@pytest.fixture(scope="module")
def rated(base):
    corpus = "--corpus", "folder", "--corpus-dir", base / "rated"
    return recipe(base, "rated_work", *corpus, "--systems", "asm,best")


@pytest.mark.parametrize("system", ["encoder", "tuned_encoder", "best"])
def test_ties_are_answered_but_not_scored_and_the_listeners_are(system, voted):
    metrics = read_json(voted / system / "metrics.json")
    rows = read_tsv(voted / system / "predictions.tsv")
    right = [row["reference"] == row["predicted"] for row in rows if row["reference"]]
    assert (len(rows), metrics["n"], len(right)) == (96, 90, 90)
    assert metrics["wa"] == pytest.approx(100 * np.mean(right))
    assert metrics["ua"] > 50
    assert metrics["ccc"]["arousal"] > 0.5
    assert "6 clips' votes tie" in metrics["caveats"][0]
    assert metrics["listeners"]["votes_per_item"] == 3


def test_every_table_says_which_systems_heard_the_whole_speaker(voted):
    for table in (voted / "results.txt").read_text().split("\n\n"):
        assert "best is normalised per speaker" in table
        assert "tuned_encoder is normalised" not in table
    tables = (voted / name / "predictions.tsv" for name in ("best", "tuned_encoder"))
    comparison = sertk("compare-systems", voted.parent / "data/folds", *tables).stdout
    assert "best is normalised per speaker" in comparison


def test_tuning_moves_only_the_top_layers(voted):
    tuned = StoredTensors(voted / "tuned_encoder/model/network.safetensors")
    before = StoredTensors(voted / "tuned_encoder/model/encoder/whisper.safetensors")
    assert "layers.layers_0_fc1_weight" not in tuned
    for layer in 1, 2:
        moved = tuned[f"layers.layers_{layer}_fc1_weight"] - before[f"layers.{layer}.fc1.weight"]
        assert 0 < np.abs(moved).max() < 0.01


@pytest.mark.parametrize("system", ["encoder", "tuned_encoder", "best"])
def test_a_speakers_segments_get_the_recipes_answers(system, voted, base):
    rows = [r for r in read_tsv(voted / system / "predictions.tsv") if "voice2" in r["id"]]
    texts = {u.id: u.text for u in read_utterances(voted.parent / "data/corpus")}
    clips = [
        read_audio(base / "audio/voice2" / f"{r['id'].split('-')[-1]}.wav").clip() for r in rows
    ]
    ends = np.cumsum([0, *map(len, clips)]) / 16000
    segments = [Segment(*ends[n : n + 2], text=texts[r["id"]]) for n, r in enumerate(rows)]
    model = voted / system / rows[0]["fold"] / "model"
    stretches = Predictor(model).timeline(np.concatenate(clips), 16000, segments=segments)
    for stretch, row in zip(stretches, rows, strict=True):
        assert stretch.probs == pytest.approx({k: float(row[k]) for k in RATINGS}, abs=2e-3)
        assert 3 + 2 * stretch.valence == pytest.approx(float(row["valence"]), abs=2e-3)


@pytest.mark.parametrize("system", ["asm", "encoder", "best"])
def test_ratings_alone_train_and_are_scored(system, rated):
    metrics = read_json(rated / system / "metrics.json")
    rows = read_tsv(rated / system / "predictions.tsv")
    x = np.array([RATINGS[row["id"].split("-")[-1][:-1]][0] for row in rows])
    y = np.array([float(row["arousal"]) for row in rows])
    ccc = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    low, high = metrics["ccc_interval_95"]["arousal"]
    assert metrics["ccc"]["arousal"] == pytest.approx(ccc)
    assert low < ccc < high
    assert ccc > 0.5
    assert "ua" not in metrics
    assert (rated / f"figures/{system}_valence.svg").exists()
    files = (rated / system / name for name in ("predictions.tsv", "metrics.json"))
    assert f"{ccc:.3f}" in sertk("score-predictions", rated.parent / "data/folds", *files).stdout


def test_predict_gives_ratings_alone_in_every_form(rated, base, tmp_path):
    clips = [base / f"audio/voice1/{name}2.wav" for name in ("angry", "sad")]
    command = "predict", "--model", rated / "best/model", *clips
    for options in [], ["--summary"], ["--whole"]:
        lines = sertk(*command, *options, "--format", "jsonl").stdout.splitlines()
        angry, sad = map(json.loads, lines)
        assert (angry["emotion"], angry["probs"], angry.get("trouble")) == ("unlabelled", {}, None)
        assert 1 >= angry["arousal"] > 0 > sad["arousal"] >= -1
        assert "dominance" not in angry
    for form, shown in ("table", "arousal"), ("csv", "arousal"), ("rttm", "unlabelled"):
        assert shown in sertk(*command, "--format", form).stdout
    sertk(*command[:-1], "--output", tmp_path / "page.html")
    assert "<th>valence</th>" in (tmp_path / "page.html").read_text("utf-8")
    assert "only ratings" in sertk(*command, "--priors", "everyday", fails=True).stderr


def test_each_corpus_is_left_out_in_turn_and_trains_alone(base):
    folders = [option for name in "abc" for option in ("--corpus-dir", base / name)]
    settings = "--set", "folds.by_corpus=true", "--set", "corpus.match_voices=false"
    corpus = "--corpus", "folder,folder,folder", *folders
    exp = recipe(base, "pooled_work", *corpus, *settings, "--systems", "encoder")
    table = read_json(exp / "encoder/corpora.json")["trained_on"]
    tested = {name: "".join(scores) for name, scores in table.items()}
    assert tested == {"all the others": "abc", "a alone": "bc", "b alone": "ac", "c alone": "ab"}
    by_fold = read_json(exp / "encoder/metrics.json")["folds"]
    assert table["all the others"] == pytest.approx({n: s["ua"] for n, s in by_fold.items()})
    assert "UA by corpus" in (exp / "results.txt").read_text()
    tables = (
        exp / "encoder/predictions.tsv",
        *sorted(exp.glob("encoder/only*/model/predictions.tsv")),
    )
    again = sertk("score-corpora", exp.parent / "data/folds", *tables, exp / "encoder/corpora.json")
    assert "b alone" in again.stdout
