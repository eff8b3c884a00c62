import json
from collections import Counter

import lhotse
import numpy as np
import pytest

from sertk.audio.decode import read_audio
from sertk.data.manifests import read_utterances
from sertk.data.synthesis import write_wav
from tests.support import config, read_json, read_tsv, sertk, write_clips, write_iemocap


@pytest.fixture
def prepare(tmp_path):
    def prepared(name, directory=tmp_path / "in", fails=False, **settings):
        options = "--config", config(tmp_path, corpus=settings)
        result = sertk("prepare-corpus", *options, name, directory, tmp_path / "out", fails=fails)
        return result.stderr if fails else {u.id: u for u in read_utterances(tmp_path / "out")}

    return prepared


@pytest.fixture
def folder(tmp_path):
    def with_table(text, files=("a.wav", "b.wav")):
        write_clips(tmp_path / "in", files)
        (tmp_path / "in/metadata.csv").write_text(text, "utf-8")

    return with_table


def who_and_what(utterances):
    return {name: (u.speaker, u.label) for name, u in utterances.items()}


@pytest.mark.parametrize(
    ("variant", "count"), [("improvised", 40), ("merged_exc", 50), ("full", 100)]
)
def test_iemocap_variants(variant, count, prepare, tmp_path):
    turns = write_iemocap(tmp_path / "in/IEMOCAP_full_release")
    utterances = prepare("iemocap", variant=variant)
    spelled = {"ang": "angry", "hap": "happy", "exc": "happy", "neu": "neutral", "sad": "sad"}
    assert len(utterances) == count
    assert who_and_what(utterances) == {n: (turns[n][0], spelled[turns[n][1]]) for n in utterances}
    assert utterances["Ses01F_impro01_M000"].speaker == "Ses01M"
    assert utterances["Ses01F_impro01_M002"].text == "Turn 2."
    assert len(read_tsv(tmp_path / "out/excluded.tsv")) == len(turns) - count


def test_iemocap_names_a_missing_turn_and_a_wrong_variant(prepare, tmp_path):
    write_iemocap(tmp_path / "in")
    next(tmp_path.rglob("Ses02F_impro01_F003.wav")).unlink()
    assert "missing: no sentences/wav/*/Ses02F_impro01_F003.wav" in prepare("iemocap", fails=True)
    assert "did you mean 'merged_exc'" in prepare("iemocap", variant="merged", fails=True)


def test_emodb_initials_are_german(prepare, tmp_path):
    write_clips(tmp_path / "in", ["wav/03a01Aa.wav", "wav/16b10Wb.WAV", "wav/._03a01Aa.wav"])
    assert who_and_what(prepare("emodb")) == {
        "03a01Aa": ("03", "fearful"),
        "16b10Wb": ("16", "angry"),
    }
    assert (
        "2 clips, and the published one 535"
        in read_json(tmp_path / "out/corpus.json")["caveats"][0]
    )


def test_ravdess_keeps_one_copy_of_each_spoken_take(prepare, tmp_path):
    take, song = "Actor_12/03-01-06-01-02-01-12.wav", "Actor_12/03-02-06-01-02-01-12.wav"
    write_clips(tmp_path / "in", [take, f"again/{take}", song, "01-01-06-01-02-01-12.mp4"])
    assert who_and_what(prepare("ravdess")) == {"03-01-06-01-02-01-12": ("12", "fearful")}
    assert len(read_tsv(tmp_path / "out/excluded.tsv")) == 3


def test_cremad_takes_its_misnamed_and_its_silent_clip(prepare, tmp_path):
    write_clips(tmp_path / "in", ["AudioWAV/1040_ITH_SAD_X.wav", "AudioMP3/1040_ITH_SAD_XX.mp3"])
    write_wav(tmp_path / "in/AudioWAV/1076_MTI_SAD_XX.wav", np.zeros(8000))
    utterances = prepare("cremad")
    assert [u.path.name for u in utterances.values()] == [
        "1040_ITH_SAD_X.wav",
        "1076_MTI_SAD_XX.wav",
    ]


@pytest.mark.parametrize(
    ("name", "speakers", "labels"),
    [
        ("emodb", 10, {"angry": 127, "bored": 81, "disgusted": 46, "fearful": 69, "sad": 62}),
        ("ravdess", 24, {"neutral": 96, "calm": 192, "surprised": 192}),
    ],
)
def test_real_corpora_have_their_published_counts(
    name, speakers, labels, corpora, prepare, tmp_path
):
    utterances = prepare(name, corpora / name).values()
    assert len({u.speaker for u in utterances}) == speakers
    assert Counter(u.label for u in utterances).items() >= labels.items()
    assert read_json(tmp_path / "out/corpus.json")["caveats"] == []


def test_a_folder_keeps_first_spellings_and_makes_unique_keys(prepare, folder):
    folder(
        "file_name,speaker,label\nx\\a b.wav,Ann,Very Glad\nx/a_b.wav, ann ,very glad \n",
        files=["x/a b.wav", "x/a_b.wav"],
    )
    same = "Ann", "Very Glad"
    assert who_and_what(prepare("folder")) == {"x-a_b": same, "x-a_b~2": same}


def test_segments_and_channels_load_in_stock_lhotse(prepare, folder, tmp_path, speech):
    folder("file_name;speaker;text;start;end;channel\ns.wav;A;hi;0,25;0:00.5;1\na.wav;B;yo;;;\n")
    write_wav(tmp_path / "in/s.wav", np.column_stack([0 * speech, speech]))
    assert list(prepare("folder")) == ["a", "s-c1-00000250-00000500"]
    recordings, supervisions = (
        lhotse.load_manifest(tmp_path / f"out/{name}.jsonl")
        for name in ("recordings", "supervisions")
    )
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    cut = supervisions["s-c1-00000250-00000500"]
    theirs = recordings[cut.recording_id].load_audio(cut.channel, cut.start, cut.duration)
    np.testing.assert_array_equal(theirs[0], read_audio(tmp_path / "in/s.wav").clip(0.25, 0.5, 1))


def test_all_bad_recordings_and_rows_are_listed_at_once(prepare, folder, tmp_path):
    rows = [f"{name}.wav,s,sad," for name in ("a", "gone", "empty", "junk", "short")]
    folder("\n".join(["file_name,speaker,label,end", *rows, "b.wav,s,,", "b.wav,s,sad,soon"]))
    (tmp_path / "in/empty.wav").touch()
    (tmp_path / "in/junk.wav").write_text("junk" * 100)
    write_wav(tmp_path / "in/short.wav", np.ones(100))
    message = prepare("folder", fails=True)
    for cause in (
        *("gone.wav: missing", "empty.wav: empty", "junk.wav: corrupt", "short.wav: too short"),
        *("metadata.csv:7: its 'label' is empty", "metadata.csv:8: its end, 'soon'"),
    ):
        assert cause in message
    assert not (tmp_path / "out").exists()
    assert list(prepare("folder", skip_bad=True)) == ["a"]
    assert [row["reason"] for row in read_tsv(tmp_path / "out/excluded.tsv")].count("bad") == 6


def test_no_speaker_column_needs_a_knowing_choice(prepare, folder):
    folder("file_name,label\na.wav,sad\nb.wav,glad\n")
    assert "corpus.speaker_per_file" in prepare("folder", fails=True)
    assert [u.speaker for u in prepare("folder", speaker_per_file=True).values()] == ["a", "b"]


def test_labels_can_be_chosen(prepare, folder):
    folder("file_name,speaker,label\na.wav,s,sad\nb.wav,s,glad\n")
    assert list(prepare("folder", labels=["Glad"])) == ["b"]
    assert "did you mean 'glad'" in prepare("folder", labels=["gald"], fails=True)


def test_a_table_in_each_split_folder(prepare, tmp_path):
    for split in "train", "Test":
        write_clips(tmp_path / "in/deep" / split, ["a.wav"])
        (tmp_path / "in/deep" / split / "Metadata.CSV").write_text(
            "file_name,speaker,text\na.wav,s,x"
        )
    assert {n: u.split for n, u in prepare("folder").items()} == {
        "Test-a": "test",
        "train-a": "train",
    }


def test_a_wrong_name_or_place_is_explained(prepare, tmp_path):
    assert "did you mean 'emodb'" in prepare("emo_db", fails=True)
    assert "no such directory" in prepare("emodb", fails=True)
    assert "no recordings named like 03a01Fa.wav" in prepare("emodb", tmp_path, fails=True)


def test_cremad_takes_the_votes_on_the_voice_alone(prepare, tmp_path):
    write_clips(tmp_path / "in", ["AudioWAV/1040_ITH_SAD_X.wav", "AudioWAV/1001_DFA_ANG_XX.wav"])
    table = tmp_path / "in/tabulatedVotes.csv"
    header = '"","A","D","F","H","N","S","fileName"\n'
    rows = '"100001",0,0,1,0,6,3,"1040_ITH_SAD_XX"\n"200001",0,0,0,0,0,9,"1040_ITH_SAD_XX"\n'
    table.write_text(header + rows)
    utterances = prepare("cremad")
    assert utterances["1040_ITH_SAD_XX"].votes == {"fearful": 1, "neutral": 6, "sad": 3}
    assert utterances["1040_ITH_SAD_XX"].label == "sad"
    assert utterances["1001_DFA_ANG_XX"].votes == {}
    assert prepare("cremad", votes=True)["1040_ITH_SAD_XX"].label == "neutral"
    table.write_text(header + rows.replace("6", "six"))
    assert "tabulatedVotes.csv:2: A, D, F, H, N and S must count" in prepare("cremad", fails=True)


@pytest.mark.parametrize(
    ("corpus", "file", "name", "speaker", "label"),
    [
        ("banglaser", "03-01-03-02-01-02-34.wav", "03-01-03-02-01-02-34", "34", "angry"),
        ("banglaser", "03-01-05-01-01-02-07.wav", "03-01-05-01-01-02-07", "07", "neutral"),
        ("spanish", "12/Ira__3.WAV", "12-Ira__3", "12", "angry"),
        ("spanish", "0/Neutro.WAV", "0-Neutro", "0", "neutral"),
        ("coraa", "b1_segment2_neutral.wav", "b1_segment2_neutral", "b1", "neutral"),
        (
            "coraa",
            "b1_segment3_non-neutral-male.wav",
            "b1_segment3_non-neutral-male",
            "b1",
            "non-neutral",
        ),
    ],
)
def test_names_hold_speakers_and_labels(corpus, file, name, speaker, label, prepare, tmp_path):
    write_clips(tmp_path / "in", [file])
    assert who_and_what(prepare(corpus)) == {name: (speaker, label)}


def test_emotale_averages_the_listeners_who_rated_a_clip(prepare, tmp_path):
    write_clips(tmp_path / "in", ["wav/DK_004_B_1.wav"])
    (tmp_path / "in/annotations.csv").write_text(
        "file,a1_A,a1_V,a1_D,a2_A,a2_V,a2_D,a3_A,a3_V,a3_D\nDK_004_B_1.wav,1,2,3,2,4,3,,,\n"
    )
    (clip,) = prepare("emotale").values()
    assert (clip.speaker, clip.label, clip.language) == ("004", "bored", "da")
    assert clip.ratings == {"arousal": 1.5, "valence": 3, "dominance": 3}


def test_common_voice_reads_each_locale_and_sentences_that_open_a_quote(prepare, tmp_path):
    for locale in "de", "en":
        write_clips(tmp_path / "in" / locale, [f"clips/{locale}1.wav"])
        (tmp_path / "in" / locale / "validated.tsv").write_text(
            f'client_id\tpath\tsentence\n{locale}x\t{locale}1.wav\t"Go\nb\tgone.mp3\tStay\n'
        )
    found = {n: (u.speaker, u.language, u.text) for n, u in prepare("common_voice").items()}
    assert found == {"de1": ("dex", "de", '"Go'), "en1": ("enx", "en", '"Go')}
    assert len(read_tsv(tmp_path / "out/excluded.tsv")) == 2


def test_common_voice_keeps_its_makers_parts_or_trains_on_all_that_is_not_tested(prepare, tmp_path):
    rows = {"a": "ann\tOne", "b": "bo\tTwo", "c": "cy\tThree", "d": "di\tFour"}
    rows |= {"e": "cy\tFive", "f": "ann\tThree"}
    write_clips(tmp_path / "in/en", [f"clips/{name}.wav" for name in rows])
    for table, names in {"train": "a", "dev": "b", "test": "c", "validated": rows}.items():
        lines = "".join(f"{name}.wav\t{rows[name]}\n" for name in names)
        (tmp_path / f"in/en/{table}.tsv").write_text(f"path\tclient_id\tsentence\n{lines}")

    def splits(**settings):
        return {name: u.split for name, u in prepare("common_voice", **settings).items()}

    assert splits() == {"a": "train", "b": "valid", "c": "test"}
    assert splits(variant="validated") == {"a": "train", "b": "train", "c": "test", "d": "train"}
    assert [row["item"] for row in read_tsv(tmp_path / "out/excluded.tsv")] == ["e.wav", "f.wav"]


def test_librispeech_takes_its_parts_from_the_subsets_names(prepare, tmp_path):
    for subset, speaker in ("train-clean-5", 19), ("dev-other", 20), ("Test-Clean", 21):
        chapter = tmp_path / f"in/LibriSpeech/{subset}/{speaker}/7"
        write_clips(chapter, [f"{speaker}-7-0000.wav"])
        lines = f"{speaker}-7-0000 IT'S {speaker}\n{speaker}-7-0001 GONE\n"
        (chapter / f"{speaker}-7.trans.txt").write_text(lines)
    assert [(u.speaker, u.split, u.text) for u in prepare("librispeech").values()] == [
        ("19", "train", "IT'S 19"),
        ("20", "valid", "IT'S 20"),
        ("21", "test", "IT'S 21"),
    ]
    assert len(read_tsv(tmp_path / "out/excluded.tsv")) == 3


def test_secap_labels_the_clips_whose_captions_name_one_emotion(prepare, tmp_path):
    captions = {"a": "很生气", "b": "不开心", "c": "先开心后伤心", "d": "语气欢快"}
    root = tmp_path / "in/dataset"
    write_clips(root, [f"wav/{name}.wav" for name in captions])
    (root / "fid2captions.json").write_text(json.dumps(captions))
    (root / "text.txt").write_text("a 走开\nd 来吧\n", "utf-8")
    found = {name: (u.label, u.text) for name, u in prepare("secap").items()}
    assert found == {"a": ("angry", "走开"), "d": ("happy", "来吧")}
    assert "derived from the captions" in read_json(tmp_path / "out/corpus.json")["caveats"][0]


def test_harper_cuts_each_side_by_its_offsets(prepare, tmp_path):
    root = tmp_path / "in/data"
    write_clips(root, ["audio/agent/c.wav", "audio/caller/c.wav"])
    times = {"start_ms": 0, "offset_ms": 100, "duration_ms": 200}
    tables = {
        "metadata": {"agent": {"speaker_id": 40}, "caller": {"speaker_id": 60}},
        "transcript": [
            {"index": 1, "speaker_role": "caller", "human_transcript": "hi", **times},
            {"index": 2, "speaker_role": "agent", "human_transcript": "", **times},
        ],
    }
    for name, content in tables.items():
        (root / name).mkdir()
        (root / name / "c.json").write_text(json.dumps(content))
    (turn,) = prepare("harper").values()
    assert (turn.speaker, turn.text, turn.path.parent.name) == ("60", "hi", "caller")
    assert (turn.start, turn.end) == pytest.approx((0.1, 0.3))


def test_a_smaller_sample_lies_within_a_larger_one(prepare, tmp_path):
    write_clips(tmp_path / "in", [f"03a0{number}Wa.wav" for number in range(8)])
    few, more = (set(prepare("emodb", max_utterances=count)) for count in (2, 5))
    assert (len(few), len(more)) == (2, 5)
    assert few < more
    assert len(read_tsv(tmp_path / "out/excluded.tsv")) == 3
