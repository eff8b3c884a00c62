"""What `--model` names: a model directory, or a Hugging Face classifier by name or folder."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from sertk.core.errors import UserError
from sertk.core.model_card import CARD_NAME, read_card, require_fitting_parts
from sertk.core.tensors import StoredTensors
from sertk.data.listeners import DIMENSIONS
from sertk.emotion.emotion_model import (
    EmotionModel,
    load_emotion_model,
    try_model,
)
from sertk.emotion.linear_model import HEAD_FILE
from sertk.emotion.portable_model import is_everyday_head

PRETRAINED = "pretrained"  # stands for the system of a Hugging Face classifier
BASE_FOLDER = "base"  # of an adapted model
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class Description(NamedTuple):
    system: str
    labels: list[str]
    dimensions: list[str]  # such as arousal


def is_pretrained(name: str | Path) -> bool:
    """A path below a folder that exists is taken for a mistyped one, and never sent to the hub."""
    path = Path(name)
    if path.exists():
        return (path / "config.json").is_file() and not (path / CARD_NAME).exists()
    if HUB_NAME.fullmatch(os.fspath(name)) and not path.parent.exists():
        return True
    raise UserError(
        f"{name}: not a model, as there is no such directory; try exp/SYSTEM/model, or a Hugging"
        " Face classifier's OWNER/NAME where no folder here is called OWNER"
    )


def open_model(name: str | Path, encoder: Path | None = None) -> EmotionModel:
    if not is_pretrained(name):
        return load_emotion_model(Path(name), encoder)
    from sertk.emotion.pretrained_classifier import PretrainedClassifier

    with require_fitting_parts(name):
        model = PretrainedClassifier(os.fspath(name))
        try_model(model)
    return model


def describe_model(name: str | Path) -> Description:
    """Without loading its network."""
    if is_pretrained(name):
        from sertk.emotion.pretrained_classifier import labels_of, read_config

        return Description(PRETRAINED, labels_of(read_config(os.fspath(name))), [])
    card = read_card(Path(name), object)
    dimensions = list(card.scales)
    if card.system == "adapted":
        dimensions = describe_model(Path(name, BASE_FOLDER).absolute()).dimensions
    elif card.system == "portable" and is_everyday_head(StoredTensors(Path(name, HEAD_FILE))):
        dimensions = ["arousal", "valence"]
    if not set(dimensions) <= set(DIMENSIONS):
        raise UserError(f"{name}: damaged: its ratings are not among {', '.join(DIMENSIONS)}")
    return Description(card.system, card.labels, dimensions)
