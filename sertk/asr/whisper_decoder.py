"""Whisper's decoder over a batch of segments, a step at a time, on transformers' layers."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from sertk.asr.whisper_encoder import PaddedStates

Head = tuple[int, int]  # a layer, and a head of its cross-attention


class DecoderBatch:
    """Segments may differ in length, as each attends alone to its own states.

    Keeps the cross-attention queries of `heads`, so that word times need no second pass.
    """

    def __init__(
        self, network: Any, encoded: Sequence[PaddedStates], heads: Sequence[Head] = ()
    ) -> None:
        self._network, self._layers = network, network.model.decoder.layers
        self._encoded, self._heads = encoded, heads
        self._segments = list(range(len(encoded)))  # those still in the batch
        self._past: dict[int, torch.Tensor] = {}  # each layer's keys and values of the tokens
        self._queries: list[list[torch.Tensor]] = [[] for _ in encoded]

    def step(self, tokens: list[list[int]]) -> torch.Tensor:
        """The logits of each segment's next token. Only the first step may give several tokens."""
        decoder = self._network.model.decoder
        states = decoder.embed_tokens(torch.tensor(tokens, device=self._network.device))
        first = self._past[0].shape[3] if self._past else 0
        states = states + decoder.embed_positions.weight[first : first + len(tokens[0])]
        queries = []
        for number, layer in enumerate(self._layers):
            states = states + self._attend_to_tokens(number, layer.self_attn_layer_norm(states))
            projected = layer.encoder_attn.q_proj(layer.encoder_attn_layer_norm(states))
            queries.append(self._by_head(projected))
            states = states + self._attend_to_speech(number, queries[-1])
            hidden = layer.activation_fn(layer.fc1(layer.final_layer_norm(states)))
            states = states + layer.fc2(hidden)
        if self._heads:
            chosen = torch.stack([queries[layer][:, head] for layer, head in self._heads], dim=2)
            for segment, kept in zip(self._segments, chosen):
                self._queries[segment].append(kept)
        logits: torch.Tensor = self._network.proj_out(decoder.layer_norm(states[:, -1]))
        return logits

    def keep(self, rows: list[int]) -> None:
        self._segments = [self._segments[row] for row in rows]
        self._past = {number: past[:, rows] for number, past in self._past.items()}

    def queries(self, segment: int) -> torch.Tensor:
        """(token, head, channel), for each token that the segment has been given."""
        return torch.cat(self._queries[segment])

    def _attend_to_tokens(self, number: int, states: torch.Tensor) -> Any:
        attention, is_first = self._layers[number].self_attn, number not in self._past
        projected = attention.k_proj(states), attention.v_proj(states)
        new = torch.stack([self._by_head(part) for part in projected])
        self._past[number] = new if is_first else torch.cat([self._past[number], new], dim=3)
        queries, (keys, values) = self._by_head(attention.q_proj(states)), self._past[number]
        attended = functional.scaled_dot_product_attention(
            queries, keys, values, is_causal=is_first
        )
        return attention.out_proj(attended.transpose(1, 2).flatten(2))

    def _attend_to_speech(self, number: int, queries: torch.Tensor) -> Any:
        """A segment has far fewer tokens than states, so the projections go to the queries' side.

        That is (q K) x for q (K x), and V (p x) for p (V x); no keys or values are stored.
        """
        attention, (_, heads, count, channels) = self._layers[number].encoder_attn, queries.shape
        to_keys = attention.k_proj.weight.view(heads, channels, -1)
        to_values = attention.v_proj.weight.view(heads, channels, -1).transpose(1, 2)
        attended = []
        for query, segment in zip(queries * channels**-0.5, self._segments):
            states, log_counts = self._encoded[segment]
            # The padding must count in full, or the decoder repeats short segments.
            scores = torch.addmm(log_counts, (query @ to_keys).flatten(0, 1), states.T)
            attended.append((scores.softmax(dim=1) @ states).view(heads, count, -1) @ to_values)
        joined = torch.stack(attended).transpose(1, 2).flatten(2)
        return attention.out_proj(joined + attention.v_proj.bias)

    def _by_head(self, states: torch.Tensor) -> torch.Tensor:
        heads = self._network.config.decoder_attention_heads
        return states.view(*states.shape[:2], heads, -1).transpose(1, 2)
