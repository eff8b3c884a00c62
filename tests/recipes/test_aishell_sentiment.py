"""Drives the speech-to-sentiment recipe on generated speech and text."""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import torch
import transformers

from sertk.asr import decoding_shards
from sertk.asr.k2_support import has_k2
from sertk.core.tables import read_keyed_lines
from sertk.data.manifests import read_utterances
from sertk.data.synthesis import write_emotion_corpus, write_wav
from sertk.encoders.whisper_export import tiny_shape
from tests.support import ENVIRONMENT, ROOT, SERTK, config, read_json, read_tsv, run, sertk

RUN = ROOT / "egs/aishell_sentiment/run.sh"
OFFLINE = {"HF_HUB_OFFLINE": "1"}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    work = tmp_path_factory.mktemp("sentiment") / "JOB's $HOME, 情感"
    quick = config(work.parent, text={"test_error_rates": [0, 0.4]})
    command = RUN, "--corpus", "demo", "--config", quick, "--work-dir", work, "--systems", "cascade"
    return command, work / "exp", run(*command, env=OFFLINE).stdout


def test_the_demo_recognises_classifies_and_reports(demo):
    _, exp, printed = demo
    asr, cascade = (read_json(exp / name / "metrics.json") for name in ("asr", "cascade"))
    assert (asr["n"], asr["unit"]) == (48, "characters")
    assert asr["error_rate"] < 30
    assert f"%WER {asr['error_rate']:.2f} [" in printed
    assert (cascade["n"], cascade["caveats"]) == (24, [])
    assert cascade["wa"] > 70
    clean, noisy = read_json(exp / "ernie_bilstm/robustness/curve.json")
    assert (
        clean["accuracy"] == read_json(exp / "ernie_bilstm/metrics.json")["wa"] > noisy["accuracy"]
    )
    assert "the data is generated" in (exp / "results.txt").read_text("utf-8")
    figures = {path.stem for path in (exp / "figures").iterdir()}
    assert figures >= {"asr_training", "text_training", "robustness", "ernie_bilstm_confusion"}
    assert "The most confident mistakes" in (exp / "report.html").read_text("utf-8")


def test_the_cascade_is_measured_beside_the_transcripts_and_a_cpus_config_is_named(demo):
    _, exp, _ = demo
    reference, recognised = read_json(exp / "cascade/ernie_bilstm/curve/curve.json")
    assert (reference["recogniser"], reference["error_rate"]) == ("the transcripts", 0)
    assert recognised["accuracy"] == read_json(exp / "cascade/metrics.json")["wa"]
    counted = sertk("compute-wer", exp.parent / "data/eval_sample/text", exp / "cascade/text/text")
    assert f"%WER {recognised['error_rate']:.2f} " in counted.stdout
    results = (exp / "results.txt").read_text("utf-8")
    assert "Accuracy by recogniser" in results
    assert "ernie_bilstm was trained as in conf/cpu.yaml: ernie.tuned_layers=2," in results


def save_sensitive_whisper(directory):
    """Its random weights are large enough that the sound outweighs the positions."""
    shape = tiny_shape()
    shape.init_std = 0.2
    torch.manual_seed(0)
    transformers.WhisperModel(shape).save_pretrained(directory)


def test_a_recogniser_on_an_encoder_with_a_language_model_and_in_the_cascade(demo, tmp_path):
    command, exp, _ = demo
    work = shutil.copytree(exp.parent, tmp_path / "work")
    other = shutil.copytree(exp / "asr/model", tmp_path / "JOB's own/model")
    options = "--systems", "asr,asr_encoder,cascade", "--more-asr", "JOB's own/model"
    options += (
        "--set",
        "decoding.lm_order=3",
        "--set",
        "asr_encoder.name=whisper",
        "--work-dir",
        work,
    )
    save_sensitive_whisper(tmp_path / "whisper")
    run(*command, *options, env=OFFLINE, cwd=tmp_path)
    exp = work / "exp"
    assert "up to date" in (exp / "log/train_asr.log").read_text()
    assert "with data/lm/lm.arpa" in (exp / "log/decode_asr_encoder.1.log").read_text()
    assert read_json(exp / "asr_encoder/metrics.json")["error_rate"] < 30
    assert read_json(exp / "asr_encoder/model/model.json")["format_version"] == 3
    curve = read_json(exp / "cascade/word2vec_bilstm/curve/curve.json")
    names = {"the transcripts", "asr", "asr_encoder", other.parent.name}
    assert {point["recogniser"] for point in curve} == names
    assert re.search(r"\nasr_encoder +demo +characters", (exp / "results.txt").read_text("utf-8"))

    # The model alone, from audio, gives the words that were decoded from the dumped states.
    model = shutil.copytree(exp / "asr_encoder/model_lm", tmp_path / "deployed")
    decoded = read_keyed_lines(exp / "asr_encoder/decode/test.txt")
    clips = [u for u in read_utterances(work / "data/speech") if u.id in decoded][:6]
    shutil.move(work / "data/pretrained", tmp_path / "gone")
    printed = sertk(
        "transcribe", "--model", model, "--whole", "--format", "jsonl", *(u.path for u in clips)
    )
    answers = list(map(json.loads, printed.stdout.splitlines()))
    assert [answer["text"] for answer in answers] == [decoded[u.id] for u in clips]
    assert all("".join(word["word"] for word in a["words"]) == a["text"] for a in answers)

    data = (work / "data" / name for name in ("asr_mfcc", "splits", "states_cmvn", "tokens"))
    assert "other features" in sertk("train-asr", *data, tmp_path / "x", fails=True).stderr


def test_the_report_holds_the_corpus_only_on_request(demo, request):
    def held():
        files = [exp / "report.html", *(exp / "figures").rglob("*.*")]
        content = "".join(file.read_text("utf-8", "ignore") for file in files)
        return bool(re.search("[一-鿿]", content)), "<audio" in content, ".mp3" in str(files)

    exp = demo[1]
    # Only mistakes come with their sound, and the recogniser may have made none.
    table = exp / "asr/predictions.tsv"
    request.addfinalizer(functools.partial(table.write_bytes, table.read_bytes()))
    table.write_text(table.read_text("utf-8").rstrip("\n") + "错\n", "utf-8")
    assert held() == (False, False, False)
    sertk("report-results", "--embed-corpus", exp)
    assert held() == (True, True, True)
    sertk("report-results", exp)
    assert held() == (False, False, False)


def test_the_cascade_transcribes_what_the_recipe_decoded(demo):
    transcribed, decoded = (
        set((demo[1] / name).read_text("utf-8").splitlines())
        for name in ("cascade/words/text", "asr/decode/test.txt")
    )
    assert len(transcribed) == 24
    assert transcribed <= decoded


def test_words_from_a_file_and_an_empty_one_that_gets_no_sentiment(demo, tmp_path):
    command, exp, _ = demo
    work = shutil.copytree(exp.parent, tmp_path / "work")
    first, *rest = (work / "data/eval_sample/text").read_text("utf-8").splitlines()
    (tmp_path / "text").write_text("\n".join([first.split()[0], *rest]), "utf-8")
    run(*command, "--work-dir", work, "--stage", "10", "--eval-text", "text", cwd=tmp_path)
    metrics = read_json(work / "exp/cascade/metrics.json")
    assert (metrics["n"], metrics["unanswered"]) == (24, 1)
    assert metrics["wa"] <= 100 * 23 / 24
    assert read_tsv(work / "exp/cascade/predictions.tsv")[0]["predicted"] == ""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Clips with no words, with too many for their length, and with a character never seen."""
    base = tmp_path_factory.mktemp("asr")
    write_emotion_corpus(base / "in", speakers=4, takes=3)
    for seed, name in enumerate(["blank", "crowded", "unseen"]):
        write_wav(base / f"in/{name}.wav", np.random.default_rng(seed).normal(0, 0.1, 2400))
    with (base / "in/metadata.csv").open("a", encoding="utf-8") as table:
        table.write("blank.wav,x,sad,。,train\ncrowded.wav,x,sad,好好好,train\n")
        table.write("unseen.wav,y,sad,雨雨雨雨雨雨,test\n")
    small = config(base, asr={"maps": 4, "gru_width": 16}, asr_training={"epochs": 6})
    corpus = "--corpus", "folder", "--corpus-dir", base / "in"
    command = [RUN, *corpus, "--config", small, "--stop-stage", "6"]
    run(*command, "--work-dir", base / "work")
    return command, base / "work"


def test_awkward_utterances_are_listed_and_no_test_one_is_dropped(awkward):
    _, work = awkward
    assert [row["item"] for row in read_tsv(work / "data/splits/excluded.tsv")] == ["blank"]
    assert [row["item"] for row in read_tsv(work / "exp/asr/model/excluded.tsv")] == ["crowded"]
    metrics = read_json(work / "exp/asr/metrics.json")
    assert (metrics["n"], metrics["counts"]["units"]) == (25, 24 * 8 + 6)
    log = (work / "exp/log/train_asr.log").read_text()
    assert ("as k2 is not installed" in log) != has_k2()


def test_killed_training_resumes_to_the_same_weights(awkward, tmp_path):
    command, work = [*awkward[0], "--work-dir", tmp_path], awkward[1]
    with subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True) as first:
        while not (tmp_path / "exp/asr/.model.partial/.checkpoint.safetensors").exists():
            assert first.poll() is None
            time.sleep(0.005)
        os.killpg(first.pid, signal.SIGKILL)
    assert "run stage 4 first" in run(*command, "--stage", "5", fails=True).stderr
    run(*command, "--stage", "4")
    assert "resuming in epoch" in (tmp_path / "exp/log/train_asr.log").read_text()
    name = "exp/asr/model/network.safetensors"
    assert (tmp_path / name).read_bytes() == (work / name).read_bytes()
    assert not list((tmp_path / "exp/asr/model").glob(".*"))


def test_decoding_in_shards_gives_the_same_words(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding_shards, "SECONDS_PER_DECODING_SHARD", 15)
    work = awkward[1]
    data, model = (work / "data/asr_mfcc", work / "data/splits"), work / "exp/asr/model"
    sertk("shard-speech", *data, tmp_path / "lists")
    lists = sorted((tmp_path / "lists").glob("[0-9]*.json"), reverse=True)
    assert len(lists) > 1
    for shard in lists:
        sertk("decode-asr", "--shard", shard, model, *data, tmp_path / shard.stem)
    sertk("merge-transcripts", *(tmp_path / shard.stem for shard in lists), tmp_path / "merged")
    sertk("decode-asr", model, *data, tmp_path / "whole")
    for name in "valid.txt", "test.txt":
        assert (tmp_path / "merged" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    twice = tmp_path / "1", tmp_path / "whole", tmp_path / "twice"
    assert "in an earlier shard too" in sertk("merge-transcripts", *twice, fails=True).stderr


def test_a_sweep_reuses_what_it_can_and_leaves_the_base_alone(awkward, tmp_path):
    command, work = awkward
    before = (work / "exp/asr/model/network.safetensors").read_bytes()
    (tmp_path / "depth.yaml").write_text("system: asr\ntables:\n  Depth: {asr.gru_layers: [0, 1]}")
    table = run(SERTK, "sweep", tmp_path / "depth.yaml", work, *command).stdout
    assert table.splitlines()[1].split()[:2] == ["asr.gru_layers", "validation"]
    (point,) = (work / "sweep").iterdir()
    assert "up to date" in (point / "exp/log/dump_asr_mfcc.1.log").read_text()
    assert (
        read_json(point / "exp/asr/model/model.json")["front_end"]["architecture"]["gru_layers"]
        == 0
    )
    assert [float(row["test"]) for row in read_tsv(work / "exp/sweeps/depth.tsv")] == [
        read_json(run_dir / "exp/asr/metrics.json")["error_rate"] for run_dir in (point, work)
    ]
    assert (work / "exp/asr/model/network.safetensors").read_bytes() == before

    (tmp_path / "depth.yaml").write_text("system: asr\ntables:\n  Depth: {asr.gru_layer: [0]}")
    assert (
        "did you mean"
        in run(SERTK, "sweep", tmp_path / "depth.yaml", work, *command, fails=True).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--corpus-dir, or pass --download"),
        ("--systems bilstm", "--text-corpus-dir"),
        ("--corpus demo --text-corpus-dir gone", "gone: no such file"),
        ("--corpus demo --systems bilstm --stage 8", "run stage 7 first"),
    ],
)
def test_a_wrong_call_is_explained(arguments, message, tmp_path):
    assert message in run(RUN, *arguments.split(), cwd=tmp_path, fails=True).stderr
