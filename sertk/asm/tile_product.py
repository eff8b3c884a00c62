"""The matrix product at the heart of Gaussian scoring, as vector instructions that numba inlines.

BLAS would pack both matrices on every call and round a frame by its position among the others. Here
the sums stay in registers, in one order, and the scores are still in the cache when they are used.
"""

import itertools
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from sertk.core.arrays import Floats

TILE = 64  # frames scored at a time
ROWS, LANES = 6, 16
# AVX-512 has registers for the sums of a whole tile, and other processors for a quarter of one.
# So has a target that NUMBA_CPU_NAME chooses, as for a cluster of mixed machines.
VECTORS = 4 if binding.get_host_cpu_features().get("avx512f") and not config.CPU_NAME else 1
CACHE_LINE = 64


def aligned_rows(count: int) -> Floats:
    """Empty rows of one tile's width, in which no vector straddles two cache lines."""
    spare = np.empty((count + 1) * TILE, np.float32)
    skipped = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[skipped : skipped + count * TILE].reshape(count, TILE)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_rows(_typing: Any, coefficients: Any, terms: Any, scores: Any) -> Any:
    """scores (ROWS, TILE) = coefficients (term, ROWS).T @ terms (term, TILE); all contiguous."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments)
        )
        vector, number = ir.VectorType(ir.FloatType(), LANES), cgutils.intp_t
        shape = ir.FunctionType(vector, [vector] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, shape, "llvm.fmuladd.v16f32")
        all_from_first = ir.VectorType(ir.IntType(32), LANES)(None)

        def address(array: Any, row: Any, width: int, column: int) -> Any:
            return builder.gep(
                array.data, [builder.add(builder.mul(row, number(width)), number(column))]
            )

        def lanes(array: Any, row: Any, column: int) -> Any:
            return builder.bitcast(address(array, row, TILE, column), vector.as_pointer())

        for first in range(0, TILE, VECTORS * LANES):
            columns = range(first, first + VECTORS * LANES, LANES)
            cells = itertools.product(range(ROWS), columns)
            sums = {cell: cgutils.alloca_once_value(builder, vector(None)) for cell in cells}
            with cgutils.for_range(builder, builder.extract_value(left.shape, 0)) as term:
                values = [builder.load(lanes(right, term.index, at), align=4) for at in columns]
                for row in range(ROWS):
                    scalar = builder.load(address(left, term.index, ROWS, row))
                    factor = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
                    factor = builder.shuffle_vector(factor, factor, all_from_first)
                    for column, value in zip(columns, values):
                        total = sums[row, column]
                        operands = [factor, value, builder.load(total)]
                        builder.store(builder.call(multiply_add, operands), total)
            for (row, column), total in sums.items():
                builder.store(builder.load(total), lanes(out, number(row), column), align=4)

    matrix = types.Array(types.float32, 2, "C")
    return types.void(matrix, matrix, matrix), generate
