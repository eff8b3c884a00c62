"""Trains the attention FCN on random crops of spectrograms that stream from disk."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch

from sertk.core.arrays import Doubles, Floats
from sertk.core.cpu_config import CPU_CONFIG
from sertk.core.devices import has_gpu
from sertk.core.files import write_json
from sertk.core.settings import FcnSettings
from sertk.emotion.attention_fcn import AttentionFcn, FcnShape
from sertk.emotion.fcn_model import NETWORK_FILE, FcnModel
from sertk.emotion.fcn_options import fcn_width
from sertk.emotion.train_system import Job
from sertk.features.feature_reader import read_index, read_matrices
from sertk.features.spectrogram import BINS, FRAMES_PER_SECOND
from sertk.nn.batching import training_batches
from sertk.nn.distributed import training_device
from sertk.nn.emotion_loss import EmotionLoss, validate_emotions
from sertk.nn.targets import Targets, scorable
from sertk.nn.training_loop import Schedule, Task, Validation, adamw, train
from sertk.nn.weights import write_weights
from sertk.scoring.training_history import HISTORY_FILE

log = logging.getLogger(__name__)
MAX_GRADIENT_NORM = 5.0
Crops = list[tuple[int, slice]]  # a row of the feature table, and its frames


def fit(job: Job) -> dict[str, Doubles]:
    settings, seed, labels = job.settings.fcn, job.settings.seed, job.fold.labels
    torch.set_num_threads(1)  # the folds share the cores, and the bits do not depend on --nj
    torch.manual_seed(seed)
    training = job.fold.part("train")
    utterances = training + job.fold.part("valid") + job.fold.part("test")
    index = read_index(job.features, [u.id for u in utterances])
    entries = [index[u.id] for u in utterances]
    lengths = [entry.frames for entry in entries[: len(training)]]
    shape = FcnShape(_width(settings), settings.attention_scale, settings.dropout)
    network = AttentionFcn(shape, BINS, len(labels) + len(job.fold.scales))
    _estimate_cmvn(network, read_matrices(entries[: len(training)]))
    if settings.initial_weights:
        network.start_from_images(Path(settings.initial_weights))
    device = training_device()
    model = FcnModel(labels, network.to(device))
    emotion_loss = EmotionLoss(Targets.of_rows(training, job.fold), settings.balance_classes)
    validating = scorable(job.fold.part("valid"), job.fold)

    def load(crops: Crops) -> tuple[torch.Tensor, list[int]]:
        images = np.stack([entries[row].read()[frames] for row, frames in crops])
        return torch.from_numpy(images).to(device), [row for row, _ in crops]

    def validate() -> Validation:
        scores = torch.stack([model.scores(index[row.id].read()) for row in validating])
        return validate_emotions(scores, Targets.of_rows(validating, job.fold))

    def divide(crops: Crops, items: slice) -> tuple[Crops, float]:
        return crops[items], emotion_loss.weight([row for row, _ in crops[items]])

    task = Task(
        lambda epoch: _crops(lengths, settings, seed, epoch),
        load,
        lambda batch: emotion_loss(network(batch[0]), batch[1]),
        validate if validating else None,
        divide,
    )
    optimiser = adamw([(network, settings.learning_rate)], settings.weight_decay)
    schedule = Schedule(settings.epochs, anneal=True, max_gradient_norm=MAX_GRADIENT_NORM)
    history = train(network, optimiser, task, schedule, job.directory)
    write_json(job.directory / HISTORY_FILE, history)
    write_weights(job.directory / NETWORK_FILE, network.state_dict())
    job.write_card(shape)
    rows = range(len(training), len(utterances))
    return {utterances[row].id: model.classify(entries[row].read()) for row in rows}


def _width(settings: FcnSettings) -> float:
    width = fcn_width(settings, has_gpu())
    if width != fcn_width(settings, on_gpu=True):
        log.info("no GPU, so a lighter network, by %s: %g of AlexNet's maps", CPU_CONFIG, width)
    return width


def _estimate_cmvn(network: AttentionFcn, spectrograms: Iterable[Floats]) -> None:
    sums = np.zeros((3, BINS))  # of order 0, 1 and 2
    for frames in spectrograms:
        sums += np.stack([frames**0, frames, frames**2]).sum(axis=1, dtype=float)
    _, mean, square = torch.tensor(sums / sums[0])
    network.mean.copy_(mean)
    network.deviation.copy_((square - mean**2).clamp(min=1e-6).sqrt())


def _crops(lengths: Sequence[int], settings: FcnSettings, seed: int, epoch: int) -> list[Crops]:
    """A batch's utterances are cut to one length, so that there is no padding to attend to."""
    rng = np.random.default_rng([seed, epoch])
    longest = round(settings.crop_seconds * FRAMES_PER_SECOND)
    batches = []
    capped = np.minimum(lengths, longest)
    for rows in training_batches(capped, seed, epoch, max_items=settings.batch_size):
        size = int(capped[rows].min())
        starts = (int(rng.integers(lengths[row] - size + 1)) for row in rows)
        batches.append([(row, slice(start, start + size)) for row, start in zip(rows, starts)])
    return batches
