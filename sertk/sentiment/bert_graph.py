"""A BERT's layers as an 8-bit ONNX graph. It takes a moment to build, and needs no torch."""

from collections.abc import Callable, Sequence
from typing import Literal

import msgspec

from sertk.core.arrays import Floats
from sertk.core.onnx_graph import ABSENT, Graph


class BertShape(msgspec.Struct):
    """The part of a Hugging Face config.json that the graph needs."""

    model_type: Literal["bert"]
    hidden_act: Literal["gelu"]
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    layer_norm_eps: float


def bert_graph(shape: BertShape, layers: Sequence[int], tensor: Callable[[str], Floats]) -> bytes:
    """Pools the output of `layers`, counted from 1. `tensor` gives a weight by transformers' name.

    Several sequences run end to end. The inputs are `embeddings` (1, tokens, width), the additive
    attention `mask` (1, 1, tokens, tokens) and `pooling` (sequences, tokens). The output is
    (1, sequences, layers * width).
    """
    graph = Graph()
    node = graph.node

    def linear(name: str, x: str) -> str:
        return graph.linear(x, tensor(f"{name}.weight"), tensor(f"{name}.bias"))

    def norm(name: str, x: str) -> str:
        operator = f"LayerNormalization<epsilon = {shape.layer_norm_eps:e}>"
        gain, bias = tensor(f"{name}.LayerNorm.weight"), tensor(f"{name}.LayerNorm.bias")
        return node(operator, x, gain, bias)

    def add_and_norm(name: str, x: str, residual: str) -> str:
        # onnxruntime would fuse an Add with the norm, into a kernel that is several times slower.
        return norm(name, node("Sum", linear(f"{name}.dense", x), residual))

    attention = f"com.microsoft.MultiHeadAttention<num_heads = {shape.num_attention_heads}>"
    x, pooled = norm("embeddings", "embeddings"), []
    for number in range(max(layers)):
        layer = f"encoder.layer.{number}"
        heads = [linear(f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value")]
        attended = node(attention, *heads, ABSENT, ABSENT, "mask")
        x = add_and_norm(f"{layer}.attention.output", attended, x)
        hidden = node("Gelu", linear(f"{layer}.intermediate.dense", x))
        x = add_and_norm(f"{layer}.output", hidden, x)
        if number + 1 in layers:
            pooled.append(node("MatMul", "pooling", x))
    inputs = f"""float[1, tokens, {shape.hidden_size}] embeddings,
        float[1, 1, tokens, tokens] mask, float[sequences, tokens] pooling"""
    output = "float[1, sequences, columns] vectors"
    return graph.serialise(inputs, output, node("Concat<axis = 2>", *pooled))
