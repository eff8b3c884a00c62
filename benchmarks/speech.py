"""The speech that the benchmarks run on."""

import io
import itertools
import random
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.texts import generated_reviews
from benchmarks.timing import Trial
from sertk.audio.channels import to_mono
from sertk.audio.decode import decode_audio, read_audio
from sertk.core.arrays import Floats
from sertk.core.settings import CorpusSettings
from sertk.data import synthesis
from sertk.data.corpus import Utterance
from sertk.data.corpus_table import SPEECH_CORPORA, load_corpus
from sertk.data.find_files import audio_files

RATE = synthesis.RATE
LONGEST_SENTENCE = 30  # seconds
NOT_WORDS = re.compile(r"\[.*?]|<.*?>")  # such as [noise]


class Speech(NamedTuple):
    samples: Floats
    text: str  # empty if it is not known


def clips(directory: Path | None, seconds: float) -> list[Floats]:
    """Clips from the folder, in a seeded order, or else generated ones."""
    taken = []
    for samples in _recorded(directory) if directory else _generated():
        taken.append(samples)
        seconds -= len(samples) / RATE
        if seconds <= 0:
            return taken
    raise SystemExit(f"{directory}: needs {seconds:.0f} s more of audio")


def _recorded(directory: Path) -> Iterator[Floats]:
    files = audio_files(directory)
    for index in np.random.default_rng(0).permutation(len(files)):
        yield to_mono(read_audio(files[index], RATE))


def _generated() -> Iterator[Floats]:
    draw = np.random.default_rng(0)
    while True:
        for emotion in synthesis.PROSODY:
            yield synthesis.babble(emotion, synthesis.Voice.draw(draw), draw)


def three_second_clips(directory: Path | None, count: int) -> list[Floats]:
    """Recorded clips of about that length as they are, or generated ones repeated to fill it."""
    if not directory:
        return [np.resize(samples, 3 * RATE) for samples in itertools.islice(_generated(), count)]
    fitting = (samples for samples in _recorded(directory) if 2.5 <= len(samples) / RATE <= 3.7)
    return list(itertools.islice(fitting, count))


def utterances(directory: Path, corpus: str) -> list[Utterance]:
    found = load_corpus(corpus, SPEECH_CORPORA).read(directory, CorpusSettings())
    return [utterance for utterance in found if isinstance(utterance, Utterance)]


def transcribed_calls(trial: Trial, seconds: float) -> list[Speech]:
    """The corpus's recordings on one channel or, if they are single sentences, all as one call."""
    taken = []
    for speech in _transcribed(trial):
        taken.append(speech)
        seconds -= len(speech.samples) / RATE
        if seconds <= 0:
            break
    if np.mean([len(speech.samples) for speech in taken]) > LONGEST_SENTENCE * RATE:
        return taken
    pauses = np.random.default_rng(0).integers(RATE // 2, RATE, len(taken))
    parts = [np.pad(speech.samples, (0, pause)) for speech, pause in zip(taken, pauses)]
    return [Speech(np.concatenate(parts), " ".join(speech.text for speech in taken))]


def _transcribed(trial: Trial) -> Iterator[Speech]:
    if not trial.audio:
        yield from map(_spoken, generated_reviews())
    elif not trial.corpus:
        yield from (Speech(samples, "") for samples in _recorded(trial.audio))
    else:
        texts = defaultdict(list)
        for utterance in sorted(utterances(trial.audio, trial.corpus), key=lambda u: u.start):
            texts[utterance.path].append(NOT_WORDS.sub("", utterance.text))
        for path in random.Random(0).sample(sorted(texts), len(texts)):
            yield Speech(to_mono(read_audio(path, RATE)), " ".join(texts[path]))


def _spoken(text: str) -> Speech:
    if not shutil.which("espeak-ng"):
        raise FileNotFoundError("give recorded speech with --audio, or install espeak-ng")
    wav = subprocess.check_output(["espeak-ng", "-s", "150", "--stdout", text])
    return Speech(decode_audio(io.BytesIO(wav), "espeak-ng", RATE).clip(), text)


def write_files(directory: Path, waveforms: Sequence[Floats]) -> list[Path]:
    files = [directory / f"{number:05}.wav" for number in range(len(waveforms))]
    for file, samples in zip(files, waveforms):
        synthesis.write_wav(file, samples.clip(-1, 1))
    return files
