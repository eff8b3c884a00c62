"""The times of Whisper's tokens, by dynamic time warping on its cross-attention.

This is the method of OpenAI's `word_timestamps`, with transformers' filter and DTW.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers.models.whisper.generation_whisper import _dynamic_time_warping, _median_filter
from transformers.models.whisper.tokenization_whisper import _split_tokens_on_unicode

from sertk.asr.whisper_decoder import DecoderBatch, Head
from sertk.asr.whisper_encoder import PaddedStates
from sertk.asr.word_times import Timed

SECONDS_PER_STATE = 0.02


class Aligner:
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self._network, self._tokenizer, self.heads = network, tokenizer, alignment_heads(network)
        self._filter_width: int = network.config.median_filter_width
        shape = network.config.decoder_attention_heads, -1
        keys = [layer.encoder_attn.k_proj.weight for layer in network.model.decoder.layers]
        self._keys = torch.stack([keys[n].unflatten(0, shape)[head] for n, head in self.heads])

    def timed_tokens(
        self, tokens: Sequence[int], queries: torch.Tensor, encoded: PaddedStates, seconds: float
    ) -> list[Timed]:
        """Query n is the one that chose token n. Tokens that share a character come joined."""
        if not tokens:
            return []
        states = max(1, int(seconds / SECONDS_PER_STATE))
        similarity = self._similarity(queries[: len(tokens) + 1], encoded, states)
        rows, columns = _dynamic_time_warping(-similarity.double().cpu().numpy())
        starts = columns[np.diff(rows, prepend=-1) > 0] * SECONDS_PER_STATE
        times = [*starts.tolist(), seconds]  # a decoder that ran out of room chose no end token
        texts, _, groups = _split_tokens_on_unicode(self._tokenizer, list(tokens))
        return [Timed(text, times[g[0]], times[g[-1] + 1]) for text, g in zip(texts, groups)]

    def force(
        self, prompt: list[int], tokens: list[int], encoded: PaddedStates, seconds: float
    ) -> list[Timed]:
        """For tokens whose queries were not kept, which the decoder is fed again."""
        decoder = DecoderBatch(self._network, [encoded], self.heads)
        tokens = tokens[: self._network.config.max_target_positions - len(prompt)]
        decoder.step([prompt + tokens])
        return self.timed_tokens(tokens, decoder.queries(0)[len(prompt) - 1 :], encoded, seconds)

    def _similarity(self, queries: torch.Tensor, encoded: PaddedStates, states: int) -> Any:
        """(token, state): the attention, standardised over tokens, smoothed and averaged."""
        projected = torch.einsum("thc,hcw->htw", queries, self._keys) * queries.shape[2] ** -0.5
        weights = (projected @ encoded.states.T + encoded.log_counts).softmax(2)[..., :states]
        deviation, mean = torch.std_mean(weights, dim=1, keepdim=True, correction=0)
        standardised = ((weights - mean) / deviation).nan_to_num(0, 0, 0)
        return _median_filter(standardised, self._filter_width).mean(0)


def alignment_heads(network: Any) -> list[Head]:
    """Those that the checkpoint lists, or else the decoder's upper half, as OpenAI's code takes.

    A distilled model may list the heads of its teacher, in layers that it does not have.
    """
    layers, heads = network.config.decoder_layers, network.config.decoder_attention_heads
    listed = getattr(network.generation_config, "alignment_heads", None) or []
    if listed and all(layer < layers and head < heads for layer, head in listed):
        return [(layer, head) for layer, head in listed]
    return list(itertools.product(range(layers // 2, layers), range(heads)))
