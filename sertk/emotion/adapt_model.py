"""Adapts a model to a user's recordings: labelled, all neutral, or unlabelled."""

import logging
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sertk.audio.segmenter import SpeechSegment
from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.model_card import LEVELLED_FORMAT, read_card, read_header, write_card
from sertk.core.outputs import build, claim_directory
from sertk.core.parallel import ordered_map, progress
from sertk.core.records import RECORD_NAME, digest
from sertk.core.running_step import Step, running
from sertk.core.tensors import write_tensors
from sertk.data.corpus import Utterance
from sertk.data.manifests import UtteranceAudio
from sertk.data.utterance_audio import read_utterance_audio
from sertk.emotion.adaptation_correction import Correction, fit_correction
from sertk.emotion.adaptation_data import read_utterances, speech_segments
from sertk.emotion.adapted_model import CORRECTION_FILE, PROBABILITY_FLOOR
from sertk.emotion.emotion_model import (
    BUILT_IN,
    EmotionModel,
    read_training_hashes,
    write_training_hashes,
)
from sertk.emotion.label_names import NEUTRAL, label_indices
from sertk.emotion.line_offset import NoEvidence, bias_from_neutral, bias_from_unlabelled
from sertk.emotion.named_model import BASE_FOLDER, describe_model, is_pretrained, open_model
from sertk.emotion.portable_model import PortableModel

log = logging.getLogger(__name__)

NO_REFERENCE = "unlike the built-in model, this one needs labelled clips of two emotions or more"


def adapt(
    clips: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    encoding: str = "utf-8",
) -> Path:
    """Writes to `output` a copy of `model` that fits the recordings in the folder `clips`.

    Their labels, if they have any, are in its metadata.csv.
    """
    corpus, output, base = Path(clips), Path(output), Path(model or BUILT_IN)
    whisper = Path(encoder) if encoder else None
    if Path(os.path.realpath(output)).is_relative_to(os.path.realpath(base)):
        raise UserError(f"{output}: would replace or change the model to adapt; name another")
    step = Step("adapt", [corpus, base, whisper] if whisper else [corpus, base])
    with running(step):
        step.add_output(output)
        claim_directory(output, step.name)
        labels = describe_model(os.fspath(model or BUILT_IN)).labels
        if not labels:
            raise UserError(f"{base}: gives only ratings, and adaptation corrects labels")
        _write_model(base, whisper, read_utterances(corpus, labels, encoding), output)
    return output


def _write_model(
    base: Path, encoder: Path | None, utterances: list[Utterance], output: Path
) -> None:
    def make(partial: Path) -> None:
        model = open_model(base, encoder)
        try:
            fit = _fit_labelled if utterances[0].label else _fit_unlabelled
            correction = fit(model, utterances)
        except NoEvidence as reason:
            log.warning("nothing changes: %s", reason)
            correction = _bias_only(model, np.zeros(len(model.labels)))
        scale = model.scale if isinstance(model, PortableModel) else 1
        tensors = {"sharpness": np.array([correction.inverse_temperature]), "bias": correction.bias}
        weight = (correction.weight * scale).astype(np.float32)
        write_tensors(partial / CORRECTION_FILE, {**tensors, "weight": weight})
        version, hashes = _copy_base(base, model, partial / BASE_FOLDER)
        scales = {} if is_pretrained(base) else read_card(base, object).scales
        write_card(partial, "adapted", model.labels, None, version, scales)
        write_training_hashes(partial, hashes | {u.audio_hash for u in utterances})

    origin = [(u.audio_hash, u.label, u.text) for u in utterances]
    identity = digest(base) if base.exists() else str(base)
    build(output, make, inputs=[], settings=[identity, origin])


def _copy_base(base: Path, model: EmotionModel, copy: Path) -> tuple[int, set[str]]:
    """Gives the format version that the copy needs, and the hashes of its training audio."""
    if is_pretrained(base):
        from sertk.emotion.pretrained_classifier import PretrainedClassifier

        assert isinstance(model, PretrainedClassifier)
        model.save(copy)
        return LEVELLED_FORMAT, set()
    ignore = shutil.ignore_patterns(".*", RECORD_NAME, "*.tsv", "*.txt")
    shutil.copytree(base, copy, ignore=ignore, copy_function=shutil.copyfile)
    return read_header(base).format_version, read_training_hashes(base)


def _fit_labelled(model: EmotionModel, utterances: Sequence[Utterance]) -> Correction:
    def score(item: tuple[Utterance, tuple[str, Floats]]) -> tuple[Doubles, Floats]:
        utterance, (_, samples) = item
        return _score(model, samples, utterance.text)

    indices = label_indices(model.labels)
    classes = np.array([indices[u.label.casefold()] for u in utterances])
    audio = read_utterance_audio([UtteranceAudio.of(u) for u in utterances], model.sample_rate)
    scored = progress(ordered_map(score, zip(utterances, audio)), "clips", len(utterances))
    scores, vectors = map(np.stack, zip(*scored))
    counts = Counter(classes.tolist())
    given = ", ".join(f"{counts[index]} {label}" for index, label in enumerate(model.labels))
    log.info("%s; before adapting, %d were told right", given, (scores.argmax(1) == classes).sum())
    if len(counts) > 1:
        return fit_correction(scores, classes, vectors)
    if indices.get(NEUTRAL) not in counts:
        raise NoEvidence("clips of one emotion cannot show where it ends")
    if not isinstance(model, PortableModel) or model.neutral_scores is None:
        raise NoEvidence(NO_REFERENCE)
    return _bias_only(model, bias_from_neutral(scores, model.neutral_scores))


def _fit_unlabelled(model: EmotionModel, recordings: Sequence[Utterance]) -> Correction:
    def score(item: tuple[Path, SpeechSegment]) -> tuple[tuple[Path, int], Doubles]:
        path, segment = item
        return (path, segment.channel), _score(model, segment.samples, "")[0]

    if not isinstance(model, PortableModel):
        raise NoEvidence(NO_REFERENCE)
    if model.neutral_scores is None or model.everyday_priors is None:
        raise NoEvidence(NO_REFERENCE)
    by_channel = defaultdict(list)
    for channel, scores in ordered_map(score, speech_segments(recordings, model.sample_rate)):
        by_channel[channel].append(scores)
    if not by_channel:
        raise NoEvidence("the recordings hold no speech")
    channels = [np.stack(scores) for scores in by_channel.values()]
    bias = bias_from_unlabelled(channels, model.labels, model.neutral_scores, model.everyday_priors)
    lowered = " and ".join(label for label, value in zip(model.labels, bias) if value)
    log.info("%d channels lean to %s, which will be told less often", len(channels), lowered)
    return _bias_only(model, bias)


def _score(model: EmotionModel, samples: Floats, words: str) -> tuple[Doubles, Floats]:
    """Log posteriors under equal priors, and the scaled embedding if the model is portable."""
    if isinstance(model, PortableModel):
        vector = model.vector(samples, words)
        probs, embedding = model.head.probabilities(vector), vector * model.scale
    else:
        probs = model.outputs(samples, words)[: len(model.labels)]
        embedding = np.zeros(0, np.float32)
    return np.log(probs + PROBABILITY_FLOOR), embedding


def _bias_only(model: EmotionModel, bias: Doubles) -> Correction:
    columns = len(model.scale) if isinstance(model, PortableModel) else 0
    return Correction(1.0, np.zeros((len(bias), columns)), bias)
