"""Generated inputs, and ways to call sertk as its users do."""

import csv
import functools
import itertools
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from sertk.cli.main import main
from sertk.data import synthesis
from sertk.nn.targets import Targets

ROOT = Path(__file__).parent.parent
SERTK = ROOT / "bin/sertk"
ENVIRONMENT = os.environ | {"SERTK_PYTHON": sys.executable}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def utter(emotion="neutral", seed=0, syllables=3):
    random = np.random.default_rng(seed)
    vowels = random.integers(len(synthesis.VOWELS), size=syllables).tolist()
    return synthesis.speak(vowels, emotion, synthesis.Voice.draw(random), random)


def write_clips(directory, names, emotion="neutral"):
    for seed, name in enumerate(names):
        synthesis.write_wav(directory / name, utter(emotion, seed, syllables=1))


def one_hot(classes):
    return Targets(np.eye(classes.max() + 1)[classes], np.zeros((len(classes), 0)))


def sertk(*arguments, fails=False, input=None):
    """Runs a command in this process, which saves loading its libraries again."""
    result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result


def run(*command, fails=False, env=None, **options):
    options = {"capture_output": True, "text": True, "env": ENVIRONMENT | (env or {})} | options
    result = subprocess.run(list(map(str, command)), check=False, **options)
    assert bool(result.returncode) == fails, result.stderr
    assert "Traceback" not in str(result.stderr)
    return result


def capped(*arguments, mebibytes=1024, seconds=20, **options):
    """The refusal of a command that may take only so much memory and processor time."""
    limits = f'ulimit -d {mebibytes << 10} -t {seconds}; exec "$@"'
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = "bash", "-c", limits, "-", SERTK, *arguments
    result = run(*command, fails=True, env=one_thread, **options)
    assert result.returncode == 1
    return result.stderr


def config(directory, **settings):
    path = directory / "settings.yaml"
    path.write_text(json.dumps(settings))
    return path


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def blocks(page, *languages):
    """The code in a page of the manual."""
    found = BLOCK.findall((ROOT / page).read_text("utf-8"))
    return [text for language, text in found if language in languages]


def write_iemocap(root):
    """A generated tree with IEMOCAP's layout and traps. Returns each turn's speaker and label."""
    sounds = {"ang": "angry", "hap": "happy", "neu": "neutral", "sad": "sad", "exc": "happy"}
    turns = {}
    for session in range(1, 6):
        folder = root / f"Session{session}"
        evaluations, transcriptions = (
            folder / "dialog/EmoEvaluation",
            folder / "dialog/transcriptions",
        )
        (evaluations / "Categorical").mkdir(parents=True)
        transcriptions.mkdir()
        for dialog in f"Ses0{session}F_impro01", f"Ses0{session}M_script01_1b":
            evaluation, words = ["% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]", ""], []
            for sex in "FM":
                for number, label in enumerate([*sounds, "xxx", "fru"]):
                    name = f"{dialog}_{sex}{number:03}"
                    turns[name] = f"Ses0{session}{sex}", label
                    wav = folder / "sentences/wav" / dialog / f"{name}.wav"
                    synthesis.write_wav(wav, utter(sounds.get(label, "neutral"), len(turns)))
                    wav.with_name(f"._{name}.wav").write_bytes(b"\0\5\26\7")
                    evaluation += [
                        f"[{number}.29 - {number}.93]\t{name}\t{label}\t[2.5000, 2.5000, 2.5000]",
                        "C-E2:\tAnger;\t()",
                        "A-E3:\tval 3; act 2; dom  2;\t()",
                        "",
                    ]
                    words += [f"{name} [00{number}.2901-00{number}.9357]: Turn {number}.", "M: Hm."]
            (evaluations / f"{dialog}.txt").write_text("\n".join(evaluation))
            (evaluations / f"._{dialog}.txt").write_bytes(b"\0\5\26\7\xff")
            decoy = f"[0.2 - 0.9]\t{dialog}_F000\tsad\t[1, 1, 1]\n"
            (evaluations / "Categorical" / f"{dialog}_e2_cat.txt").write_text(decoy)
            (transcriptions / f"{dialog}.txt").write_text("\r\n".join(words))
    return turns


@functools.cache
def arpa_entries(arpa):
    rows = (line.split("\t") for line in arpa.splitlines() if "\t" in line)
    return {tuple(gram.split()): (float(p), float(*back or [0])) for p, gram, *back in rows}


def word_log10(arpa, history, word):
    """Backs off by ARPA's definition."""
    entries = arpa_entries(arpa)
    if (*history, word) in entries:
        return entries[*history, word][0]
    return entries.get(history, (0, 0))[1] + word_log10(arpa, history[1:], word)


def sentence_log10(arpa, words):
    marked = "<s>", *words, "</s>"
    return sum(word_log10(arpa, marked[:at], marked[at]) for at in range(1, len(marked)))


def brute_force_decode(log_probs, tokens, arpa, weight):
    """The best tokens of all paths. The topologies let one held for n frames count 1 to n times."""
    candidates = []
    for path in itertools.product(range(len(tokens)), repeat=len(log_probs)):
        runs = [(token, len(list(run))) for token, run in itertools.groupby(path) if token]
        acoustic = sum(log_probs[t][token] for t, token in enumerate(path))
        for counts in itertools.product(*(range(1, length + 1) for _, length in runs)):
            words = tuple(token for (token, _), count in zip(runs, counts) for _ in range(count))
            candidates.append((float(acoustic), words))
    sentences = {words for _, words in candidates}
    logs = {words: math.log(10) * sentence_log10(arpa, tokens.decode(words)) for words in sentences}
    return list(max(candidates, key=lambda found: found[0] + weight * logs[found[1]])[1])
