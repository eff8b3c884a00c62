"""Scores each fold's model on its test speakers: as recorded, quieter, and by telephone.

The copies are made by ffmpeg, and not by the code that degrades the training data.
"""

import subprocess
from pathlib import Path

import click
import numpy as np

from sertk.core.arrays import Floats
from sertk.core.tables import align
from sertk.data.folds import read_fold, read_protocol
from sertk.data.manifests import UtteranceAudio, read_utterances
from sertk.data.utterance_audio import read_utterance_audio
from sertk.emotion.emotion_model import load_emotion_model
from sertk.features.front_ends import SAMPLE_RATE
from sertk.scoring.metrics import confusion_matrix, summarise

FLOATS = f"-f f32le -ar {SAMPLE_RATE} -ac 1"
SIXTEEN_BITS = f"-f s16le -ar {SAMPLE_RATE} -ac 1"
MU_LAW = "-f mulaw -ar 8000 -ac 1"


def ffmpeg(data: bytes, reading: str, writing: str) -> bytes:
    command = f"ffmpeg -v error {reading} -i - {writing} -".split()
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def conditions(waveforms: list[Floats]) -> dict[str, list[Floats]]:
    """The waveforms go through ffmpeg end to end, as it is slow to start."""
    joined = np.concatenate(waveforms).astype("<f4").tobytes()
    quiet = ffmpeg(ffmpeg(joined, FLOATS, f"-af volume=-12dB {SIXTEEN_BITS}"), SIXTEEN_BITS, FLOATS)
    telephone = ffmpeg(ffmpeg(joined, FLOATS, MU_LAW), MU_LAW, FLOATS)
    ends = np.cumsum([len(samples) for samples in waveforms])[:-1]
    return {
        "as recorded": waveforms,
        "12 dB quieter": np.split(np.frombuffer(quiet, "<f4"), ends),
        "8 kHz mu-law": np.split(np.frombuffer(telephone, "<f4"), ends),
    }


def scores(work: Path, system: str) -> dict[str, float]:
    """UA in each condition, pooled over the folds."""
    protocol = read_protocol(work / "data/folds")
    utterances = {u.id: u for u in read_utterances(work / "data/corpus")}
    pairs: dict[str, list[tuple[str, str]]] = {}
    for number in range(1, len(protocol.folds) + 1):
        tests = read_fold(work / f"data/folds/{number}.tsv").part("test")
        model = load_emotion_model(work / f"exp/{system}/{number}/model")
        audio = [UtteranceAudio.of(utterances[test.id]) for test in tests]
        recorded = [samples for _, samples in read_utterance_audio(audio, SAMPLE_RATE)]
        for condition, waveforms in conditions(recorded).items():
            for test, samples in zip(tests, waveforms, strict=True):
                answer = model.labels[model.outputs(samples)[: len(model.labels)].argmax()]
                pairs.setdefault(condition, []).append((test.label, answer))
    return {
        condition: float(summarise(confusion_matrix(answers, protocol.labels))["ua"])
        for condition, answers in pairs.items()
    }


@click.command(help=__doc__)
@click.argument("work", type=click.Path(exists=True, path_type=Path))
@click.argument("systems", nargs=-1, required=True)
def main(work: Path, systems: tuple[str, ...]) -> None:
    rows = []
    for system in systems:
        by_condition = scores(work, system)
        rows.append([system, *(f"{ua:.1f}" for ua in by_condition.values())])
    click.echo(align([["UA", *by_condition], *rows]))


if __name__ == "__main__":
    main()
