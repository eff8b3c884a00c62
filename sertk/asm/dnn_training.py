"""Trains the feed-forward classifier on fixed vectors."""

import itertools
from typing import NamedTuple

import numpy as np
import torch

from sertk.core.arrays import Floats
from sertk.core.settings import DnnSettings
from sertk.nn.dnn import Dnn
from sertk.nn.emotion_loss import EmotionLoss, validate_emotions
from sertk.nn.targets import Targets
from sertk.nn.training_loop import Schedule, Task, Validation, adamw, train
from sertk.scoring.training_history import Epoch


class Examples(NamedTuple):
    vectors: Floats  # (utterance, dimension)
    targets: Targets


def fit_dnn(
    training: Examples, validation: Examples | None, settings: DnnSettings, seed: int
) -> tuple[Dnn, list[Epoch]]:
    torch.set_num_threads(1)  # as fast at this size, and the same bits on any number of cores
    torch.manual_seed(seed)
    # One scale serves all dimensions: an SVD's later ones are small because they matter less.
    centre = training.vectors.mean(axis=0)
    scale = float((training.vectors - centre).std()) or 1.0
    inputs = torch.from_numpy((training.vectors - centre) / scale)
    loss = EmotionLoss(training.targets, settings.balance_classes)
    network = build_network(inputs.shape[1], np.hstack(training.targets).shape[1], settings)

    def validate() -> Validation:
        assert validation is not None
        scores = network(torch.from_numpy((validation.vectors - centre) / scale))
        return validate_emotions(scores, validation.targets)

    task: Task[torch.Tensor, torch.Tensor] = Task(
        batches=lambda _: torch.split(torch.randperm(len(inputs)), settings.batch_size),
        load=lambda rows: rows,
        loss=lambda rows: loss(network(inputs[rows]), rows.tolist()),
        validate=validate if validation else None,
    )
    optimiser = adamw([(network, settings.learning_rate)], settings.weight_decay)
    history = train(network, optimiser, task, Schedule(settings.epochs, settings.patience))
    return export(network, centre, scale), history


def build_network(dimension: int, outputs: int, settings: DnnSettings) -> torch.nn.Sequential:
    widths = [dimension, *settings.hidden]
    layers: list[torch.nn.Module] = []
    for before, after in itertools.pairwise(widths):
        layers += [torch.nn.Linear(before, after), torch.nn.ReLU()]
        layers.append(torch.nn.Dropout(settings.dropout))
    return torch.nn.Sequential(*layers, torch.nn.Linear(widths[-1], outputs))


def export(network: torch.nn.Sequential, centre: Floats, scale: float) -> Dnn:
    """Folds the normalisation of the inputs into the first layer."""
    layers = []
    for layer in network:
        if isinstance(layer, torch.nn.Linear):
            layers.append((layer.weight.detach().numpy(), layer.bias.detach().numpy()))
    (weight, bias), *rest = layers
    weight = weight / np.float32(scale)
    return Dnn(((weight, bias - (weight * centre).sum(axis=1)), *rest))
