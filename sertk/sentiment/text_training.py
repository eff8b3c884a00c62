"""Trains a text system, on clean texts and on copies with simulated recognition errors."""

from pathlib import Path

import torch

from sertk.core.settings import BaselineSettings, ErnieSettings, TextSettings
from sertk.data.prepare_text import read_texts
from sertk.nn.batching import training_batches
from sertk.nn.distributed import training_device
from sertk.nn.training_loop import Schedule, Task, Validation, adamw, train, validate_classes
from sertk.scoring.training_history import Epoch
from sertk.sentiment.document_logits import Windows, document_logits
from sertk.sentiment.initial_models import plan_baseline, plan_encoder_system
from sertk.sentiment.text_model import TextModel
from sertk.text.error_correction import CharacterModel, Corrector
from sertk.text.normal_form import choose_unit, simplify
from sertk.text.sound_alikes import SoundAlikes

MAX_GRADIENT_NORM = 1.0
Example = tuple[Windows, int]


def fit(
    system: str,
    corpus: Path,
    settings: TextSettings,
    section: ErnieSettings | BaselineSettings,
    seed: int,
    cache: Path | None,
    checkpoints: Path,
) -> tuple[TextModel, list[Epoch]]:
    torch.manual_seed(seed)
    rows, texts = read_texts(corpus, "train")
    labels = sorted({row.label for row in rows})
    if isinstance(section, ErnieSettings):
        plan = plan_encoder_system(system, labels, texts, section, settings.max_tokens)
    else:
        plan = plan_baseline(system, labels, texts, section, settings.max_tokens, seed)
    model, network = plan.model, plan.model.network.to(training_device())
    model.cache = cache
    # Training sees its errors uncorrected, as the corrector knows those texts by heart.
    corrects = isinstance(section, ErnieSettings) and section.correct_sound_alikes
    if corrects and choose_unit(texts) == "character":
        model.corrector = Corrector(CharacterModel.learn(map(simplify, texts)))
    classes = [labels.index(row.label) for row in rows]
    valid = [(row, text) for row, text in zip(*read_texts(corpus, "valid")) if row.label in labels]
    valid_documents = model.documents([text for _, text in valid])
    valid_classes = torch.tensor([labels.index(row.label) for row, _ in valid])
    clean, noisy = model.documents(texts), []
    if settings.training_error_rate:
        errors, rate = SoundAlikes(texts), settings.training_error_rate
        for copy in range(plan.noisy_copies):
            seeds = [f"{seed} {copy} {row.id}" for row in rows]
            corrupted = [errors.for_training(text, rate, s) for text, s in zip(texts, seeds)]
            noisy.append(model.documents(corrupted))

    def batches(epoch: int) -> list[list[Example]]:
        """Each text is clean in one epoch and noisy in the next, half of them out of step."""
        corrupted = noisy[(epoch - 1) // 2 % len(noisy)] if noisy else clean
        chosen = [corrupted[n] if (n + epoch) % 2 else clean[n] for n in range(len(clean))]
        lengths = [sum(map(len, document)) for document in chosen]
        plans = training_batches(lengths, seed, epoch, max_items=settings.batch_size)
        return [[(chosen[n], classes[n]) for n in indices] for indices in plans]

    def loss(examples: list[Example]) -> torch.Tensor:
        documents, targets = zip(*examples)
        logits = document_logits(network, documents, model.device)
        return torch.nn.functional.cross_entropy(logits, torch.tensor(targets, device=model.device))

    def validate() -> Validation:
        logits = document_logits(network, valid_documents, model.device, "validation batches")
        return validate_classes(logits.cpu(), valid_classes)

    rates = (network.front, plan.front_learning_rate), (network.head, plan.head_learning_rate)
    schedule = Schedule(plan.epochs, anneal=plan.anneal, max_gradient_norm=MAX_GRADIENT_NORM)
    task = Task(batches, lambda examples: examples, loss, validate, _divide)
    return model, train(network, adamw(rates, plan.weight_decay), task, schedule, checkpoints)


def _divide(examples: list[Example], items: slice) -> tuple[list[Example], float]:
    return examples[items], len(examples[items])
