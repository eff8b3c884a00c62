"""Transcription of calls, with the same Whisper on each side. Each side finds the language."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.speech import RATE, transcribed_calls, write_files
from benchmarks.timing import Accuracy, Case, Trial
from sertk import Predictor, Transcriber
from sertk.core.arrays import Floats
from sertk.predict.pipeline import Pipeline
from sertk.scoring.error_rates import count_errors
from sertk.text.normal_form import choose_unit, normalise

WHISPER, CALL_SECONDS, WARM_UP_SECONDS = "openai/whisper-base", 600, 10
PEER_BATCH = 8
# The two sides cut a call at different places, so they do not err alike.
MOST_DISAGREEMENT = 50
Peer = Callable[[Floats], str]


def transcribe_vs_transformers(trial: Trial) -> Iterator[Case]:
    """Window by window. The pipeline's batched chunks overlap, and lose words at their seams."""
    from transformers import pipeline

    stock = pipeline("automatic-speech-recognition", WHISPER)
    options = {"return_timestamps": True, "generate_kwargs": {"num_beams": 1}}
    yield _race(trial, lambda samples: stock(samples, **options)["text"], Transcriber(WHISPER))


def transcribe_vs_faster_whisper(trial: Trial) -> Iterator[Case]:
    """Only our side also times each word."""
    yield _race(trial, _faster_whisper(), Transcriber(WHISPER))


def call_vs_faster_whisper(trial: Trial) -> Iterator[Case]:
    """Speakers, emotion, timed words and sentiment, against the peer's words alone."""
    yield _race(trial, _faster_whisper(), Predictor(asr=WHISPER, sentiment="builtin", speakers=2))


def _race(trial: Trial, peer: Peer, sertk: Pipeline) -> Case:
    """The peer gets samples, while sertk reads the files."""
    waveforms, references = zip(*transcribed_calls(trial, CALL_SECONDS * trial.scale))
    peer(waveforms[0][: WARM_UP_SECONDS * RATE])
    sertk.timeline(waveforms[0][: WARM_UP_SECONDS * RATE], RATE)
    with tempfile.TemporaryDirectory() as scratch:
        files = write_files(Path(scratch), waveforms)
        timing = trial.race(
            lambda: [peer(samples) for samples in waveforms],
            lambda: [" ".join(s.text or "" for s in sertk.timeline(file)) for file in files],
            agree=lambda theirs, ours: _error_rate(theirs, ours) < MOST_DISAGREEMENT,
            rounds=1,
        )
    accuracy = None
    if trial.with_peer and all(map(str.strip, references)):
        accuracy = Accuracy("% error", *(_error_rate(references, side) for side in timing.answers))
    seconds = sum(map(len, waveforms)) / RATE
    return Case("calls", seconds, "seconds of audio", timing, accuracy=accuracy)


def _error_rate(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    pairs = zip(map(normalise, references), map(normalise, hypotheses))
    return count_errors(pairs, choose_unit(references)).error_rate


def _faster_whisper() -> Peer:
    """Batched, greedy, behind its VAD, and in 8 bits, converted here from the same weights."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    with tempfile.TemporaryDirectory() as scratch:
        TransformersConverter(WHISPER, copy_files=["tokenizer.json"]).convert(scratch, force=True)
        model = WhisperModel(scratch, "cpu", compute_type="int8", cpu_threads=1)

    def transcribe(samples: Floats) -> str:
        options = {"beam_size": 1, "temperature": 0, "batch_size": PEER_BATCH}
        segments, _ = BatchedInferencePipeline(model).transcribe(samples, **options)
        return " ".join(segment.text for segment in segments)

    return transcribe
