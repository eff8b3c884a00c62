"""Whole emotion systems, from an audio file to its label."""

import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.speech import RATE, clips, three_second_clips, utterances, write_files
from benchmarks.timing import Accuracy, Case, Timing, Trial
from sertk import Predictor
from sertk.audio.channels import to_mono
from sertk.audio.decode import read_audio
from sertk.core.model_card import read_card
from sertk.data.synthesis import write_emotion_corpus
from sertk.emotion.emotion_model import BUILT_IN
from sertk.encoders.portable import PortableShape

SECONDS, ROUNDS = 120, 4
CLIPS, STOCK_CLIPS = 40, 4
COMPARE_FEATURES = 6373


def asm_plus_vs_opensmile(trial: Trial) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as scratch:
        model, waveforms = _train_asm_plus(Path(scratch)), clips(trial.audio, SECONDS * trial.scale)
        for name, audio in ("clips", waveforms), ("one recording", [np.concatenate(waveforms)]):
            timing = _race_opensmile(trial, model, write_files(Path(scratch), audio))
            yield Case(name, sum(map(len, waveforms)) / RATE, "seconds of audio", timing)


def predict_vs_opensmile(trial: Trial) -> Iterator[Case]:
    predictor, count = Predictor(priors="equal"), math.ceil(CLIPS * trial.scale)
    labels: list[str] = []
    if trial.audio and trial.corpus:
        known = [u for u in utterances(trial.audio, trial.corpus) if u.label in predictor.labels]
        chosen = random.Random(0).sample(known, min(count, len(known)))
        labels = [u.label for u in chosen]
        waveforms = [to_mono(read_audio(u.path, RATE), u.start, u.end, u.channel) for u in chosen]
    else:
        waveforms = three_second_clips(trial.audio, count)
    with tempfile.TemporaryDirectory() as scratch:
        timing = _race_opensmile(trial, predictor, write_files(Path(scratch), waveforms))
    right = [stretch.emotion == label for stretch, label in zip(timing.answers[1], labels)]
    accuracy = Accuracy("% right", None, 100 * sum(right) / len(right)) if right else None
    yield Case("clips", len(waveforms), "clips", timing, accuracy=accuracy)


def predict_vs_transformers(trial: Trial) -> Iterator[Case]:
    """The peer is the same Whisper under an untrained head, which takes as long as any other."""
    import soundfile
    import torch
    from transformers import WhisperFeatureExtractor, WhisperForAudioClassification

    from sertk.nn.pretrained import from_pretrained

    name, predictor = read_card(BUILT_IN, PortableShape).front_end.source, Predictor()
    network = from_pretrained(WhisperForAudioClassification, name, num_labels=4, dtype="float32")
    extractor = from_pretrained(WhisperFeatureExtractor, name)

    @torch.inference_mode()
    def stock(file: Path) -> torch.Tensor:
        samples, rate = soundfile.read(file, dtype="float32")
        inputs = extractor(samples, sampling_rate=rate, return_tensors="pt")
        return torch.as_tensor(network(**inputs).logits)

    with tempfile.TemporaryDirectory() as scratch:
        files = write_files(Path(scratch), three_second_clips(trial.audio, STOCK_CLIPS))
        timing = trial.race(
            lambda: [stock(file) for file in files],
            lambda: [predictor.whole(file) for file in files],
            agree=lambda theirs, ours: all(a.numel() == len(b.probs) for a, b in zip(theirs, ours)),
            rounds=2,
        )
    yield Case("clips", len(files), "clips", timing)


def _race_opensmile(trial: Trial, model: Predictor, files: list[Path]) -> Timing:
    """The peer only extracts its features, while sertk gives the label."""
    import opensmile

    peer = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
    return trial.race(
        lambda: [peer.process_file(str(file)) for file in files],
        lambda: [model.whole(file) for file in files],
        agree=lambda theirs, ours: all(
            row.size == COMPARE_FEATURES and stretch.probs for row, stretch in zip(theirs, ours)
        ),
        rounds=ROUNDS,
    )


def _train_asm_plus(directory: Path) -> Predictor:
    """Of the default size, on generated speech: what it learned does not change its speed."""
    write_emotion_corpus(directory / "audio", speakers=4, takes=4)
    for command in (
        "prepare-corpus folder audio corpus",
        "make-folds corpus folds",
        "dump-feats --kind prosody corpus/shards/1.json shard",
        "merge-feats shard prosody",
        "train-system asm_plus prosody folds/all.tsv model",
    ):
        arguments = [sys.executable, "-m", "sertk", *command.split()]
        subprocess.run(arguments, cwd=directory, check=True, capture_output=True)
    return Predictor(directory / "model")
