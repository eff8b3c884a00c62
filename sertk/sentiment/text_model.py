"""A finished text classifier: saving it, loading it, and its probabilities."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch

from sertk.core.arrays import Doubles
from sertk.core.files import read_json, write_json
from sertk.core.model_card import FIRST_FORMAT, STATES_FORMAT, read_card, write_card
from sertk.core.parallel import progress
from sertk.nn.weights import choose_device, load_weights, write_weights
from sertk.sentiment.document_logits import Windows, as_tensors, document_logits
from sertk.sentiment.frozen_states import FrozenStates
from sertk.sentiment.text_networks import Architecture, Embedding, Encoder, Head, TextNetwork
from sertk.text.error_correction import CharacterModel, Corrector
from sertk.text.normal_form import simplify
from sertk.text.windows import Document, PretrainedTokeniser, Vocabulary

ENCODER_FOLDER = "encoder"
VOCABULARY_FILE = "vocabulary.json"
EMBEDDING_FILE = "embedding.safetensors"
HEAD_FILE = "head.safetensors"
CHARACTERS_FILE = "characters.json"


class FrontEnd(msgspec.Struct):
    architecture: Architecture
    tuned_layers: int | None
    corrects: bool = False


@dataclass
class TextModel:
    labels: list[str]
    front_end: FrontEnd
    tokeniser: PretrainedTokeniser | Vocabulary
    network: TextNetwork
    cache: Path | None = None  # for the frozen layers' states
    corrector: Corrector | None = None

    @property
    def device(self) -> torch.device:
        return self.network.head.output.weight.device

    def documents(self, texts: Sequence[str]) -> list[Windows]:
        return self._inputs(self.tokeniser(list(map(simplify, texts))))

    @torch.no_grad()
    def probabilities(self, texts: Sequence[str]) -> Doubles:
        if self.corrector:
            corrected = (self.corrector(simplify(text)) for text in texts)
            texts = list(progress(corrected, "correcting texts", len(texts)))
        logits = document_logits(self.network, self.documents(texts), self.device, "batches")
        return logits.double().softmax(dim=1).cpu().numpy()

    def save(self, directory: Path, system: str) -> None:
        front_end = msgspec.structs.replace(self.front_end, corrects=bool(self.corrector))
        shape = front_end.architecture
        is_first = shape.residual_links and shape.pooling == "mean_max"
        write_card(
            directory, system, self.labels, front_end, FIRST_FORMAT if is_first else STATES_FORMAT
        )
        if self.corrector:
            write_json(directory / CHARACTERS_FILE, self.corrector.model)
        write_weights(directory / HEAD_FILE, self.network.head.state_dict())
        if isinstance(self.tokeniser, Vocabulary):
            write_json(directory / VOCABULARY_FILE, list(self.tokeniser.numbers))
            write_weights(directory / EMBEDDING_FILE, self.network.front.state_dict())
        else:
            assert isinstance(self.network.front, Encoder)
            self.network.front.model.save_pretrained(directory / ENCODER_FOLDER)
            self.tokeniser.tokenizer.save_pretrained(directory / ENCODER_FOLDER)

    @functools.cached_property
    def _inputs(self) -> Callable[[Sequence[Document]], list[Windows]]:
        front = self.network.front
        if self.cache and isinstance(front, Encoder) and front.frozen:
            return FrozenStates(front, self.cache)
        return as_tensors


def open_encoder(
    name: str | Path, tuned_layers: int | None, max_tokens: int
) -> tuple[Encoder, PretrainedTokeniser]:
    from transformers import AutoModel, AutoTokenizer

    from sertk.nn.pretrained import from_pretrained, pretrained_network, usable_positions

    model = pretrained_network(AutoModel, name)
    limit = usable_positions(model, max_tokens)
    tokeniser = PretrainedTokeniser(from_pretrained(AutoTokenizer, name), limit)
    return Encoder(model, tuned_layers), tokeniser


def load(directory: Path, cache: Path | None = None) -> TextModel:
    card = read_card(directory, FrontEnd)
    shape = card.front_end.architecture
    front: Encoder | Embedding
    tokeniser: PretrainedTokeniser | Vocabulary
    if shape.front == "encoder":
        (directory / ENCODER_FOLDER).stat()  # or else its name would be sought on the hub
        tuned_layers = card.front_end.tuned_layers
        front, tokeniser = open_encoder(directory / ENCODER_FOLDER, tuned_layers, shape.max_tokens)
    else:
        tokens = read_json(directory / VOCABULARY_FILE, list[str])
        tokeniser = Vocabulary.of(tokens, shape.front == "words", shape.max_tokens)
        front = Embedding(1 + len(tokens), shape.inputs)
        load_weights(front, directory / EMBEDDING_FILE)
    head = Head(shape, len(card.labels))
    load_weights(head, directory / HEAD_FILE)
    network = TextNetwork(front, head).to(choose_device()).eval()
    model = TextModel(card.labels, card.front_end, tokeniser, network, cache)
    if card.front_end.corrects:
        model.corrector = Corrector(read_json(directory / CHARACTERS_FILE, CharacterModel))
    return model
