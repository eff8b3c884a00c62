"""Tunes an encoder's top layers on the stored states of those below, with augmentation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from sertk.core.arrays import Doubles, Floats
from sertk.core.files import write_json
from sertk.core.model_card import RATINGS_FORMAT
from sertk.emotion.encoder_system import store_encoder
from sertk.emotion.train_system import Job
from sertk.emotion.tuned_model import NETWORK_FILE, TunedEncoder
from sertk.encoders.whisper import SAMPLES_PER_STATE
from sertk.features.feature_directory import dumped_copies
from sertk.features.feature_reader import ScpEntry, read_index
from sertk.features.front_ends import SAMPLE_RATE
from sertk.nn.batching import training_batches
from sertk.nn.distributed import training_device
from sertk.nn.dnn import activate
from sertk.nn.emotion_loss import EmotionLoss, validate_emotions
from sertk.nn.spec_augment import spec_augment
from sertk.nn.targets import Targets, scorable
from sertk.nn.training_loop import Schedule, Task, Validation, adamw, train
from sertk.nn.weights import write_weights
from sertk.scoring.training_history import HISTORY_FILE

MAX_GRADIENT_NORM = 5.0
UTTERANCES_FOR_STATISTICS = 256
Crops = list[tuple[int, ScpEntry, slice]]  # a training row, one of its copies, and some frames
Batch = tuple[list[Floats], list[int]]


def fit(job: Job) -> dict[str, Doubles]:
    assert job.encoder
    settings, seed, fold = job.settings.tuning, job.settings.seed, job.fold
    torch.set_num_threads(1)  # the folds share the cores, and the bits do not depend on --nj
    torch.manual_seed(seed)
    training, validating = fold.part("train"), scorable(fold.part("valid"), fold)
    originals = dumped_copies(job.features, (row.id for row in training))
    index = read_index(job.features, originals.keys() | {row.id for row in fold.rows})
    copies = defaultdict(list)
    for key, name in originals.items():
        copies[name].append(index[key])
    longest = round(settings.crop_seconds * SAMPLE_RATE / SAMPLES_PER_STATE)
    emotion_loss = EmotionLoss(Targets.of_rows(training, fold))
    device = training_device()
    network = TunedEncoder(job.encoder, len(fold.labels) + len(fold.scales), settings.dropout)
    _estimate_statistics(network.to(device), [index[key] for key in originals], longest)

    def batches(epoch: int) -> list[Crops]:
        """Each utterance once, as it was recorded or as one of its copies."""
        random, crops = np.random.default_rng([seed, epoch]), []
        for number, row in enumerate(training):
            entry = copies[row.id][random.integers(len(copies[row.id]))]
            start = int(random.integers(max(entry.frames - longest, 0) + 1))
            crops.append((number, entry, slice(start, start + longest)))
        # There is no padding to save, and batches of one length would lean to one emotion.
        chosen = training_batches([1] * len(crops), seed, epoch, max_items=settings.batch_size)
        return [[crops[number] for number in numbers] for numbers in chosen]

    def load(crops: Crops) -> Batch:
        return [entry.read()[frames] for _, entry, frames in crops], [row for row, *_ in crops]

    def loss(batch: Batch) -> torch.Tensor:
        shares = settings.time_mask_share, settings.feature_mask_share
        masked = [spec_augment(torch.from_numpy(frames), *shares) for frames in batch[0]]
        return emotion_loss(network(masked), batch[1])

    def validate() -> Validation:
        scores = torch.stack([network.scores(index[row.id].read()) for row in validating])
        return validate_emotions(scores, Targets.of_rows(validating, fold))

    def divide(crops: Crops, items: slice) -> tuple[Crops, float]:
        return crops[items], emotion_loss.weight([row for row, *_ in crops[items]])

    rates: list[tuple[torch.nn.Module, float]] = [
        (network.layers, settings.encoder_learning_rate),
        (network.attention, settings.learning_rate),
        (network.output, settings.learning_rate),
    ]
    task = Task(batches, load, loss, validate if validating else None, divide)
    schedule = Schedule(settings.epochs, anneal=True, max_gradient_norm=MAX_GRADIENT_NORM)
    history = train(network, adamw(rates, settings.weight_decay), task, schedule, job.directory)
    write_json(job.directory / HISTORY_FILE, history)
    write_weights(job.directory / NETWORK_FILE, network.state_dict())
    job.write_card(store_encoder(job), RATINGS_FORMAT)
    scores = {r.id: network.scores(index[r.id].read()) for r in fold.rows if r.part != "train"}
    return {name: activate(s.double().numpy(), len(fold.labels)) for name, s in scores.items()}


@torch.no_grad()
def _estimate_statistics(network: TunedEncoder, entries: Sequence[ScpEntry], longest: int) -> None:
    sample = np.random.default_rng(0).permutation(len(entries))[:UTTERANCES_FOR_STATISTICS]
    matrices = (torch.from_numpy(entries[number].read()[:longest]) for number in sample)
    vectors = torch.stack([network.pool(frames) for frames in matrices])
    network.mean.copy_(vectors.mean(dim=0))
    network.deviation.copy_(vectors.std(dim=0, correction=0).clamp(min=1e-3))
