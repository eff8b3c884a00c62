"""Writes a small ONNX graph node by node. That takes a moment, and needs no torch."""

import numpy as np
from onnx import numpy_helper, parser

from sertk.core.arrays import Floats, Integers

# Seven-bit weights cannot overflow on processors with no VNNI, so all give the same sums.
LARGEST_WEIGHT, LARGEST_INPUT = 63, 127
INPUT_ZERO = np.array(128, np.uint8)
ROWS_IN_CACHE = 64
ABSENT = ""  # an operator's optional input


class Graph:
    def __init__(self) -> None:
        self._nodes: list[str] = []
        self._constants: dict[str, np.ndarray] = {}

    def node(self, operator: str, *inputs: str | np.ndarray) -> str:
        """Takes earlier values by name, and constants. Gives the name of its result."""
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"constant{len(self._constants)}")
            if not isinstance(value, str):
                self._constants[names[-1]] = value
        self._nodes.append(f"value{len(self._nodes)} = {operator}({', '.join(names)})")
        return f"value{len(self._nodes) - 1}"

    def linear(self, x: str, weight: Floats, bias: Floats) -> str:
        """In 8 bits, with one scale for all of `x`."""
        return self.node("com.microsoft.DynamicQuantizeMatMul", x, *_quantised(weight), bias)

    def mixed_linear(self, x: str, weight: Floats, bias: Floats | None, exact: Integers) -> str:
        """In 8 bits, but for the `exact` columns of the matrix `x` (Dettmers et al. 2022).

        Each row has its own scale, so that none affects another.
        """
        mask = np.ones(weight.shape[1], np.float32)
        mask[exact] = 0
        rough = self._product_by_row(self.node("Mul", x, mask), weight * mask)
        offsets = () if bias is None else (bias,)
        fine = self.node("Gemm", self.node("Gather<axis = 1>", x, exact), weight.T[exact], *offsets)
        return self.node("Add", rough, fine)

    def _product_by_row(self, x: str, weight: Floats) -> str:
        columns, one = np.array([1]), np.array(1, np.float32)
        highest, lowest = (self.node(f"Reduce{end}", x, columns) for end in ("Max", "Min"))
        peak = self.node("Max", highest, self.node("Neg", lowest), np.array(1e-30, np.float32))
        scale = self.node("Div", peak, np.array(LARGEST_INPUT, np.float32))
        inputs = self.node("QuantizeLinear", self.node("Div", x, scale), one, INPUT_ZERO)
        rounded, scales, zeros = _quantised(weight)
        operands = inputs, rounded, one, scales, INPUT_ZERO, zeros
        sums = self.node("com.microsoft.MatMulIntegerToFloat", *operands)
        return self.node("Mul", sums, scale)

    def serialise(self, inputs: str, output: str, value: str) -> bytes:
        """`inputs` and `output` are in ONNX's own syntax, such as `float[rows, 80] x`."""
        model = parser.parse_model(f"""
            <ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
            graph ({inputs}) => ({output}) {{
                {" ".join(self._nodes)}
                {output.split()[-1]} = Identity({value})
            }}""")
        constants = (numpy_helper.from_array(a, name) for name, a in self._constants.items())
        model.graph.initializer.extend(constants)
        return bytes(model.SerializeToString())


def _quantised(weight: Floats) -> tuple[np.ndarray, Floats, np.ndarray]:
    """From (outputs, inputs): the integers (inputs, outputs), and each output's scale and zero."""
    peaks = np.maximum(weight.max(axis=1), -weight.min(axis=1))
    scales = (np.maximum(peaks, 1e-30) / LARGEST_WEIGHT).astype(np.float32)
    rounded = np.empty(weight.shape[::-1], np.int8)
    for start in range(0, len(weight), ROWS_IN_CACHE):
        rows = slice(start, start + ROWS_IN_CACHE)
        rounded[:, rows] = np.rint(weight[rows] / scales[rows, None]).astype(np.int8).T
    return rounded, scales, np.zeros(len(scales), np.int8)
