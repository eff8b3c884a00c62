"""A network's weights on disk, and the device that it runs on."""

from pathlib import Path

import torch

from sertk.core.errors import UserError
from sertk.core.tensors import StoredTensors, write_tensors

Weights = dict[str, torch.Tensor]


def choose_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def write_weights(path: Path, weights: Weights) -> None:
    write_tensors(path, {name: value.detach().cpu().numpy() for name, value in weights.items()})


def read_weights(path: Path) -> Weights:
    return {name: torch.from_numpy(array) for name, array in StoredTensors(path).items()}


def load_weights(module: torch.nn.Module, path: Path) -> None:
    """Fails on any missing weight, which would otherwise stay random."""
    try:
        module.load_state_dict(read_weights(path))
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()
        raise UserError(f"{path}: damaged, or of another model: {cause}") from None
