"""Whisper's encoder for words, in which a few states stand for the padding to thirty seconds.

Unlike the stored keys of `Whisper`, this padding attends to the speech, which matters to the words.
"""

import math
import re
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch.nn import functional

from sertk.core.arrays import Floats
from sertk.encoders.log_mel import plain_log_mel
from sertk.encoders.whisper import SAMPLES_PER_STATE, Whisper

PADDING_STATES = 112  # more would change a few doubtful words, and take longer
# The padding just after the speech, and at the window's end, is unlike the rest and is kept whole.
SILENT_STATES, FINAL_STATES = 40, 8
LINEAR_LAYER = re.compile(r"_proj\.|\.fc")


class PaddedStates(NamedTuple):
    states: torch.Tensor  # state, channel
    log_counts: torch.Tensor  # how many of the full window's states each stands for


class PaddedWhisper(Whisper):
    def __init__(self, encoder: Any, mel_filters: torch.Tensor) -> None:
        """Runs the linear layers of transformers' `encoder`, which may be in 8 bits."""
        weights = {k: v for k, v in encoder.state_dict().items() if not LINEAR_LAYER.search(k)}
        layers, heads = encoder.config.encoder_layers, encoder.config.encoder_attention_heads
        super().__init__(weights | {"mel_filters": mel_filters}, layers, heads)
        self._encoder = encoder

    def encode_with_padding(self, samples: Floats, padding: int = PADDING_STATES) -> PaddedStates:
        """With `padding` states at most. If the window has room for no more, none is left out.

        Most of the padding is sampled at even steps, and attention to a sample is raised by the
        count that it stands for.
        """
        positions, spoken = (
            self._weights["embed_positions.weight"],
            len(samples) // SAMPLES_PER_STATE,
        )
        full = len(positions)
        length = min(spoken + padding, full)
        dense = full if length == full else spoken + SILENT_STATES
        padded = np.pad(samples, (0, dense * SAMPLES_PER_STATE - len(samples)))
        log_mel = torch.from_numpy(plain_log_mel(padded, self.mel_filters))
        frames = self._convolve(log_mel.to(self.device))
        log_counts = frames.new_zeros(length)
        if length < full:
            # Every frame of silence is alike but the last, which sees the convolution's edge.
            frames = torch.cat([frames[:-1], frames[-2].expand(length - dense, -1), frames[-1:]])
            final, samples_kept = full - FINAL_STATES, length - dense - FINAL_STATES
            thinned = positions[torch.linspace(dense, final - 1, samples_kept).long()]
            positions = torch.cat([positions[:dense], thinned, positions[final:]])
            log_counts[dense:-FINAL_STATES] = math.log((final - dense) / samples_kept)
        *_, (last, _) = self._run(frames + positions, log_counts[None], has_stored=False)
        states = functional.layer_norm(last, last.shape[1:], *self._pair("layer_norm"))
        return PaddedStates(states, log_counts)

    def _linear(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return cast(torch.Tensor, self._encoder.get_submodule(name)(states))
