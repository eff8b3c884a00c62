"""Encoders in torch as front ends: from an utterance's samples to (layers, statistics).

Each utterance runs alone and on one thread, so its bits depend on no batch and no core count.
"""

import itertools

import numpy as np
import torch

from sertk.core.arrays import Floats
from sertk.encoders.log_mel import whisper_front_end
from sertk.encoders.pooling import pool_plainly, pool_speech
from sertk.encoders.wav2vec2 import Wav2Vec2
from sertk.encoders.whisper import Whisper
from sertk.features.front_ends import FrontEnd
from sertk.features.levelling import levelled_samples
from sertk.features.trimming import mean_over_windows, spoken_span


class PooledWhisper(torch.nn.Module):
    """A module, as the built-in model's ONNX graph is exported from it."""

    def __init__(self, whisper: Whisper, unpooled_layers: int = 0) -> None:
        super().__init__()
        self._whisper, self._unpooled = whisper, unpooled_layers

    def forward(self, log_mel: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        layers = itertools.islice(self._whisper.encode(log_mel), self._unpooled, None)
        return pool_speech(layers, weights)

    @torch.inference_mode()
    def run(self, log_mel: Floats, weights: Floats) -> Floats:
        if self._whisper.device.type == "cpu":
            torch.set_num_threads(1)
        rows: Floats = self(torch.from_numpy(log_mel), torch.from_numpy(weights)).cpu().numpy()
        return rows


def levelled_front_end(encoder: Whisper | Wav2Vec2, unpooled_layers: int) -> FrontEnd:
    if isinstance(encoder, Whisper):
        return whisper_front_end(PooledWhisper(encoder, unpooled_layers).run, encoder.mel_filters)

    @torch.inference_mode()
    def encode(window: Floats) -> Floats:
        torch.set_num_threads(1)
        speech, weights = levelled_samples(window)
        layers = list(encoder(torch.from_numpy(speech)))[unpooled_layers:]
        # The weights are by Whisper's states, and this encoder has another frame rate.
        frames = len(layers[0][0])
        resampled = np.interp(np.linspace(0, 1, frames), np.linspace(0, 1, len(weights)), weights)
        weights = (resampled / resampled.sum()).astype(np.float32)
        rows: Floats = pool_speech(layers, torch.from_numpy(weights)).cpu().numpy()
        return rows

    return lambda samples: mean_over_windows(encode, samples)


class PlainEncoder:
    """The front end of models of format 1: the speech as it was recorded."""

    def __init__(self, encoder: Whisper | Wav2Vec2) -> None:
        self._encoder = encoder

    def __call__(self, samples: Floats) -> Floats:
        torch.set_num_threads(1)
        return mean_over_windows(self._encode, samples[spoken_span(samples)])

    @torch.inference_mode()
    def _encode(self, window: Floats) -> Floats:
        rows: Floats = pool_plainly(self._encoder(torch.tensor(window))).cpu().numpy()
        return rows
