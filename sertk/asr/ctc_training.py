"""Trains the recogniser on features that stream from disk."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from sertk.asr import ctc
from sertk.asr.asr_features import frame_seconds, read_asr_features
from sertk.asr.best_path import greedy
from sertk.asr.cnn_bigru import CnnBiGru
from sertk.asr.recogniser import FRAMES_PER_BATCH, run_network
from sertk.asr.tokens import BLANK, Tokens
from sertk.core.arrays import Floats, Integers
from sertk.core.errors import UserError
from sertk.core.settings import AsrTrainingSettings
from sertk.features.feature_directory import speed_key
from sertk.features.feature_reader import ScpEntry, read_index
from sertk.nn.batching import sorted_batches, training_batches
from sertk.nn.products import fast_products
from sertk.nn.spec_augment import spec_augment
from sertk.nn.training_loop import Schedule, Task, Validation, adamw, train
from sertk.scoring.error_rates import count_errors
from sertk.scoring.training_history import Epoch
from sertk.text.normal_form import Unit

log = logging.getLogger(__name__)
MAX_GRADIENT_NORM = 5.0
# Unless it is set, the batch grows with the corpus, so that a small one still gets enough steps.
STEPS_PER_EPOCH, MIN_BATCH_SECONDS, MAX_BATCH_SECONDS = 80, 10, 200
# Unless the epochs are set, a small corpus likewise gets more of them.
MIN_EPOCHS, MAX_EPOCHS, MIN_STEPS = 8, 100, 2000


class Speech(NamedTuple):
    """A row for each utterance. Column 0 is the speech as recorded, and the others its speeds."""

    directory: Path
    entries: list[list[ScpEntry]]
    frames: Integers
    texts: Sequence[str]

    @classmethod
    def read(cls, directory: Path, texts: Mapping[str, str], speeds: Sequence[float]) -> "Speech":
        keys = [[speed_key(name, speed) for speed in (1, *speeds)] for name in texts]
        index = read_index(directory, (key for row in keys for key in row))
        entries = [[index[key] for key in row] for row in keys]
        frames = np.array([[entry.frames for entry in row] for row in entries])
        return cls(directory, entries, frames, list(texts.values()))


class Plan(NamedTuple):
    rows: list[int]
    speeds: list[int]  # columns of the feature table


Batch = tuple[list[Floats], list[list[int]]]  # features (frame, dimension), and target tokens


def alignable(network: CnnBiGru, speech: Speech, tokens: Tokens) -> np.typing.NDArray[np.bool_]:
    """Which utterances, at which speeds, have frames enough for their tokens."""
    needed = np.array([ctc.frames_needed(tokens.encode(text)) for text in speech.texts])
    return np.asarray(np.ceil(speech.frames / network.subsampling) >= needed[:, None])


def training_task(
    network: CnnBiGru, tokens: Tokens, speech: Speech, settings: AsrTrainingSettings, seed: int
) -> Task[Plan, Batch]:
    ctc_loss, usable = ctc.choose_loss(settings.loss), alignable(network, speech, tokens)
    rows = np.flatnonzero(usable.any(axis=1))
    if not len(rows):
        raise UserError("no training utterance has frames enough for its tokens; try larger tokens")
    frames, mean, deviation = speech.frames, network.mean.cpu(), network.deviation.cpu()
    per_second = 1 / frame_seconds(read_asr_features(speech.directory))
    seconds = frames[rows, 0].sum() / per_second
    fitting = np.clip(seconds / STEPS_PER_EPOCH, MIN_BATCH_SECONDS, MAX_BATCH_SECONDS)
    batch_seconds = settings.batch_seconds or fitting
    log.info("%d utterances, %.2f hours, %.0f s a batch", len(rows), seconds / 3600, batch_seconds)

    def batches(epoch: int) -> list[Plan]:
        random = np.random.default_rng([seed, epoch])
        # Speed perturbation: each utterance takes one of its usable speeds, at random.
        speeds = (random.uniform(1, 2, usable.shape) * usable).argmax(axis=1)[rows]
        lengths, max_frames = frames[rows, speeds], batch_seconds * per_second
        chosen = training_batches(lengths, seed, epoch, max_frames=max_frames)
        return [Plan(rows[indices].tolist(), speeds[indices].tolist()) for indices in chosen]

    def load(plan: Plan) -> Batch:
        matrices = [speech.entries[row][speed].read() for row, speed in zip(plan.rows, plan.speeds)]
        return matrices, [tokens.encode(speech.texts[row]) for row in plan.rows]

    def augment(matrix: Floats) -> Floats:
        if not (settings.time_mask_share or settings.feature_mask_share):
            return matrix
        normalised = (torch.from_numpy(matrix) - mean) / deviation
        masked = spec_augment(normalised, settings.time_mask_share, settings.feature_mask_share)
        return (masked * deviation + mean).numpy()

    def loss(batch: Batch) -> torch.Tensor:
        """Masks are drawn here, not in `load`, from the generator that a checkpoint keeps."""
        matrices, targets = batch
        masked = [augment(matrix) for matrix in matrices]
        with fast_products(network.mean.device, network.output.in_features):
            log_probs, lengths = run_network(network, masked)
        return ctc_loss(log_probs, lengths, targets) / sum(map(len, targets))

    def divide(plan: Plan, items: slice) -> tuple[Plan, float]:
        part = Plan(plan.rows[items], plan.speeds[items])
        return part, sum(len(tokens.encode(speech.texts[row])) for row in part.rows)

    return Task(batches, load, loss, divide=divide)


def validate(network: CnnBiGru, tokens: Tokens, speech: Speech, unit: Unit) -> Validation:
    """The score is 100 less the greedy error rate. The loss is over those that can align."""
    pairs: list[tuple[str, str]] = []
    total, count = 0.0, 0
    usable = alignable(network, speech, tokens)[:, 0]
    for rows in sorted_batches(speech.frames[:, 0], FRAMES_PER_BATCH):
        log_probs, lengths = run_network(network, [speech.entries[row][0].read() for row in rows])
        texts = [speech.texts[row] for row in rows]
        pairs += zip(texts, map(tokens.decode, greedy(log_probs, lengths)))
        targets = list(map(tokens.encode, texts))
        kept = [n for n, row in enumerate(rows) if usable[row] and BLANK not in targets[n]]
        if kept:
            targets = [targets[n] for n in kept]
            total += ctc.torch_loss(log_probs[kept], lengths[kept], targets).item()
            count += sum(map(len, targets))
    return Validation(100 - count_errors(pairs, unit).error_rate, total / max(count, 1))


def fit(
    network: CnnBiGru,
    task: Task[Plan, Batch],
    settings: AsrTrainingSettings,
    checkpoints: Path | None,
) -> list[Epoch]:
    optimiser = adamw([(network, settings.learning_rate)], settings.weight_decay)
    epochs = settings.epochs
    if epochs is None:
        epochs = int(np.clip(math.ceil(MIN_STEPS / len(task.batches(1))), MIN_EPOCHS, MAX_EPOCHS))
    schedule = Schedule(epochs, anneal=True, max_gradient_norm=MAX_GRADIENT_NORM)
    return train(network, optimiser, task, schedule, checkpoints)
