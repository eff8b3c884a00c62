"""A row for each listener, ratings, and corpora that are pooled."""

import shutil

import numpy as np
import pytest

from sertk.core.errors import UserError
from sertk.core.settings import CorpusSettings
from sertk.data import synthesis
from sertk.data.folds import read_fold
from sertk.data.manifests import read_utterances
from sertk.data.readers import folder
from sertk.speakers import shared_voices
from tests.support import read_json, read_tsv, sertk, utter, write_clips, write_iemocap

BY_NAME = "--set", "corpus.match_voices=false"


def read(directory, *rows, header="file_name;speaker;Annotator;label;Arousal", **settings):
    (directory / "metadata.csv").write_text("\r\n".join([header, *rows]), "utf-8-sig")
    return list(folder.read(directory, CorpusSettings(**settings)))


def test_a_clips_rows_are_one_utterance_in_any_order_and_spelling(tmp_path):
    first, tied = read(
        tmp_path,
        "a.wav;x;p;Sad;1,5",
        "b.wav;x;p;sad;−1",
        "./a.wav;X;q;sad ;NA",
        "a.wav;x;r;angry;3",
        "a.wav;x;R;angry;3.0",
        "a.wav;x;s;;",
        "b.wav;x;q;angry;2",
    )
    assert (first.label, first.votes) == ("Sad", {"Sad": 2, "angry": 1})
    assert first.ratings == {"arousal": 2.25}
    assert (tied.label, tied.ratings) == ("", {"arousal": 0.5})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.wav;y;q;sad;1", "csv:3: its speaker is not that in"),
        ("a.wav;x;p;angry;1", "csv:3: 'p' has already said otherwise"),
        ("a.wav;x;;sad;1", "csv:3: its 'annotator' is empty"),
        ("a.wav;x;q;sad;high", "csv:3: its arousal, 'high', is not a rating"),
        ("a.wav;x;q;sad;inf", "csv:3: its arousal, 'inf', is not a rating"),
        ("b.wav;x;q;sad;", "csv:3: no annotator gives this clip's 'arousal'"),
    ],
)
def test_a_bad_row_is_named(row, cause, tmp_path):
    (error,) = (f for f in read(tmp_path, "a.wav;x;p;sad;1", row) if isinstance(f, UserError))
    assert cause in str(error)


def test_a_column_of_another_meaning_can_be_passed_over(tmp_path):
    (utterance,) = read(tmp_path, "a.wav;x;;sad;high", ratings=False)
    assert (utterance.label, utterance.votes, utterance.ratings) == ("sad", {}, {})


def test_votes_are_counted_after_labels_are_mapped(tmp_path):
    write_clips(tmp_path / "in", ["a.wav"])
    votes = "calm", "Neutral", "neutral", "sad", "sad", "SAD", "CALM"
    read(tmp_path / "in", *(f"a.wav;x;{n};{vote};1" for n, vote in enumerate(votes)))
    command = "prepare-corpus", "folder", tmp_path / "in", tmp_path / "out", "--set"
    sertk(*command, "corpus.label_map={calm: neutral}")
    (utterance,) = read_utterances(tmp_path / "out")
    assert (utterance.label, utterance.votes) == ("neutral", {"neutral": 4, "sad": 3})
    refusal = sertk(*command, "corpus.label_map={clam: neutral}", fails=True).stderr
    assert "corpus.label_map: no clip is 'clam'" in refusal


def test_iemocap_offers_its_listeners_and_trains_on_them_only_if_asked(tmp_path):
    write_iemocap(tmp_path / "in")
    for path in (tmp_path / "in").glob("*/dialog/EmoEvaluation/S*.txt"):
        lines = "\nC-E1:\tExcited; Frustration;\t(sad)\nC-F1:\tFear;\t()\nC-E2"
        text = path.read_text().replace("\nC-E2", lines).replace("[2.5000, 2.5", "[1.5000, 4.5")
        path.write_text(text)
    variant = "--set", "corpus.variant=merged_exc"
    sertk("prepare-corpus", *variant, "iemocap", tmp_path / "in", tmp_path / "out")
    first = read_utterances(tmp_path / "out")[0]
    assert (first.label, first.votes) == ("angry", {"angry": 1, "happy": 1, "frustration": 1})
    assert first.ratings == {"valence": 1.5, "arousal": 4.5, "dominance": 2.5}
    sertk("make-folds", tmp_path / "out", tmp_path / "folds")
    assert list(read_tsv(tmp_path / "folds/1.tsv")[0])[-1] == "audio"


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """`ann` is in two corpora by name, and `bo` is `cy` by a sound."""
    base = tmp_path_factory.mktemp("three")
    people = {"a": ["ann", "bo", "di"], "b": ["Ann", "ed", "flo"], "c": ["cy", "gil", "hal"]}
    names = {"a": ["angry", "sad", "bored"], "b": ["ANGRY", "Sad"], "c": ["1", "2"]}
    seeds = iter(range(100))
    for corpus, speakers in people.items():
        rows = [f"{s}{label}.wav;{s};;{label};" for s in speakers for label in names[corpus]]
        for row in rows:
            clip = utter(seed=next(seeds), syllables=1)
            synthesis.write_wav(base / "in" / corpus / row.split(";")[0], clip)
        read(base / "in" / corpus, *rows)
        if corpus == "c":
            shutil.copy(base / "in/a/boangry.wav", base / "in/c/cy1.wav")
        sertk("prepare-corpus", "folder", base / "in" / corpus, base / corpus)
    return [base / corpus for corpus in people]


MAPPED = "--set", "corpus.label_map={c/1: angry, c/2: sad}"


def test_pooling_keeps_the_shared_labels_and_joins_shared_speakers(three, tmp_path):
    refusal = sertk("merge-corpora", *BY_NAME, *three, tmp_path / "out", fails=True).stderr
    assert "share fewer than two labels; set corpus.label_map" in refusal
    sertk("merge-corpora", *BY_NAME, *MAPPED, *three, tmp_path / "out")
    speakers = {u.id: u.speaker for u in read_utterances(tmp_path / "out")}
    assert (speakers["b-AnnSad"], speakers["c-cy2"], speakers["c-gil2"]) == (
        "a-ann",
        "a-bo",
        "c-gil",
    )
    excluded = {row["item"]: row["reason"] for row in read_tsv(tmp_path / "out/excluded.tsv")}
    assert excluded["c-cy1"] == "the same sound is in a"
    assert excluded["a-dibored"] == "not a label of every corpus"
    assert len(speakers) == 17
    evidence = [row["evidence"] for row in read_tsv(tmp_path / "out/shared_speakers.tsv")]
    assert evidence == ["the same name", "the same sound"]


def test_a_corpus_that_is_left_out_takes_its_speakers_with_it(three, tmp_path):
    sertk("merge-corpora", *BY_NAME, *MAPPED, *three, tmp_path / "out")
    sertk("make-folds", "--set", "folds.by_corpus=yes", tmp_path / "out", tmp_path / "folds")
    assert read_json(tmp_path / "folds/protocol.json")["folds"] == ["a", "b", "c"]
    fold, alone = (read_fold(tmp_path / f"folds/{name}.tsv") for name in ("1", "only1"))
    assert fold.speakers == ["b-ed", "b-flo", "c-gil", "c-hal"]
    assert len(fold.part("test")) == 6
    assert alone.speakers == ["a-ann", "a-bo", "a-di"]
    assert sorted({row.speaker for row in alone.part("test")}) == fold.speakers


def test_voices_match_alone_and_more_readily_under_one_name(monkeypatch):
    def at(similarity, axis):
        return similarity * np.eye(8)[axis] + np.sqrt(1 - similarity**2) * np.eye(8)[axis + 4]

    voices = {("a", name): np.eye(8)[axis] for axis, name in enumerate("wxyz")}
    voices |= {("b", "p"): at(0.99, 0), ("b", "q"): at(0.9, 1)}
    voices |= {("b", "Y"): at(0.9, 2), ("b", "z"): at(0.6, 3)}
    monkeypatch.setattr(shared_voices, "speaker_encoder", lambda: None)
    monkeypatch.setattr(shared_voices, "mean_voices", lambda _: voices)
    links = {(first[1], second[1]) for first, second, _ in shared_voices.match_voices([])}
    assert links == {("w", "p"), ("y", "Y")}
