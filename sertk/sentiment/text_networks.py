"""The text networks. Each is a front, which gives each token a vector, under a head."""

from typing import Any, Literal

import msgspec
import torch
from torch import nn

from sertk.core.errors import UserError
from sertk.core.settings import Pooling
from sertk.nn.batching import length_mask
from sertk.nn.products import fast_products
from sertk.nn.recurrent import Bidirectional


class Architecture(msgspec.Struct, frozen=True, omit_defaults=True):
    front: Literal["encoder", "characters", "words"]
    head: Literal["first_token", "rnn", "bilstm"]
    inputs: int  # the front's width
    width: int
    layers: int
    dropout: float
    max_tokens: int
    residual_links: bool = True
    pooling: Pooling = "mean_max"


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
        self._layers_give_tuples = isinstance(self._probe_layer_output(), tuple)

    def lower(self, tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """The states that the model's forward pass gives the layer above the frozen ones."""
        layers = self.model.encoder.layer
        if self.frozen == len(layers):
            return self._run(tokens, lengths)

        def stop(_layer: nn.Module, arguments: tuple[Any, ...]) -> None:
            raise _LayerReached(arguments[0])

        try:
            with layers[self.frozen].register_forward_pre_hook(stop):
                return self._run(tokens, lengths)
        except _LayerReached as reached:
            return torch.as_tensor(reached.args[0][:, : tokens.shape[1]])

    def forward(self, batch: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """Takes token numbers, or the states that `lower` made of them."""
        if batch.is_floating_point():
            return self._upper(batch.float(), lengths)
        return self._run(batch, lengths)

    def _upper(self, states: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """The model's forward pass on blank tokens, with `states` in place of the frozen layers.

        The model thus makes its masks, relative positions and last normalisation itself.
        """
        encoder, layers = self.model.encoder, self.model.encoder.layer
        if self.frozen == len(layers):
            return states

        def substitute(_layer: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            added = arguments[0].shape[1] - states.shape[1]  # Longformer pads to whole windows
            return nn.functional.pad(states, (0, 0, 0, added)), *arguments[1:]

        skipped = [_SkippedLayer(self._layers_give_tuples)] * self.frozen
        encoder.layer = nn.ModuleList([*skipped, *layers[self.frozen :]])
        try:
            with layers[self.frozen].register_forward_pre_hook(substitute):
                return self._run(lengths.new_zeros(states.shape[:2]), lengths)
        finally:
            encoder.layer = layers

    def _probe_layer_output(self) -> Any:
        """A layer's output for one token: a tensor in some architectures, a tuple in others."""
        outputs = []
        one = torch.ones(1, dtype=torch.long, device=self.model.device)
        first = self.model.encoder.layer[0]
        hook = first.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output))
        with hook, torch.no_grad():
            self._run(one[None], one)
        return outputs[0]

    def _run(self, tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        config = self.model.config
        precision = fast_products(tokens.device, config.hidden_size)
        if config.model_type == "deberta":  # its mask's fill value overflows in half precision
            precision = torch.autocast(tokens.device.type, enabled=False)
        with precision:
            outputs = self.model(**masked_inputs(tokens, lengths, config))
        return torch.as_tensor(outputs[0]).float()


class _LayerReached(Exception):
    """Ends a forward pass early, and carries the states out."""


class _SkippedLayer(nn.Module):
    def __init__(self, gives_tuple: bool) -> None:
        super().__init__()
        self._gives_tuple = gives_tuple

    def forward(self, states: torch.Tensor, *_arguments: Any, **_options: Any) -> Any:
        return (states, None) if self._gives_tuple else states


def masked_inputs(
    tokens: torch.Tensor, lengths: torch.Tensor, config: Any
) -> dict[str, torch.Tensor]:
    """A padded batch as a Hugging Face tokenizer would give it."""
    real = length_mask(lengths, tokens.shape[1])
    padded = tokens.masked_fill(~real, config.pad_token_id or 0)
    return {"input_ids": padded, "attention_mask": real.long()}


class Embedding(nn.Embedding):
    def forward(self, tokens: torch.Tensor, _lengths: torch.Tensor | None = None) -> torch.Tensor:
        return super().forward(tokens)


class Head(nn.Module):
    def __init__(self, shape: Architecture, classes: int) -> None:
        super().__init__()
        self.kind, self._shape = shape.head, shape
        self.dropout = nn.Dropout(shape.dropout)
        if shape.head == "first_token":
            self.layers, pooled = nn.ModuleList(), shape.inputs
        elif shape.head == "rnn":
            self.layers = nn.ModuleList([nn.RNN(shape.inputs, shape.width, batch_first=True)])
            pooled = 2 * shape.width
        else:
            widths = [shape.inputs] + [2 * shape.width] * (shape.layers - 1)
            self.layers = nn.ModuleList(Bidirectional(nn.LSTM, n, shape.width) for n in widths)
            pooled = (4 if shape.pooling == "mean_max" else 2) * shape.width
        self.output = nn.Linear(pooled, classes)

    def forward(self, states: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """From states (batch, token, width) to logits (batch, class)."""
        if self.kind == "first_token":
            pooled = states[:, 0]
        else:
            for depth, layer in enumerate(self.layers):
                inputs = self.dropout(states)
                outputs = layer(inputs)[0] if self.kind == "rnn" else layer(inputs, lengths)
                # Residual links let four new layers learn within a few epochs.
                states = states + outputs if depth and self._shape.residual_links else outputs
            pooled = self._pool(states, lengths)
        logits: torch.Tensor = self.output(self.dropout(pooled))
        return logits

    def _pool(self, states: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        if self._shape.pooling == "last":  # each direction's state once it has read the whole text
            forwards, backwards = states.chunk(2, dim=2)
            rows = torch.arange(len(states), device=states.device)
            return torch.cat([forwards[rows, lengths - 1], backwards[:, 0]], dim=1)
        real = length_mask(lengths, states.shape[1])[..., None]
        mean = (states * real).sum(dim=1) / lengths[:, None]
        return torch.cat([mean, states.masked_fill(~real, -torch.inf).amax(dim=1)], dim=1)


class TextNetwork(nn.Module):
    def __init__(self, front: Encoder | Embedding, head: Head) -> None:
        super().__init__()
        self.front, self.head = front, head

    def forward(self, batch: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.front(batch, lengths), lengths)
        return logits
