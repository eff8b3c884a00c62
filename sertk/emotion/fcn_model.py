"""A finished attention FCN, from samples to posteriors and ratings."""

from dataclasses import dataclass
from pathlib import Path

import torch

from sertk.core.arrays import Doubles, Floats
from sertk.core.model_card import read_card
from sertk.emotion.attention_fcn import AttentionFcn, FcnShape
from sertk.features.front_ends import SAMPLE_RATE
from sertk.features.spectrogram import BINS, FRAMES_PER_SECOND, speech_spectrogram
from sertk.features.trimming import equal_windows
from sertk.nn.dnn import activate
from sertk.nn.weights import choose_device, load_weights

NETWORK_FILE = "network.safetensors"
LONGEST_WINDOW = 30 * FRAMES_PER_SECOND


@dataclass(frozen=True)
class FcnModel:
    labels: list[str]
    network: AttentionFcn
    sample_rate: int = SAMPLE_RATE

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        return self.classify(speech_spectrogram(samples))

    def classify(self, spectrogram: Floats) -> Doubles:
        return activate(self.scores(spectrogram).double().numpy(), len(self.labels))

    @torch.no_grad()
    def scores(self, spectrogram: Floats) -> torch.Tensor:
        """Each utterance runs alone and on one thread, so that all callers get the same bits."""
        torch.set_num_threads(1)
        windows = [self._batch(window) for window in equal_windows(spectrogram, LONGEST_WINDOW)]
        return torch.cat([self.network(window) for window in windows]).mean(dim=0).cpu()

    @torch.no_grad()
    def attend(self, spectrogram: Floats) -> tuple[Floats, Floats]:
        """The utterance's embedding, and the attention by time and frequency."""
        vectors, attention = self.network.attend(self._batch(spectrogram))
        return vectors[0].cpu().numpy(), attention[0].cpu().numpy()

    def _batch(self, spectrogram: Floats) -> torch.Tensor:
        return torch.from_numpy(spectrogram)[None].to(self.network.mean.device)


def load(directory: Path) -> FcnModel:
    card = read_card(directory, FcnShape)
    network = AttentionFcn(card.front_end, BINS, len(card.labels) + len(card.scales))
    load_weights(network, directory / NETWORK_FILE)
    return FcnModel(card.labels, network.to(choose_device()).eval())
