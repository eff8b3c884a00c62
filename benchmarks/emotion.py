"""Whole emotion systems, from an audio file to its label."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.speech import RATE, clips
from benchmarks.timing import Case, race
from sertk import Predictor
from sertk.core.arrays import Floats
from sertk.corpora.synthesis import write_emotion_corpus, write_wav

SECONDS, ROUNDS = 120, 3
COMPARE_FEATURES = 6373


def asm_plus_vs_opensmile(audio: Path | None) -> Iterator[Case]:
    """The peer only extracts its features, while sertk gives the label."""
    try:
        import opensmile
    except ImportError:
        raise SystemExit("this benchmark needs openSMILE; run 'make bench-setup'") from None
    peer = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)

    def case(name: str, sounds: list[Floats]) -> Case:
        files = [f"{scratch}/{name}{number}.wav" for number in range(len(sounds))]
        for file, sound in zip(files, sounds):
            write_wav(Path(file), sound.clip(-1, 1))
        times = race(
            lambda: [peer.process_file(file) for file in files],
            lambda: [model.whole(file) for file in files],
            agree=lambda theirs, ours: all(
                row.size == COMPARE_FEATURES and own.probs for row, own in zip(theirs, ours)
            ),
            rounds=ROUNDS,
        )
        return Case(name, sum(map(len, sounds)) / RATE, "seconds of audio", *times)

    with tempfile.TemporaryDirectory() as scratch:
        model, sounds = _train_asm_plus(Path(scratch)), clips(audio, SECONDS)
        yield case("clips", sounds)
        yield case("one recording", [np.concatenate(sounds)])


def _train_asm_plus(place: Path) -> Predictor:
    """Of the default size, on generated speech: what it learned does not change its speed."""
    write_emotion_corpus(place / "audio", speakers=4, takes=4)
    for command in (
        "prepare-corpus folder audio corpus",
        "make-folds corpus folds",
        "dump-feats --kind prosody corpus/shards/1.json shard",
        "merge-feats shard prosody",
        "train-system asm_plus prosody folds/all.tsv model",
    ):
        arguments = [sys.executable, "-m", "sertk", *command.split()]
        subprocess.run(arguments, cwd=place, check=True, capture_output=True)
    return Predictor(place / "model")
