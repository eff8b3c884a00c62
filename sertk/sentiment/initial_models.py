"""Builds each text system as it is before training, and plans its training."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from sertk.core.cpu_config import CPU_CONFIG
from sertk.core.devices import has_gpu
from sertk.core.disks import scratch_directory
from sertk.core.settings import BaselineSettings, ErnieSettings
from sertk.sentiment.ernie_schedules import encoder_schedule
from sertk.sentiment.text_model import FrontEnd, TextModel, open_encoder
from sertk.sentiment.text_networks import Architecture, Embedding, Head, TextNetwork
from sertk.text.windows import Vocabulary, split_text

log = logging.getLogger(__name__)
GENERATED_ENCODER = "generated"
WORD2VEC_EPOCHS = 20
EMBEDDING_DEVIATION = 0.3


class Plan(NamedTuple):
    model: TextModel
    epochs: int
    front_learning_rate: float
    head_learning_rate: float
    noisy_copies: int
    weight_decay: float = 0.01
    anneal: bool = True


def plan_encoder_system(
    system: str, labels: list[str], texts: Sequence[str], settings: ErnieSettings, max_tokens: int
) -> Plan:
    schedule = encoder_schedule(settings, has_gpu())
    if schedule != encoder_schedule(settings, on_gpu=True):
        log.info("no GPU, so a lighter schedule, by %s", CPU_CONFIG)
    log.info(
        "tuning %s layers at a rate of %g, for %d epochs",
        "all" if schedule.tuned_layers is None else f"the top {schedule.tuned_layers}",
        schedule.encoder_learning_rate,
        schedule.epochs,
    )
    with scratch_directory() as scratch:
        generated = settings.encoder == GENERATED_ENCODER
        name = write_tiny_ernie(scratch, texts) if generated else settings.encoder
        front, tokeniser = open_encoder(name, schedule.tuned_layers, max_tokens)
    shape = Architecture(
        front="encoder",
        head="bilstm" if system == "ernie_bilstm" else "first_token",
        inputs=front.model.config.hidden_size,
        width=settings.lstm_width,
        layers=settings.lstm_layers,
        dropout=settings.dropout,
        max_tokens=max_tokens,
        residual_links=settings.residual_links,
        pooling=settings.pooling,
    )
    network = TextNetwork(front, Head(shape, len(labels)))
    model = TextModel(labels, FrontEnd(shape, schedule.tuned_layers), tokeniser, network)
    rates = schedule.encoder_learning_rate, settings.learning_rate
    return Plan(
        model,
        schedule.epochs,
        *rates,
        schedule.noisy_copies,
        settings.weight_decay,
        settings.anneal,
    )


def plan_baseline(
    system: str,
    labels: list[str],
    texts: Sequence[str],
    settings: BaselineSettings,
    max_tokens: int,
    seed: int,
) -> Plan:
    into_words = system == "word2vec_bilstm"
    vocabulary = Vocabulary.learn(texts, into_words, max_tokens)
    front = Embedding(1 + len(vocabulary.numbers), settings.embedding_width)
    torch.nn.init.normal_(front.weight, std=EMBEDDING_DEVIATION)
    if into_words and vocabulary.numbers:
        front.weight.data[1:] = _word2vec(texts, vocabulary, settings.embedding_width, seed)
    shape = Architecture(
        front="words" if into_words else "characters",
        head="rnn" if system == "rnn" else "bilstm",
        inputs=settings.embedding_width,
        width=settings.width,
        layers=1,
        dropout=settings.dropout,
        max_tokens=max_tokens,
    )
    network = TextNetwork(front, Head(shape, len(labels)))
    model = TextModel(labels, FrontEnd(shape, None), vocabulary, network)
    rate = settings.learning_rate
    return Plan(model, settings.epochs, rate, rate, settings.noisy_copies)


def write_tiny_ernie(directory: Path, texts: Sequence[str]) -> Path:
    """A small ERNIE with random weights, for runs that only prove the plumbing."""
    from transformers import BertTokenizer, ErnieConfig, ErnieModel

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set("".join(texts)))]
    BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(directory)
    shape = ErnieConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=64,
    )
    ErnieModel(shape).save_pretrained(directory)
    return directory


def _word2vec(texts: Sequence[str], vocabulary: Vocabulary, width: int, seed: int) -> torch.Tensor:
    """Skip-gram vectors from the training texts alone."""
    from sertk.sentiment.skip_gram import train_skip_gram

    numbers, split = vocabulary.numbers, (split_text(text, into_words=True) for text in texts)
    sentences = [[numbers[word] - 1 for word in words if word in numbers] for words in split]
    return torch.from_numpy(train_skip_gram(sentences, len(numbers), width, WORD2VEC_EPOCHS, seed))
