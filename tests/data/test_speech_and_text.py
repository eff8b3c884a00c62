import pkgutil
from collections import Counter

import pytest

from sertk.data import readers, text_readers
from sertk.data.cascade_sample import WORTH_A_CAVEAT, share_in_both_classes
from sertk.data.corpus_table import SPEECH_CORPORA, TEXT_CORPORA
from sertk.data.manifests import read_utterances
from sertk.data.prepare_text import read_texts
from sertk.data.speech_splits import read_split, read_transcribed
from sertk.text.sound_alikes import SoundAlikes
from tests.support import config, read_json, read_tsv, sertk, write_clips

PARTS = "train", "valid", "test"


def split(name, directory, tmp_path):
    sertk("prepare-corpus", name, directory, tmp_path / "speech")
    sertk("split-speech", tmp_path / "speech", tmp_path / "splits")
    return {part: read_transcribed(tmp_path / "splits", part) for part in PARTS}


def test_aishell_lists_the_untranscribed_and_reports_shared_speakers(tmp_path):
    takes = ("train", 1), ("train", 2), ("dev", 3), ("test", 4)
    root = tmp_path / "in/data_aishell"
    write_clips(root / "wav", [f"{part}/S0002/BAC009S0002W000{n}.wav" for part, n in takes])
    (root / "transcript").mkdir()
    lines = "".join(f"BAC009S0002W000{n} 一 个 ａ \n" for n in (1, 3, 4))
    (root / "transcript/aishell_transcript_v0.8.txt").write_text(lines, "utf-8")
    parts = split("aishell", tmp_path / "in", tmp_path)
    assert list(parts.values()) == [{f"BAC009S0002W000{n}": "一个a"} for n in (1, 3, 4)]
    assert read_tsv(tmp_path / "splits/excluded.tsv") == [
        {"item": "BAC009S0002W0002", "reason": "no transcript"}
    ]
    assert "1 test speakers also train: S0002" in read_split(tmp_path / "splits").caveats


@pytest.mark.parametrize(
    ("name", "folder", "sizes", "unit"),
    [
        ("fsdd", "fsdd", [2565, 135, 300], "word"),
        ("aishell", "aishell_sample", [600, 50, 100], "character"),
    ],
)
def test_real_speech_keeps_its_official_split(name, folder, sizes, unit, corpora, tmp_path):
    assert list(map(len, split(name, corpora / folder, tmp_path).values())) == sizes
    assert read_split(tmp_path / "splits").unit == unit


def test_a_folder_with_no_split_tests_on_unheard_speakers(tmp_path):
    write_clips(tmp_path / "in", [f"{speaker}.wav" for speaker in "abc"])
    rows = "".join(f"{speaker}.wav,{speaker},hello\n" for speaker in "abc")
    (tmp_path / "in/metadata.csv").write_text("file_name,speaker,text\n" + rows)
    assert [list(items) for items in split("folder", tmp_path / "in", tmp_path).values()] == [
        ["a", "b"],
        [],
        ["c"],
    ]


def test_an4_keeps_its_split_and_validates_on_unheard_speakers(tmp_path):
    keys = [f"an{take}-s{speaker:02}-b" for speaker in range(11) for take in (1, 2)]
    write_clips(tmp_path / "in/wav", [f"{key}.wav" for key in keys])
    (tmp_path / "in/etc").mkdir()
    training = "".join(f"<s> GO ON </s> ({key})\n" for key in keys[:-2])
    (tmp_path / "in/etc/an4_train.transcription").write_text(training)
    (tmp_path / "in/etc/an4_test.transcription").write_text(f"B A ({keys[-1].upper()})\r\n\r\n")
    train, valid, test = split("an4", tmp_path / "in", tmp_path).values()
    assert test == {keys[-1]: "b a"}
    assert (len(train), list(valid.values())) == (16, ["go on"] * 4)
    assert not {key[4:] for key in train} & {key[4:] for key in valid}


def test_casia_in_its_several_layouts(tmp_path):
    names = (
        "6/Ann/Fear/201.wav",
        "高兴/bo/201.wav",
        "flat/202-normal-cy.wav",
        "ann/fear/201.WAV",
        "x.wav",
    )
    write_clips(tmp_path / "in", names)
    sertk("prepare-corpus", "casia", tmp_path / "in", tmp_path / "out")
    found = [(u.id, u.speaker) for u in read_utterances(tmp_path / "out")]
    assert found == [("ann-fearful-201", "ann"), ("bo-happy-201", "bo"), ("cy-neutral-202", "cy")]


def test_casias_words_come_from_beside_a_clip_or_from_the_nearest_list(tmp_path):
    root = tmp_path / "in"
    names = [f"ann/{emotion}/{n}.wav" for emotion in ("sad", "happy") for n in (201, 301, 302)]
    write_clips(root, names)
    (root / "Text.txt").write_bytes("句子\r\n\r\n201、我们走吧\r\n301\t都一样\r\n".encode("gbk"))
    (root / "ann/sad/text").write_bytes("301 真难过".encode("gbk"))
    (root / "ann/happy/302.lab").write_bytes("太好了\n".encode("gbk"))
    paths = "casia", root, tmp_path / "out"
    assert "--encoding" in sertk("prepare-corpus", *paths, fails=True).stderr
    sertk("prepare-corpus", "--set", "corpus.encoding=gbk", *paths)
    texts = [u.text for u in read_utterances(tmp_path / "out")]
    assert texts == ["我们走吧", "都一样", "太好了", "我们走吧", "真难过", ""]


def prepare_text(name, directory, tmp_path):
    sertk("prepare-text", "--corpus-dir", directory, name, tmp_path / "text")
    parts = {part: zip(*read_texts(tmp_path / "text", part)) for part in PARTS}
    return {part: [(row.label, text) for row, text in items] for part, items in parts.items()}


def test_nlpcc_is_read_though_it_is_not_xml(tmp_path):
    for polarity in "positive", "negative":
        blocks = (
            f'<review id="{n}">\r\n\r\n{polarity} a<b &\r{n}\r\n</review>\r\n' for n in range(2)
        )
        (tmp_path / f"sample.{polarity}.txt").write_bytes(("\ufeff" + "".join(blocks)).encode())
    (tmp_path / "test.label.cn.txt").write_text(
        '<review id="0"  label="1">\n不錯\n</review>', "utf-8"
    )
    parts = prepare_text("nlpcc", tmp_path, tmp_path)
    assert parts["test"] == [("positive", "不错")]
    assert ("negative", "negative a<b & 1") in parts["train"] + parts["valid"]


def test_real_nlpcc_keeps_every_test_review(corpora, tmp_path):
    parts = prepare_text("nlpcc", corpora / "nlpcc2014", tmp_path)
    assert Counter(label for label, _ in parts["test"]) == {"positive": 1250, "negative": 1250}
    assert not {text for _, text in parts["test"]} & {text for _, text in parts["train"]}


def test_a_label_of_several_lines_is_refused(tmp_path):
    (tmp_path / "train.csv").write_text('text,label\ngood,1\nbad,"0\nawful,0"\n')
    (tmp_path / "test.csv").write_text("text,label\nfine,1\n")
    result = sertk("prepare-text", "--corpus-dir", tmp_path, "table", tmp_path / "out", fails=True)
    assert "train.csv:3: its label, '0\\nawful,0', holds a line break" in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("package", "table"), [(readers, SPEECH_CORPORA), (text_readers, TEXT_CORPORA)]
)
def test_every_reader_has_a_row(package, table):
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    assert sorted(table.values()) == [module.name for module in modules]


def test_a_table_keeps_quotes_and_drops_training_copies_of_test_texts(tmp_path):
    (tmp_path / "Train.tsv").write_text(
        'Label\ttext_a\n1\t"good" one\n0\t"bad\n0\tawful"\n0\tseen\n1\t\n'
    )
    (tmp_path / "dev.csv").write_text('text,label\n"so, so",0\n')
    (tmp_path / "test.tsv").write_text("label\ttext\n0\tSeen\n1\t\n")
    assert prepare_text("table", tmp_path, tmp_path) == {
        "train": [("positive", '"good" one'), ("negative", '"bad'), ("negative", 'awful"')],
        "valid": [("negative", "so, so")],
        "test": [("negative", "seen"), ("positive", "")],
    }
    assert [row["reason"] for row in read_tsv(tmp_path / "text/excluded.tsv")] == [
        "also in test",
        "empty",
    ]


SENTENCES = ["明天早上我们坐火车去北京", "他把钥匙放在厨房的桌子上", "会议改到下个星期三举行"]


def test_fixed_sentences_are_noticed_through_recognition_errors():
    errors = SoundAlikes(SENTENCES)
    hypotheses = [errors.corrupt(SENTENCES[n % 3], 0.1, str(n)) for n in range(24)]
    assert share_in_both_classes(hypotheses, ["x", "y"] * 12, exactly=False) > WORTH_A_CAVEAT
    assert share_in_both_classes(hypotheses, ["x", "y", "y"] * 8, exactly=False) == 0


def test_the_cascades_sample_is_balanced_and_its_words_are_checked(tmp_path):
    emotions = "happy", "angry", "sad", "neutral"
    write_clips(
        tmp_path / "in", [f"ann/{emotion}/{n}.wav" for emotion in emotions for n in range(3)]
    )
    sertk("prepare-corpus", "casia", tmp_path / "in", tmp_path / "eval")
    settings = config(tmp_path, cascade={"negative": ["Sad"]})
    sertk("sample-clips", "--config", settings, tmp_path / "eval", tmp_path / "sample")
    rows = read_tsv(tmp_path / "sample/1.tsv")
    assert Counter(row["label"] for row in rows) == {"positive": 3, "negative": 3}
    lines = [f"{row['id']} {SENTENCES[int(row['id'][-1])]}\n" for row in rows]
    paths = tmp_path / "sample", tmp_path / "words", tmp_path / "out"
    paths[1].write_text("".join(lines[1:]), "utf-8")
    assert "no line for 1 of the clips" in sertk("attach-words", *paths, fails=True).stderr
    paths[1].write_text("".join(lines), "utf-8")
    sertk("attach-words", *paths)
    assert (
        "100% of the clips have the same words"
        in read_json(tmp_path / "out/protocol.json")["caveats"][0]
    )
