"""Named arrays on disk, as safetensors, so that loading them runs no code."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sertk.core.errors import UserError
from sertk.core.files import whole_file

Tensors = Mapping[str, NDArray[Any]]


class StoredTensors(dict[str, NDArray[Any]]):
    """A file's arrays. Asking for one that it lacks is an error that names the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            super().__init__(safetensors.numpy.load(path.read_bytes()))
        except safetensors.SafetensorError as error:
            raise UserError(f"{path}: damaged: {error}") from None
        for name, array in self.items():
            if not np.isfinite(array).all():
                raise UserError(f"{path}: damaged: '{name}' is not finite")

    def converted(self, convert: Callable[[NDArray[Any]], Any]) -> dict[str, Any]:
        """Converts the arrays in place, so that a missing one is still named."""
        self.update({name: convert(array) for name, array in self.items()})
        return self

    def __missing__(self, name: str) -> NDArray[Any]:
        raise UserError(f"{self.path}: damaged: it has no '{name}'")


def write_tensors(path: Path, tensors: Tensors) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    with whole_file(path) as partial:
        partial.write_bytes(safetensors.numpy.save(contiguous))
