import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sertk.core.config import load_settings
from sertk.core.errors import UserError
from sertk.core.settings import FoldSettings
from sertk.data.corpus import Utterance
from sertk.data.fold_plans import plan_folds
from sertk.data.folds import read_fold, read_protocol
from tests.support import ROOT, config, sertk, write_clips


def planned(speakers, settings):
    """Each fold's speakers by part."""
    utterances = [Utterance(speaker, Path(), speaker) for speaker in speakers]
    return [
        {
            part: {s for s, p in zip(speakers, parts) if p == part}
            for part in ("train", "valid", "test")
        }
        for parts in plan_folds(utterances, settings, "corpus")[1].values()
    ]


def recipe_settings(name):
    return load_settings([ROOT / f"egs/iemocap_asm/conf/{name}.yaml"]).folds


def test_the_default_is_the_place_in_the_sorted_list_modulo_five():
    folds = planned(["16", "03", "08", "09", "10", "11", "12", "13", "14", "15"], FoldSettings())
    expected = ["03 12", "08 13", "09 14", "10 15", "11 16"]
    assert [" ".join(sorted(fold["test"])) for fold in folds] == expected


def test_ravdess_has_emoboxs_folds():
    folds = planned([f"{actor:02}" for actor in range(1, 25)], recipe_settings("ravdess"))
    assert len(folds) == 6
    assert (folds[0]["test"], folds[5]["test"]) == (
        {"01", "11", "20", "21"},
        {"06", "13", "17", "22"},
    )


def test_iemocap_tests_each_actor_while_the_partner_validates():
    folds = planned(
        [f"Ses0{n}{sex}" for n in range(1, 6) for sex in "FM"], recipe_settings("iemocap")
    )
    assert len(folds) == 10
    assert (folds[2]["test"], folds[2]["valid"]) == ({"Ses02F"}, {"Ses02M"})
    assert (folds[3]["test"], folds[3]["valid"]) == ({"Ses02M"}, {"Ses02F"})


@given(st.sets(st.text("abc", min_size=1), min_size=2, max_size=30), st.integers(2, 12))
def test_every_speaker_is_tested_once_and_someone_always_trains(speakers, count):
    folds = planned(sorted(speakers), FoldSettings(count=count))
    assert Counter(s for fold in folds for s in fold["test"]) == Counter(speakers)
    assert all(fold["train"] for fold in folds)


@pytest.mark.parametrize(
    ("speakers", "settings", "message"),
    [
        ("a", {}, "one speaker"),
        ("abc", {"groups": (("a",), ("b",))}, "no group holds the speakers c"),
        ("ab", {"groups": (("a",), ("a", "b"))}, "'a' is in two groups"),
    ],
)
def test_impossible_folds_are_explained(speakers, settings, message):
    with pytest.raises(UserError, match=message):
        planned(speakers, FoldSettings(**settings))


@pytest.fixture
def make(tmp_path):
    """Five speakers with two clips each, to which a test adds columns or rows."""
    names = [f"{speaker}{label}" for speaker in "abcde" for label in "xy"]
    write_clips(tmp_path / "in", [f"{name}.wav" for name in names])

    def made(column="note", cell=lambda name: "", more=(), fails=False, **settings):
        rows = [f"{name}.wav,{name[0]},{name[1]},{cell(name)}" for name in names]
        lines = [f"file_name,speaker,label,{column}", *rows, *more]
        (tmp_path / "in/metadata.csv").write_text("\n".join(lines))
        sertk("prepare-corpus", "folder", tmp_path / "in", tmp_path / "corpus")
        options = "--config", config(tmp_path, folds=settings)
        result = sertk("make-folds", *options, tmp_path / "corpus", tmp_path / "folds", fails=fails)
        return result.stderr if fails else read_fold(tmp_path / "folds/1.tsv")

    return made


def parts(fold):
    return {row.speaker: row.part for row in fold.rows}


def test_validation_speakers_train_stop_or_are_scored(make):
    rest = dict.fromkeys("cde", "train")
    assert parts(make()) == {"a": "test", "b": "train", **rest}
    assert parts(make(refit=False)) == {"a": "test", "b": "valid", **rest}
    assert parts(make(tune=True)) == {"b": "test", **rest}


def test_a_corpus_may_bring_its_own_folds_or_split(make, tmp_path):
    make("fold", lambda name: "west" if name[0] in "ab" else "East")
    assert read_protocol(tmp_path / "folds").folds == ["East", "west"]
    fold = make("split", lambda name: {"a": "Dev", "b": "test"}.get(name[0], "train"))
    assert parts(fold) == {"a": "valid", "b": "test", **dict.fromkeys("cde", "train")}


@pytest.mark.parametrize(("column", "sides"), [("fold", "12"), ("split", ("train", "test"))])
def test_a_speaker_on_both_sides_is_refused_and_named(column, sides, make):
    assert "speaker 'c' is in" in make(column, lambda name: sides[name >= "cy"], fails=True)


def test_the_same_audio_on_both_sides_is_refused_and_named(make, tmp_path):
    shutil.copy(tmp_path / "in/ax.wav", tmp_path / "in/copy.wav")
    message = make(more=["copy.wav,b,x,"], fails=True)
    assert "the same audio is in test (ax) and in train (copy)" in message
    assert "the same audio" in make("start", more=["ax.wav,b,x,0.01"], fails=True)


def test_a_hand_written_fold_is_checked_too(tmp_path):
    (tmp_path / "f.tsv").write_text("id,speaker,label,part\n1,Ann,x,train\n2,ann,y,test\n")
    with pytest.raises(UserError, match="speaker 'Ann' is in train"):
        read_fold(tmp_path / "f.tsv")


def test_shuffling_keeps_the_labels_counts_and_says_so(make, tmp_path):
    labels = [row.label for row in make(shuffle_labels=True).rows]
    assert sorted(labels) == list("xxxxxyyyyy")
    assert labels != list("xy" * 5)
    assert "shuffled" in read_protocol(tmp_path / "folds").caveats[0]
