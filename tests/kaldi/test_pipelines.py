"""Commands that take and give Kaldi's tables, among themselves and with Kaldi's programs."""

import shlex
import sys

import numpy as np
import pytest

from sertk.asm import sequences
from sertk.audio.decode import read_audio
from sertk.core.settings import AsrSettings, DecodingSettings, MfccSettings, TokenSettings
from sertk.core.tensors import StoredTensors
from sertk.data.manifests import read_utterances
from tests.kaldi.tables import KALDI_MFCC, assert_close, read
from tests.support import ROOT, SERTK, read_tsv, run, sertk, write_clips


def test_our_mfcc_equals_kaldis_for_files_segments_and_archives_of_sound(program, here):
    program("compute-mfcc-feats")
    write_clips(here, ["a.wav", "b.wav"])
    (here / "wav.scp").write_text("a a.wav\nb cat b.wav |\n")
    (here / "segments").write_text("a1 a 0 0.125\na2 a 0.0625 -1\nb1 b 0.03125 0.1875\n")
    run("wav-copy", "scp:wav.scp", "ark,scp:wav.ark,offsets.scp")
    whole = read("ark:" + KALDI_MFCC.format("scp:wav.scp"))
    for source in "scp:wav.scp", "scp:offsets.scp", "ark:wav.ark", "scp:cat wav.scp |":
        sertk("compute-feats", source, "ark:ours.ark")
        assert_close(read("ark:ours.ark"), whole)
    cut = "extract-segments scp:wav.scp segments ark:- |"
    for source in ["--segments", "segments", "scp:wav.scp"], [f"ark:{cut}"]:
        sertk("compute-feats", *source, "ark:ours.ark")
        assert_close(read("ark:ours.ark"), read(f"ark:{cut}" + KALDI_MFCC.format("ark:-")))


def test_bad_segments_are_named_and_the_rest_written(here):
    write_clips(here, ["a.wav"])
    (here / "wav.scp").write_text("a a.wav\nunused false |\n")
    (here / "segments").write_text("fine a 0 0.2\nlate a 50 51\nlost b 0 1\n")
    options = "--kind", "prosody", "--segments", "segments"
    errors = sertk("compute-feats", *options, "scp:wav.scp", "ark:f.ark", fails=True).stderr
    for message in "late: a.wav: ends at", "lost: wav.scp has no 'b'", "2 of 3 segments failed":
        assert message in errors
    assert {key: value.shape[1] for key, value in read("ark:f.ark").items()} == {"fine": 64}


def test_a_pipe_from_sound_to_labels_gives_the_recipes_answers(trained, program, here):
    rows = read_tsv(trained / "model/predictions.tsv")
    lines = (f"{r['id']} {trained}/corpus/{r['id'].replace('-', '/')}.wav\n" for r in rows)
    (here / "wav.scp").write_text("".join(lines))
    command, model = shlex.quote(str(SERTK)), shlex.quote(str(trained / "model"))
    pipe = (
        f"{command} compute-feats scp:wav.scp ark:- | {program('copy-feats')} ark:- ark:-"
        f" | {command} decode-units ark:- {model} ark:- | copy-int-vector ark:- ark,t:-"
        f" | {command} project-units ark:- {model} ark:- | copy-vector ark:- ark:vectors.ark"
    )
    run("bash", "-o", "pipefail", "-c", pipe)
    sertk("classify-vectors", "ark:vectors.ark", trained / "model", "ark,t:probs.txt")
    expected = [[float(cell) for cell in list(row.values())[4:]] for row in rows]
    np.testing.assert_allclose(list(read("ark:probs.txt", "vector").values()), expected, atol=1e-6)
    labels = sertk("classify-vectors", "--labels", "ark:vectors.ark", trained / "dnn", "ark,t:-")
    assert labels.stdout == "".join(f"{row['id']} {row['predicted']}\n" for row in rows)


def test_each_training_step_takes_a_table(trained, here):
    settings, fold = ("--config", trained / "settings.yaml"), trained / "folds/1.tsv"
    feats = f"scp:{trained}/mfcc/feats.scp"
    sertk("init-units", *settings, f"scp:tac {trained}/mfcc/feats.scp |", fold, "init")
    sertk("train-units", *settings, feats, "init", "units")
    sertk("decode-units", feats, "units", "decode")
    sertk("train-lsa", "ark:-", fold, "lsa", input=(here / "decode/units.txt").read_bytes())
    sertk("train-dnn", *settings, "ark:lsa/vectors.ark", fold, "dnn")
    for name in "units/units.safetensors", "dnn/predictions.tsv":
        assert (here / name).read_bytes() == (trained / name).read_bytes()
    assert "import-feats" in sertk("assemble-asm", "units", "lsa", "dnn", "m", fails=True).stderr
    short = f"scp:head -n 3 {trained}/mfcc/feats.scp |"
    assert f"{short}: has no features" in sertk("init-units", short, fold, "x", fails=True).stderr


def test_imported_features_train_as_our_own_do(trained, here):
    feats = f"scp:{trained}/mfcc/feats.scp"
    sertk("import-feats", feats, "mfcc")
    sertk("train-units", "--config", trained / "settings.yaml", "mfcc", trained / "init", "units")
    sertk("assemble-asm", "units", trained / "lsa", trained / "dnn", "model")
    for name in "model/units.safetensors", "model/model.json":
        assert (here / name).read_bytes() == (trained / name).read_bytes()
    narrow = sertk("import-feats", "ark:-", "mfcc", input="a [\n 1 2 ]\n", fails=True)
    assert "'a' has 2 columns" in narrow.stderr
    assert len(read("scp:mfcc/feats.scp")) == 32


@pytest.mark.parametrize(
    ("command", "table", "message"),
    [
        ("decode-units", "a [\n 1 2 ]\n", "has 2 columns"),
        ("project-units", "a 3 12\n", "beyond the 12 units"),
        ("classify-vectors", "a [ 1 ]\n", "has 1 values"),
    ],
)
def test_a_table_that_does_not_fit_the_model_is_refused(command, table, message, trained, here):
    result = sertk(command, "ark:-", trained / "model", "ark:out", input=table, fails=True)
    assert message in result.stderr
    assert not (here / "out").exists()


def test_a_recogniser_gives_a_table_of_features_the_words_of_their_sound(trained, here):
    """Its weights are random, so its words are many and differ from clip to clip."""
    import torch

    from sertk.asr import recogniser
    from sertk.asr.tokens import TOKENS_FILE, Tokens
    from sertk.asr.train_tokens import learn_tokens
    from sertk.nn.weights import write_weights

    torch.manual_seed(0)
    shape = AsrSettings(blocks=2, maps=4, gru_width=8)
    learn_tokens(["a b c d e f"], "words", TokenSettings("word"), here / TOKENS_FILE)
    network = recogniser.CnnBiGru(shape, 60, len(Tokens(here / TOKENS_FILE)))
    network.output.bias.data.zero_()  # or an untrained one says nothing
    write_weights(here / recogniser.NETWORK_FILE, network.state_dict())
    recogniser.write_shape(here, MfccSettings(), shape)
    clips = read_utterances(trained / "prepared")
    recogniser = recogniser.load(here, DecodingSettings())
    texts = recogniser.transcribe([read_audio(clip.path).clip() for clip in clips])
    assert len(set(texts)) > 1
    printed = sertk("transcribe-feats", f"scp:{trained}/mfcc/feats.scp", here, "ark,t:-").stdout
    assert printed.splitlines() == [f"{clip.id} {words}" for clip, words in zip(clips, texts)]


def test_ctm_tiles_each_utterance(trained, here):
    ctm = sertk("units-to-ctm", trained / "decode").stdout
    ends, units = {}, {}
    for name, channel, start, length, unit in map(str.split, ctm.splitlines()):
        assert (channel, float(start)) == ("1", pytest.approx(ends.get(name, 0)))
        ends[name] = float(start) + float(length)
        units[name] = f"{units.get(name, name)} {unit}"
    frames = read(f"scp:{trained}/mfcc/feats.scp")
    assert ends == pytest.approx({name: len(matrix) * 0.02 for name, matrix in frames.items()})
    assert list(units.values()) == (trained / "decode/units.txt").read_text().splitlines()
    sertk("decode-units", "--durations", "ark:d", trained / "shard", trained / "model", "ark:u")
    assert sertk("units-to-ctm", "ark:u", "ark:d").stdout == ctm


@pytest.mark.parametrize("count", [3, 40])
def test_shards_merge_into_one_jobs_result_in_any_order(count, trained, here):
    sources = trained / "mfcc", trained / "units"
    sertk("repeat", f"PART=1:{count}", "decode-units", f"--shard=PART/{count}", *sources, "PART")
    sertk("merge-units", *range(count, 0, -1), "merged")
    for name in "units.txt", "durations.txt", "lineage.json":
        assert (here / "merged" / name).read_bytes() == (trained / "decode" / name).read_bytes()
    assert f"each of the {count} shards" in sertk("merge-units", 1, 2, "x", fails=True).stderr


def test_training_in_small_chunks_agrees_and_ignores_the_threads(trained, here, monkeypatch):
    monkeypatch.setattr(sequences, "FRAMES_PER_CHUNK", 100)
    settings = "--config", trained / "settings.yaml", trained / "mfcc"
    for threads in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        sertk("init-units", *settings, trained / "folds/1.tsv", f"{threads}/init")
        sertk("train-units", *settings, f"{threads}/init", f"{threads}/units")
    name = "units/units.safetensors"
    assert (here / "1" / name).read_bytes() == (here / "3" / name).read_bytes()
    ours, whole = (StoredTensors(path / name) for path in (here / "1", trained))
    np.testing.assert_allclose(ours["means"], whole["means"], atol=0.05)


def test_repeat_takes_its_share_and_stops_at_a_failure(here):
    write = "merge-config", "--set", "seed=N", "--output"
    sertk("repeat", "--share", "2/3", "N=1:6", *write, "aN", "--then", *write, "bN")
    assert sorted(path.name for path in here.iterdir()) == ["a2", "a5", "b2", "b5"]
    assert "seed: 5" in (here / "b5").read_text()
    failed = sertk("repeat", "units-to-ctm", "gone", "--then", "merge-config", fails=True)
    assert (failed.stdout, failed.stderr[:24]) == ("", "sertk units-to-ctm: gone")
    assert "'merge-units'?" in sertk("repeat", "merge-unit", fails=True).stderr


def test_steps_that_are_up_to_date_load_no_numpy(trained):
    steps = (
        "prepare-corpus folder corpus prepared --then dump-feats prepared/shards/1.json shard"
        " --then merge-feats shard mfcc --then train-units --config settings.yaml mfcc init units"
        " --then decode-units mfcc units decode --then train-lsa decode folds/1.tsv lsa"
        " --then assemble-asm units lsa dnn model"
    )
    command = sys.executable, "-X", "importtime", "-m", "sertk", "repeat", *steps.split()
    log = run(*command, cwd=trained, env={"PYTHONPATH": str(ROOT)}).stderr
    assert (log.count("is up to date"), "numpy" in log) == (7, False)
