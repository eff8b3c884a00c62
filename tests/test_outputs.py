"""Every command replaces only its own earlier output, and refuses a stale input."""

import contextlib
import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

import sertk as api
from sertk.cli.main import main
from sertk.core import outputs
from sertk.core.files import write_json
from sertk.core.stages import WORK_DIR_FILE, WorkDir
from sertk.data.synthesis import write_emotion_corpus
from tests.support import ROOT, SERTK, read_json, run, sertk

CONFIG = "--config config.yaml"
MODEL = shlex.quote(str(ROOT / "tests/models/asm"))
RECOGNISER = shlex.quote(str(ROOT / "tests/models/asr"))
SMALL = (
    "--set folds.count=2 --set initial_units.gaussians=1 --set initial_units.max_iterations=1"
    " --set units.max_rounds=1 --set dnn.epochs=1 --set dnn.hidden=[4]"
)
STAGES = [
    f"prepare-corpus {CONFIG} folder calls corpus",
    f"make-folds {CONFIG} corpus folds",
    f"dump-feats {CONFIG} corpus/shards/1.json shard --then merge-feats shard mfcc",
    f"init-units {CONFIG} mfcc folds/FOLD.tsv FOLD/init",
    f"train-units {CONFIG} mfcc FOLD/init FOLD/units",
    "decode-units mfcc FOLD/units FOLD/decode",
    f"train-lsa {CONFIG} FOLD/decode folds/FOLD.tsv FOLD/lsa",
    (
        f"train-dnn {CONFIG} FOLD/lsa folds/FOLD.tsv FOLD/dnn"
        " --then assemble-asm FOLD/units FOLD/lsa FOLD/dnn FOLD/model"
    ),
    (
        "merge-predictions folds 1/model/predictions.tsv 2/model/predictions.tsv predictions.tsv"
        " --then score-predictions folds predictions.tsv metrics.json"
    ),
]
STAGE_OUTPUTS = {"corpus": 1, "folds": 2, "shard": 3, "mfcc": 3, "*/init": 4, "*/units": 5}
STAGE_OUTPUTS |= {"*/decode": 6, "*/lsa": 7, "*/dnn": 8, "*/model": 8, "*.tsv": 9, "*.json": 9}
# A refusal comes before the work, so `in` stands for an input of any kind.
WRITE_DIRECTORIES = [
    "adapt calls",
    "assemble-asm in in in",
    "attach-lm in in",
    "attach-words in text",
    "compute-cmvn in in",
    "copy-model in",
    "decode-asr in in in",
    "decode-units in in",
    "dump-feats corpus/shards/1.json",
    "embed-text --encoder in in",
    "export-kaldi corpus",
    "fetch-corpus demo",
    "import-feats scp:mfcc/feats.scp",
    "init-units in folds/1.tsv",
    "make-folds in",
    "measure-cascade --words mine in in in",
    "measure-robustness in in",
    "merge-corpora in corpus",
    "merge-feats in",
    "merge-transcripts in",
    "merge-units in",
    "predict-text in in",
    "prepare-corpus folder calls",
    "prepare-encoder encoder",
    "prepare-text demo",
    "sample-clips in",
    "score-model in corpus",
    "shard-clips in",
    "shard-speech in in",
    "split-speech in",
    "train-asr in in in in",
    "train-dnn in folds/1.tsv",
    "train-fusion --member in in best corpus folds/1.tsv",
    "train-lm in",
    "train-lsa in folds/1.tsv",
    "train-polarity --corpus in 1",
    "train-portable --corpus in in --corpus corpus mfcc in",
    "train-system fcn in folds/1.tsv",
    "train-text rnn in",
    "train-tokens in",
    "train-units in in",
    "transcribe-clips in corpus/shards/1.json",
]
WRITE_FILES = [
    "classify-vectors ark:1/lsa/vectors.ark 1/model ark:OUT",
    "classify-vectors --labels ark:1/lsa/vectors.ark 1/model ark,t:OUT",
    "compute-feats scp:wav.scp ark:OUT",
    "compute-feats scp:wav.scp ark,t:OUT",
    "compute-feats scp:wav.scp ark,scp:new.ark,OUT",
    "compute-wer --alignments OUT text text",
    "decode-units mfcc 1/units ark,t:OUT",
    "decode-units --durations ark:OUT mfcc 1/units ark:/dev/null",
    "merge-config --set seed=$SEED --output OUT",
    "merge-predictions folds 1/model/predictions.tsv 2/model/predictions.tsv OUT",
    *(
        f"predict --model {MODEL} --whole {options} -o OUT scp:wav.scp"
        for form in ("table", "jsonl", "csv", "rttm", "html", "json", "tsv")
        for options in (f"--format {form}", f"--format {form} --summary")
        if options != "--format rttm --summary"
    ),
    f"predict --model {MODEL} --whole --format srt -o OUT scp:wav.scp",
    *(
        f"transcribe --model {RECOGNISER} --whole --format {form} -o OUT scp:wav.scp"
        for form in ("table", "textgrid", "ctm")
    ),
    "project-units ark:1/decode/units.txt 1/model ark,t:OUT",
    "score-predictions folds predictions.tsv OUT",
    "score-validation folds 1/valid.tsv OUT",
    f"transcribe-feats ark:asr.ark {RECOGNISER} ark,t:OUT",
]
WRITE_INTO_FOLDERS = [
    (f"predict --model {MODEL} --cmd true --work-dir mine scp:wav.scp", name)
    for name in ("predict.sh", "shards/1.json", "answers/1/answers.json", "log/predict.1.log")
]
WRITE_INTO_FOLDERS += [("report-results mine", name) for name in ("results.txt", "report.html")]
WRITE_INTO_FOLDERS += [("score-asr in in mine", name) for name in ("metrics.json", "wer.txt")]
WRITE_INTO_FOLDERS += [
    ("sweep grid.yaml mine true", f"exp/{name}")
    for name in ("results.txt", "sweeps/grid.tsv", "sweeps/grid.json", "figures/a.svg")
]
WRITE_INTO_FOLDERS += [("score-corpora folds predictions.tsv mine/corpora.json", "corpora.json")]
WRITE_INTO_FOLDERS += [("recipe builtin mine", "run.sh")]
# These print, or their outputs are tried with the command that runs them.
OTHERS = {"check-outputs", "compare-systems", "completion", "list-members", "sentiment"}
OTHERS |= {"units-to-ctm", "launch", "lock-work-dir", "predict-shard", "repeat", "torchrun"}
OTHERS |= {"list-systems", "list-features", "list-folds", "count-shards", "run-jobs"}
OTHERS |= {"prepare-work-dir"}  # in tests/launch


def command(line, fails=False):
    return sertk(*shlex.split(line), fails=fails)


def stages(first, last, fails=False):
    for number in range(first, last + 1):
        line = STAGES[number - 1]
        result = command(f"repeat FOLD=1:{2 if 'FOLD' in line else 1} {line}", fails)
    return result


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    base = tmp_path_factory.mktemp("trained")
    with contextlib.chdir(base):
        write_emotion_corpus(Path("calls"), speakers=4, takes=1)
        command(f"merge-config {SMALL} --output config.yaml")
        write_json(WORK_DIR_FILE, WorkDir(stages=STAGE_OUTPUTS))
        stages(1, len(STAGES))
        shutil.copy(min(Path("calls").rglob("*.wav")), "call.wav")
        Path("wav.scp").write_text("a call.wav\n")
        Path("text").write_text("a good day\n")
        Path("turns.rttm").write_text("SPEAKER a 1 0.000 1.000 <NA> <NA> agent <NA> <NA>\n")
        Path("grid.yaml").write_text("system: asm\ntables: {seeds: {seed: [1]}}")
        shutil.copy("2/model/predictions.tsv", "1/valid.tsv")
        mfcc = read_json(ROOT / "tests/models/asr/model.json")["front_end"]["mfcc"]
        changes = " ".join(f"--set mfcc.{name}={value}" for name, value in mfcc.items())
        command(f"compute-feats {changes} scp:wav.scp ark:asr.ark")
        shutil.copytree("2/init", "in")
        record = read_json(Path("in/fingerprint.json"))
        record |= {"step": "another-step", "inputs": {}, "config_files": []}
        Path("in/fingerprint.json").write_text(json.dumps(record))
    return base


@pytest.fixture
def work(trained, tmp_path, monkeypatch):
    """Moved and hard-linked, as a sweep's point is."""
    shutil.copytree(trained, tmp_path / "work", copy_function=os.link)
    monkeypatch.chdir(tmp_path / "work")


pytestmark = pytest.mark.usefixtures("work")


def test_every_command_is_tried():
    lines = [*WRITE_DIRECTORIES, *WRITE_FILES, *(line for line, _ in WRITE_INTO_FOLDERS)]
    assert {line.split()[0] for line in lines} | OTHERS == set(main.list_commands(None))


@pytest.mark.parametrize("line", WRITE_DIRECTORIES)
def test_a_directory_replaces_no_input_and_nothing_of_anothers(line):
    Path("link").symlink_to("in")
    shutil.copytree("in", "other")
    before = contents()
    is_input = "in" in line.split()
    refusals = {
        "other": "is the output of another-step; name another",
        "in": "is one of the inputs" if is_input else "another-step",
        "link": "is one of the inputs" if is_input else "another-step",
        ".": "name another",
        "calls": "name another",
        "call.wav": "name a directory",
    }
    for output, refusal in refusals.items():
        assert refusal in command(f"{line} {output}", fails=True).stderr
    assert contents() == before


@pytest.mark.parametrize("line", WRITE_FILES)
def test_a_file_replaces_its_own_earlier_one_and_no_other(line):
    Path("link").symlink_to("wav.scp")
    before = contents()
    mine = ["call.wav", "wav.scp", "link", "text", "turns.rttm", "grid.yaml", "calls/metadata.csv"]
    for output in *mine, "1/dnn/predictions.tsv", "mfcc/feats.scp", "shard/feats.ark":
        refused = command(line.replace("OUT", output).replace("$SEED", "1"), fails=True)
        assert f"{output}: " in refused.stderr
        assert "name another" in refused.stderr
    assert contents() == before
    for seed in "12":
        command(line.replace("OUT", "out").replace("$SEED", seed))
    assert Path("out").stat().st_size


@pytest.mark.parametrize(("line", "name"), WRITE_INTO_FOLDERS)
def test_a_users_folder_keeps_its_files(line, name):
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text("mine\n")
    before = contents()
    assert "; name a" in command(line, fails=True).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "classify-vectors ark:v.ark 1/model ark:./v.ark",
        "classify-vectors scp:v.scp 1/model ark:v.ark",
        "classify-vectors 'scp:echo a v.ark:$(head -1 v.scp | cut -d: -f2) |' 1/model ark:v.ark",
        "classify-vectors 'ark:cat v.ark |' 1/model ark:v.ark",
        "classify-vectors scp:v.scp 1/model ark,scp:new.ark,v.scp",
        "import-feats scp:copy.scp imported",
        "merge-config --config config.yaml --set seed=1 --output config.yaml",
    ],
)
def test_an_input_is_safe_even_from_a_step_that_writes_its_kind(line):
    command("project-units ark:1/decode/units.txt 1/model ark,scp:v.ark,v.scp")
    command("import-feats scp:mfcc/feats.scp imported")
    shutil.copy("imported/feats.scp", "copy.scp")
    before = contents()
    assert "input" in command(line, fails=True).stderr
    assert contents() == before


def test_python_keeps_the_rule_too():
    before = contents()
    with pytest.raises(api.UserError, match="name another"):
        api.adapt("calls", "2/model", model="1/model")
    assert contents() == before


@pytest.mark.parametrize("name", ["out.xml", "out.xlsx"])
def test_an_unknown_suffix_is_refused(name):
    line = f"predict --model {MODEL} --whole call.wav -o {name}"
    assert ".jsonl, .csv" in command(line, fails=True).stderr
    command(f"{line} --format csv")
    assert Path(name).read_text().startswith("file,channel,")


def test_a_table_goes_to_txt_to_a_bare_name_and_after_what_standard_output_holds():
    line = f"predict --model {MODEL} --whole call.wav"
    table = command(line).stdout
    for name in "out", "out.TXT":
        command(f"{line} -o {name}")
        assert Path(name).read_text() == table
    run("bash", "-c", f'"$0" {line} -o /dev/stdout >>out', SERTK)
    assert Path("out").read_text() == 2 * table


def change(setting):
    command(f"merge-config {SMALL} --set {setting} --output config.yaml")


@pytest.mark.parametrize(
    ("setting", "stage"),
    [
        ("corpus.skip_bad=true", 1),
        ("folds.refit=false", 2),
        ("mfcc.cepstra=13", 3),
        ("seed=1", 4),
        ("units.states=2", 5),
        ("lsa.svd_share=0.5", 7),
        ("dnn.dropout=0.1", 8),
    ],
)
def test_a_changed_setting_is_refused_with_the_stage_to_run(setting, stage):
    change(setting)
    name, value = setting.split("=")
    for refused in (
        stages(stage + 1, stage + 1, True) if stage != 2 else stages(4, 4, True),
        stages(9, 9, fails=True),
        command("check-outputs metrics.json", fails=True),
    ):
        assert f"{name}=" in refused.stderr
        assert f"is now {value}; run stage {stage} again" in refused.stderr


def test_scores_are_stale_until_they_are_made_from_the_new_folds(trained):
    change("lsa.svd_share=0.5")
    stages(7, 8)
    assert read_json(Path("1/lsa/fingerprint.json"))["used_settings"] == {"lsa.svd_share": 0.5}
    assert "run stage 9 again" in command("check-outputs metrics.json", fails=True).stderr
    stages(9, 9)
    sertk("check-outputs", "metrics.json", trained / "metrics.json")


def test_a_setting_that_no_step_used_outdates_nothing():
    change("fcn.epochs=3")
    assert "up to date" in stages(8, 8).stderr
    command("check-outputs metrics.json")


@pytest.mark.parametrize("option", ["--set lsa.svd_share=0.5", "--config lsa.yaml"])
def test_an_option_on_one_steps_line_is_accepted_by_later_steps(option):
    Path("lsa.yaml").write_text("lsa: {svd_share: 0.5}")
    command(f"repeat FOLD=1:2 {STAGES[6]} {option}")
    change("lsa.svd_share=0.6")
    stages(8, 9)


def test_an_output_follows_the_files_of_its_latest_run():
    command(f"repeat FOLD=1:2 {STAGES[6]} --set lsa.svd_share=0.8")
    change("lsa.svd_share=0.6")
    assert "up to date" in stages(8, 8).stderr


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("train-system fcn in folds/1.tsv out", ["fcn.width=0.5"]),
        (
            "train-text ernie in out",
            [f"ernie.{name}=1" for name in ("tuned_layers", "epochs", "noisy_copies")]
            + ["ernie.encoder_learning_rate=0.1"],
        ),
    ],
)
def test_a_network_with_a_cpus_settings_is_remade_on_a_gpu(line, given, monkeypatch):
    def is_remade_on_a_gpu(line):
        shutil.rmtree("out", ignore_errors=True)
        monkeypatch.setattr(outputs, "has_gpu", lambda: False)
        command(line)
        monkeypatch.setattr(outputs, "has_gpu", lambda: True)
        return "wrote out" in command(line).stderr

    fill = outputs._fill
    monkeypatch.setattr(outputs, "_fill", lambda partial, _, *rest: fill(partial, str, *rest))
    assert is_remade_on_a_gpu(line)
    assert not is_remade_on_a_gpu(" --set ".join([line, *given]))
