"""A user's own tables and folders, as they really come."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sertk.core.errors import UserError
from sertk.core.settings import CorpusSettings
from sertk.corpora.folds import Fold, Member, read_fold
from sertk.corpora.readers import folder
from tests.support import read_json, sertk, write_clips


def read(directory, *rows, header="file_name;speaker;label;start;end;fold"):
    (directory / "metadata.csv").write_text("\r\n".join([header, *rows]), "utf-8-sig")
    return list(folder.read(directory, CorpusSettings()))


@given(st.integers(0, 4 * 3600 * 1000), st.sampled_from(".,"), st.booleans())
def test_a_time_reads_alike_in_every_spelling(tmp_path_factory, milliseconds, mark, as_clock):
    seconds, rest = divmod(milliseconds, 1000)
    clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    row = f"a.wav;007;NA;{clock if as_clock else seconds}{mark}{rest:03};;1{mark}0"
    (clip,) = read(tmp_path_factory.mktemp("times"), row)
    assert clip.start == pytest.approx(milliseconds / 1000)
    assert (clip.speaker, clip.label, clip.fold) == ("007", "NA", "1")


def test_a_comma_beside_points_may_set_off_thousands_and_is_not_guessed(tmp_path):
    with pytest.raises(UserError, match=r"csv:3: '1,200' is ambiguous"):
        read(tmp_path, "a.wav;x;sad;0.5;2", "a.wav;x;sad;1,200;1300")


def test_a_file_is_found_as_windows_and_macos_would_find_it(tmp_path):
    stored = unicodedata.normalize("NFD", "Calls/José.WAV")
    write_clips(tmp_path, [stored, "Calls/._José.WAV"])
    (clip,) = read(tmp_path, ".\\calls\\josé.wav;x;sad")
    assert clip.path.samefile(tmp_path / stored)


def test_a_folder_too_high_is_searched_and_one_too_deep_is_pointed_out(tmp_path):
    write_clips(tmp_path, ["export/calls/a.wav"])
    read(tmp_path / "export", "calls/a.wav;x;sad")
    (clip,) = folder.read(tmp_path, CorpusSettings())
    assert clip.path == tmp_path / "export/calls/a.wav"
    with pytest.raises(UserError, match="name the folder above"):
        list(folder.read(tmp_path / "export/calls", CorpusSettings()))


@pytest.mark.parametrize("spelling", ["JOSÉ  Li", "Jose\u0301 Li", "Ｊｏｓé\xa0Li"])
def test_a_speaker_cannot_cross_a_fold_under_another_spelling(spelling):
    members = [
        Member("a", "José Li", "sad", "train", "1"),
        Member("b", spelling, "sad", "test", "2"),
    ]
    with pytest.raises(UserError, match="speaker 'José Li' is in train"):
        Fold(members, "fold")


def test_two_speakers_with_unequal_classes_train_and_are_scored(tmp_path):
    rows = []
    for label, count in {"angry": 12, "sad": 4, "happy": 1}.items():
        names = [f"{label}{take}.wav" for take in range(count)]
        write_clips(tmp_path / "in", names, label)
        rows += [f"{name};{n % 2};{label};so {label}" for n, name in enumerate(names)]
    read(tmp_path / "in", *rows, header="file_name;speaker;label;text")
    corpus, folds, table = tmp_path / "corpus", tmp_path / "folds", tmp_path / "predictions.tsv"
    sertk("prepare-corpus", "folder", tmp_path / "in", corpus)
    sertk("make-folds", corpus, folds)
    for fold in "12":
        assert len(read_fold(folds / f"{fold}.tsv").speakers) == 1
        sertk("train-system", "words", corpus, folds / f"{fold}.tsv", tmp_path / fold)
    sertk("merge-predictions", folds, *(tmp_path / fold / table.name for fold in "12"), table)
    sertk("score-predictions", folds, table, tmp_path / "metrics.json")
    metrics = read_json(tmp_path / "metrics.json")
    assert (metrics["n"], metrics["recall"]) == (17, {"angry": 100, "happy": 0, "sad": 100})
    assert metrics["caveats"] == ["fold 1 has no 'happy' to train on"]


def test_a_split_with_nothing_to_train_on_is_refused(tmp_path):
    write_clips(tmp_path, ["a.wav", "b.wav"])
    read(tmp_path, "a.wav;x;sad;dev", "b.wav;y;angry;test", header="file_name;speaker;label;split")
    sertk("prepare-corpus", "folder", tmp_path, tmp_path / "corpus")
    refusal = sertk("make-folds", tmp_path / "corpus", tmp_path / "folds", fails=True)
    assert "no row is left to train on" in refusal.stderr


def test_a_stray_row_under_a_table_of_texts_becomes_no_label(tmp_path):
    (tmp_path / "train.tsv").write_text("label\ttext\n1\tgood\n0\tbad\n1\tfine\n0\tpoor\n")
    (tmp_path / "test.tsv").write_text("label\ttext\n1\tnice\nTotal\t\n")
    refusal = sertk("prepare-text", "table", tmp_path / "out", "--corpus-dir", tmp_path, fails=True)
    assert "test.tsv:3: has no text, nor has any row labelled 'Total'" in refusal.stderr
