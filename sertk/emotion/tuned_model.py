"""A Whisper whose top layers are tuned, under attentive statistics pooling and a linear layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from sertk.core.arrays import Doubles, Floats
from sertk.core.model_card import read_card
from sertk.emotion.encoder_system import ENCODER_FOLDER
from sertk.encoders.pooling import pool_speech
from sertk.encoders.prepared_encoder import Description, load_frames, read_description
from sertk.encoders.whisper import SAMPLES_PER_STATE, Whisper
from sertk.features.front_ends import SAMPLE_RATE, FrontEnd
from sertk.features.trimming import LONGEST_WINDOW, equal_windows
from sertk.nn.dnn import activate
from sertk.nn.weights import choose_device, load_weights

NETWORK_FILE = "network.safetensors"
ATTENTION_WIDTH = 128
VARIANCE_FLOOR = 1e-8  # the square root has no gradient at 0


class TunedEncoder(nn.Module):
    mean: torch.Tensor  # of the pooled statistics, before any tuning
    deviation: torch.Tensor

    def __init__(self, encoder: Path, outputs: int, dropout: float = 0) -> None:
        super().__init__()
        description = read_description(encoder)
        self._first, width = description.lower_layers, description.width
        self._whisper = Whisper.open(encoder, description.layers, single=True)
        self.layers = nn.ParameterDict(self._whisper.unfreeze(self._first))
        # It starts at zero, so that all frames weigh alike (Okabe et al. 2018).
        last = nn.Linear(ATTENTION_WIDTH, 1, bias=False)
        self.attention = nn.Sequential(nn.Linear(width, ATTENTION_WIDTH), nn.Tanh(), last)
        inner = len(self.layers[f"layers_{self._first}_fc1_bias"])
        size = (description.layers - self._first) * (width + inner)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("deviation", torch.ones(size))
        self.dropout, self.output = nn.Dropout(dropout), nn.Linear(size, outputs)
        for weight in last.weight, self.output.weight, self.output.bias:
            nn.init.zeros_(weight)

    def pool(self, frames: torch.Tensor) -> torch.Tensor:
        """From one utterance's states below the tuned layers to its statistics."""
        layers = list(self._whisper.resume(frames.to(self.mean.device), self._first))
        top = layers[-1][0]
        with torch.autocast(top.device.type, enabled=False):
            scores = self.attention(nn.functional.layer_norm(top, top.shape[1:]))[:, 0]
            return pool_speech(layers, scores.softmax(dim=0), VARIANCE_FLOOR).flatten()

    def forward(self, utterances: Sequence[torch.Tensor]) -> torch.Tensor:
        vectors = (torch.stack([self.pool(u) for u in utterances]) - self.mean) / self.deviation
        # Scaled so that one rate suits encoders of any width.
        scores: torch.Tensor = self.output(self.dropout(vectors) / len(self.mean) ** 0.25)
        return scores

    @torch.no_grad()
    def scores(self, frames: Floats) -> torch.Tensor:
        """Each utterance runs alone and on one thread, so that all callers get the same bits."""
        torch.set_num_threads(1)
        windows = equal_windows(frames, LONGEST_WINDOW // SAMPLES_PER_STATE)
        scores: torch.Tensor = self([torch.from_numpy(window) for window in windows])
        return scores.mean(dim=0).cpu()


@dataclass(frozen=True)
class TunedModel:
    labels: list[str]
    front_end: FrontEnd
    network: TunedEncoder
    sample_rate: int = SAMPLE_RATE

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        scores = self.network.scores(self.front_end(samples))
        return activate(scores.double().numpy(), len(self.labels))


def load(directory: Path) -> TunedModel:
    card, encoder = read_card(directory, Description), directory / ENCODER_FOLDER
    network = TunedEncoder(encoder, len(card.labels) + len(card.scales))
    load_weights(network, directory / NETWORK_FILE)
    return TunedModel(card.labels, load_frames(encoder), network.to(choose_device()).eval())
