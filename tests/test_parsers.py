"""Seeded properties of the parsers of segments, language models, corpora and archives."""

import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sertk.asr.arpa import copy_arpa
from sertk.audio.segments import read_segments
from sertk.core.errors import UserError
from sertk.core.settings import CorpusSettings
from sertk.data.readers import iemocap
from sertk.data.text_readers import nlpcc
from sertk.data.unpacking import unpack
from sertk.scoring.predictions import Prediction, read_predictions, write_predictions

ENDS = st.sampled_from(["\n", "\r\n", "\r", "\n\n"])
GAPS = st.sampled_from([" ", "\t", "  "])
NAMES = st.text("ab7情'$=", min_size=1, max_size=4)
SPANS = st.lists(st.tuples(st.integers(0, 10**6), st.integers(1, 10**5)), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(text, name="file"):
        path = tmp_path_factory.mktemp("parsed") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode("utf-8-sig"))
        return path

    return save


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=25).map("".join)


def read_or_named(read, path):
    """What `read` gives, or None if it refuses the file by name. Anything else is a failure."""
    try:
        return read(path)
    except UserError as error:
        if str(path) not in str(error):
            raise
    return None


@given(NAMES, SPANS, GAPS, ENDS)
def test_kaldi_segments_and_rttm_give_the_same_times(saved, recording, spans, gap, end):
    kaldi = [("u", recording, start / 100, (start + length) / 100) for start, length in spans]
    rttm = [("SPEAKER", recording, 1, a / 100, b / 100, "<NA>", "<NA>", "x") for a, b in spans]
    for rows in kaldi, rttm:
        path = saved(end.join(gap.join(map(str, row)) for row in rows))
        times = [time for segment in read_segments(path)[recording] for time in segment[:2]]
        assert times == pytest.approx([time for row in kaldi for time in row[2:]])


@given(soup("SPEAKER ", "r ", "u ", "1 ", "0.5 ", "-1 ", "nan ", "inf ", "1e999 ", "<NA> ", "\n"))
def test_any_text_gives_sound_segments_or_a_named_fault(saved, text):
    found = read_or_named(read_segments, saved(text)) or {}
    assert all(0 <= s.start < s.end for segments in found.values() for s in segments)


@given(st.lists(NAMES, min_size=1, max_size=4), GAPS, ENDS, st.data())
def test_an_arpa_file_is_read_whole_or_not_at_all(saved, words, gap, end, data):
    def check_arpa(path):
        return list(copy_arpa(path, path.with_name("copy")))

    words = list(dict.fromkeys(["<s>", "</s>", *words]))
    lines = ["\\data\\", f"ngram 1={len(words)}", "\\1-grams:", *(f"-1{gap}{w}" for w in words)]
    text = end.join([*lines, "\\end\\"]).encode()
    assert check_arpa(saved(text)) == words
    assert (
        read_or_named(check_arpa, saved(text[: data.draw(st.integers(0, len(text) - 1))])) is None
    )


@given(st.lists(st.tuples(st.sampled_from("01"), st.text('好a<>&"/ \n')), min_size=1), ENDS)
def test_nlpcc_reviews_come_back_whatever_they_hold(saved, reviews, end):
    blocks = [f'<review id="1"  label="{label}">{text}</review>' for label, text in reviews]
    folder = saved(end.join(blocks), "test.label.cn.txt").parent
    for polarity in "positive", "negative":
        (folder / f"sample.{polarity}.txt").write_text('<review id="0">x</review>')
    tests = [text for text in nlpcc.read(folder, "utf-8") if text.part == "test"]
    assert [(text.label, text.text) for text in tests] == reviews


@given(st.lists(st.sampled_from([*iemocap.FOUR, "xxx", "fru"]), min_size=1, max_size=5), GAPS, ENDS)
def test_each_iemocap_turn_keeps_its_own_label(saved, labels, gap, end):
    turns = {f"Ses01F_impro01_M{number:03}": label for number, label in enumerate(labels)}
    lines = [gap.join(["[0.1 - 2.0]", *turn, "[1, 2, 3]\nC-E1:\tAnger;"]) for turn in turns.items()]
    root = saved(
        "\n".join(lines).replace("\n", end), "EmoEvaluation/Ses01F_impro01.txt"
    ).parent.parent
    for name in turns:
        (root / f"{name}.wav").touch()
    found = [getattr(item, "label", None) for item in iemocap.read(root, CorpusSettings())]
    assert found == [iemocap.FOUR.get(label) for label in labels]


@given(st.lists(NAMES, min_size=1, max_size=3, unique=True), NAMES, st.integers(0, 10**6))
def test_predictions_read_back(saved, labels, name, millionths):
    probs = dict.fromkeys(labels, millionths / 1e6)
    rows, path = [Prediction(name, "007", labels[0], labels[-1], probs)], saved("")
    write_predictions(path, labels, rows)
    assert read_predictions(path, labels) == rows


def archive_of(name, kind):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as zipped:
            zipped.writestr(zipfile.ZipInfo(name), b"x")
    else:
        with tarfile.open(fileobj=data, mode="w:gz") as tar:
            tar.addfile(tarfile.TarInfo(name))
    return data.getvalue()


@given(soup("a", ".", "..", "/", "\\", "C:").map("a{}a".format), st.sampled_from(["zip", "tar"]))
def test_no_entry_lands_outside_its_folder(saved, name, kind):
    archive = saved(archive_of(name, kind), "deep/" * 30 + "archive")
    out, top = archive.with_name("out"), archive.parents[30]
    read_or_named(lambda path: unpack(path, out, path), archive)
    written = {path for path in top.rglob("*") if path.is_file()} - {archive}
    assert all(out in path.parents for path in written)


@given(st.sampled_from(["zip", "tar"]), st.data())
def test_a_damaged_archive_gives_its_file_or_a_named_fault(saved, kind, data):
    content = bytearray(archive_of("a.wav", kind))
    content[data.draw(st.integers(10, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    archive = saved(bytes(content))
    out = archive.with_name("out")
    if read_or_named(lambda path: unpack(path, out, path) or True, archive):
        assert [path.name for path in out.iterdir()] == ["a.wav"]
