"""Sentiment of text, with the same pretrained classifier on each side."""

import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from benchmarks.texts import labelled_reviews
from benchmarks.timing import Accuracy, Case, Trial
from sertk.sentiment.classify_text import load_sentiment_model, sentiment_of_lines

CLASSIFIER, REVIEWS = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", 1000
PEER_BATCH = 32
LEAST_AGREEMENT = 0.85  # 8 bits move the peer's answers too, and it cuts long texts off


def sentiment_vs_transformers(trial: Trial) -> Iterator[Case]:
    """transformers has no 8 bits of its own for a CPU, so the second case takes torch's."""
    import torch
    from transformers import pipeline

    texts, labels = zip(*labelled_reviews(trial.texts, round(REVIEWS * trial.scale)))
    model, stock = load_sentiment_model(CLASSIFIER), pipeline("text-classification", CLASSIFIER)

    def by_peer(texts: Sequence[str]) -> list[str]:
        lengths = map(len, stock.tokenizer(list(texts), truncation=True).input_ids)
        order = np.argsort(list(lengths))
        rows = stock([texts[n] for n in order], batch_size=PEER_BATCH, truncation=True)
        return [rows[n]["label"].lower() for n in order.argsort()]

    def by_sertk(texts: Sequence[str]) -> list[str | None]:
        file = io.BytesIO("\n".join(texts).encode())
        return [answer.sentiment for answer in sentiment_of_lines(model, file, "", "utf-8")]

    def case(name: str, counts: bool) -> Case:
        by_peer(texts[:8])
        by_sertk(texts[:8])
        timing = trial.race(
            lambda: by_peer(texts),
            lambda: by_sertk(texts),
            agree=lambda theirs, ours: _share_equal(theirs, ours) > LEAST_AGREEMENT,
            rounds=2,
        )
        accuracy = None
        if trial.with_peer and all(labels):
            peer, sertk = (100 * _share_equal(side, labels) for side in timing.answers)
            accuracy = Accuracy("% right", peer, sertk)
        return Case(name, len(texts), "reviews", timing, counts, accuracy)

    yield case("reviews", counts=True)
    with warnings.catch_warnings(action="ignore"):  # that torch will drop this
        quantise: Any = torch.ao.quantization.quantize_dynamic
        quantise(stock.model, {torch.nn.Linear}, inplace=True)
        yield case("reviews, 8 bits", counts=False)


def _share_equal(one: Sequence[object], other: Sequence[object]) -> float:
    return sum(a == b for a, b in zip(one, other)) / len(one)
