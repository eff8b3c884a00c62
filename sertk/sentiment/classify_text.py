"""Sentiment of text, by one of our models or by a Hugging Face classifier."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from sertk.core.arrays import Doubles
from sertk.core.errors import UserError
from sertk.core.files import read_lines
from sertk.core.model_card import CARD_NAME, read_header
from sertk.core.parallel import batched
from sertk.scoring.predictions import most_probable, rounded
from sertk.sentiment.text_systems import POLARITY_HEAD, TEXT_SYSTEMS, SentimentModel, classify
from sertk.text.windows import MAX_CHARACTERS, PretrainedTokeniser

BUILTIN = "builtin"
BUILTIN_DIRECTORY = Path(__file__).parent.parent / "builtin_sentiment"
LINES_AT_A_TIME = 1024
DEFAULT_MAX_TOKENS = 512
PROBE = "It is not what I had hoped for, but thanks, 20 times over! 这个不太好用，可是服务很好。"


class Sentiment(msgspec.Struct):
    line: int
    sentiment: str | None  # none for a blank line
    probs: dict[str, float]


class PretrainedClassifier:
    def __init__(self, name: str) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        from sertk.nn.eight_bits import quantise_linear_layers
        from sertk.nn.pretrained import from_pretrained, pretrained_network, usable_positions
        from sertk.nn.weights import choose_device

        network = pretrained_network(AutoModelForSequenceClassification, name)
        self._network, shape = network.to(choose_device()), network.config
        if shape.num_labels < 2:
            raise UserError(f"{name}: gives a score, not probabilities of labels")
        self.labels = [shape.id2label[number].lower() for number in range(shape.num_labels)]
        limit = usable_positions(network, DEFAULT_MAX_TOKENS)
        self._tokeniser = PretrainedTokeniser(from_pretrained(AutoTokenizer, name), limit)
        quantise_linear_layers(network.base_model, lambda: self.probabilities([PROBE]))

    def probabilities(self, texts: Sequence[str]) -> Doubles:
        import torch

        from sertk.sentiment.document_logits import as_tensors, document_logits
        from sertk.sentiment.text_networks import masked_inputs

        def logits(tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
            inputs = masked_inputs(tokens, lengths, self._network.config)
            return torch.as_tensor(self._network(**inputs).logits)

        with torch.inference_mode():
            documents = as_tensors(self._tokeniser(texts))
            scores = document_logits(
                logits, documents, self._network.device, "batches", in_eight_bits=True
            )
        return scores.double().softmax(dim=1).cpu().numpy()


def load_sentiment_model(name: str) -> SentimentModel:
    """`name` is `builtin`, a model directory, or a Hugging Face classifier's name or folder."""
    if name == BUILTIN:
        return load_stored_model(BUILTIN_DIRECTORY)
    if not (Path(name) / CARD_NAME).is_file():
        return PretrainedClassifier(name)
    return load_stored_model(Path(name))


def load_stored_model(directory: Path, cache: Path | None = None) -> SentimentModel:
    system = read_header(directory).system
    if system == POLARITY_HEAD:
        from sertk.sentiment.polarity_head import load_polarity_head

        return load_polarity_head(directory)
    if system not in TEXT_SYSTEMS:
        raise UserError(f"{directory}: a model of '{system}', not of text")
    from sertk.sentiment.text_model import load

    return load(directory, cache)


def sentiment_of_lines(
    model: SentimentModel, file: BinaryIO, source: object, encoding: str
) -> Iterator[Sentiment]:
    """One answer for every line, blank ones too, so that they can be pasted beside the input."""
    lines, number = read_lines(file, source, encoding, MAX_CHARACTERS), 0
    for block in batched(lines, 1 if file.isatty() else LINES_AT_A_TIME):
        for probs in classify(model, block):
            number += 1
            yield Sentiment(number, most_probable(probs) if probs else None, rounded(probs))
