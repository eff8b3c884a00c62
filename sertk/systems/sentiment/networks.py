"""The text networks. Each is a front, which gives a vector a token, under a head."""

from typing import Any, Literal

import msgspec
import torch
from torch import nn

from sertk.core.errors import UserError
from sertk.nn.batching import length_mask
from sertk.nn.precision import fast_products
from sertk.nn.recurrent import Bidirectional


class Architecture(msgspec.Struct, frozen=True):
    front: Literal["encoder", "characters", "words"]
    head: Literal["first_token", "rnn", "bilstm"]
    inputs: int  # the front's width
    width: int
    layers: int
    dropout: float
    max_tokens: int


class Encoder(nn.Module):
    """A BERT-like model, such as ERNIE, whose lower layers may be frozen and run ahead of time."""

    def __init__(self, model: Any, tuned_layers: int | None = None) -> None:
        super().__init__()
        if not hasattr(model, "embeddings") or not hasattr(getattr(model, "encoder", 0), "layer"):
            raise UserError(f"{model.name_or_path}: not an encoder of BERT's or ERNIE's build")
        self.model = model
        layers = model.encoder.layer
        self.frozen = 0 if tuned_layers is None else max(0, len(layers) - tuned_layers)
        model.requires_grad_(self.frozen == 0)
        layers[self.frozen :].requires_grad_(True)
        if getattr(model, "pooler", None):
            model.pooler.requires_grad_(False)

    def lower(self, tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        states = self.model.embeddings(input_ids=tokens)
        return self._through(self.model.encoder.layer[: self.frozen], states, lengths)

    def forward(self, batch: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """Takes token numbers, or the states that `lower` made of them."""
        states = batch.float() if batch.is_floating_point() else self.lower(batch, lengths)
        return self._through(self.model.encoder.layer[self.frozen :], states, lengths)

    @staticmethod
    def _through(layers: Any, states: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        padding = ~length_mask(lengths, states.shape[1])[:, None, None]
        bias = states.new_zeros(padding.shape).masked_fill(padding, -torch.inf)
        with fast_products(states.device, states.shape[2]):
            for layer in layers:
                states = layer(states, bias)
        return states


class Embedding(nn.Embedding):
    def forward(self, tokens: torch.Tensor, _lengths: torch.Tensor | None = None) -> torch.Tensor:
        return super().forward(tokens)


class Head(nn.Module):
    def __init__(self, shape: Architecture, classes: int) -> None:
        super().__init__()
        self.kind = shape.head
        self.dropout = nn.Dropout(shape.dropout)
        if shape.head == "first_token":
            self.layers, pooled = nn.ModuleList(), shape.inputs
        elif shape.head == "rnn":
            self.layers = nn.ModuleList([nn.RNN(shape.inputs, shape.width, batch_first=True)])
            pooled = 2 * shape.width
        else:
            widths = [shape.inputs] + [2 * shape.width] * (shape.layers - 1)
            self.layers = nn.ModuleList(Bidirectional(nn.LSTM, n, shape.width) for n in widths)
            pooled = 4 * shape.width
        self.output = nn.Linear(pooled, classes)

    def forward(self, states: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        if self.kind == "first_token":
            pooled = states[:, 0]
        else:
            for depth, layer in enumerate(self.layers):
                inputs = self.dropout(states)
                outputs = layer(inputs)[0] if self.kind == "rnn" else layer(inputs, lengths)
                # Residual links let four new layers learn within a few epochs.
                states = states + outputs if depth else outputs
            real = length_mask(lengths, states.shape[1])[..., None]
            mean = (states * real).sum(dim=1) / lengths[:, None]
            pooled = torch.cat([mean, states.masked_fill(~real, -torch.inf).amax(dim=1)], dim=1)
        logits: torch.Tensor = self.output(self.dropout(pooled))
        return logits


class TextNetwork(nn.Module):
    def __init__(self, front: Encoder | Embedding, head: Head) -> None:
        super().__init__()
        self.front, self.head = front, head

    def forward(self, batch: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.front(batch, lengths), lengths)
        return logits
