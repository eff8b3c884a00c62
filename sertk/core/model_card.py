"""A model on disk: model.json says what it is, and safetensors files hold its parts."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from sertk.core.errors import UserError
from sertk.core.files import read_json, share_tree, write_json
from sertk.core.outputs import build
from sertk.core.records import RECORD_NAME

# A model is written in the lowest format that describes it, so that an older sertk opens all that
# it can, and refuses the rest. From format 2, the front ends of asm_plus and the encoders level the
# speech, and a portable model's voice bands follow its mel filters. Its head may also hold everyday
# priors, arousal and valence. An adapted model has its base's format, or 2 on a Hugging Face base.
# From format 3, a recogniser may read an encoder's states, and a text model's BiLSTM may be plain.
# From format 4, an emotion model may give ratings, normalise by speaker, or use top layers alone.
# From format 5, asm_plus may take statistics of low-level descriptors.
FIRST_FORMAT, LEVELLED_FORMAT, STATES_FORMAT, RATINGS_FORMAT, DESCRIPTORS_FORMAT = 1, 2, 3, 4, 5
FORMAT_VERSION = DESCRIPTORS_FORMAT  # the newest
CARD_NAME = "model.json"
S = TypeVar("S")


class Header(msgspec.Struct):
    """The part of model.json that every format version keeps."""

    format_version: int
    system: str


class Card(Header, Generic[S], omit_defaults=True):
    labels: list[str]  # in the order of the model's outputs
    front_end: S
    scales: dict[str, tuple[float, float]] = {}  # each further output's name, and its corpus's ends

    @property
    def levelled(self) -> bool:
        return self.format_version >= LEVELLED_FORMAT


def write_card(
    directory: Path,
    system: str,
    labels: list[str],
    front_end: object,
    version: int = FIRST_FORMAT,
    scales: dict[str, tuple[float, float]] | None = None,
) -> None:
    version = max(version, RATINGS_FORMAT) if scales else version
    card = Card(version, system, labels, front_end, scales or {})
    write_json(directory / CARD_NAME, card)


def read_header(directory: Path) -> Header:
    path = directory / CARD_NAME
    if not path.is_file():
        raise UserError(f"{directory}: not a model, as it has no {CARD_NAME}; try exp/SYSTEM/model")
    header = read_json(path, Header)
    if header.format_version > FORMAT_VERSION:
        raise UserError(
            f"{path}: has format version {header.format_version}, and this sertk reads up to"
            f" {FORMAT_VERSION}; upgrade sertk"
        )
    return header


def read_card(directory: Path, front_end: type[S]) -> Card[S]:
    read_header(directory)
    return read_json(directory / CARD_NAME, Card[front_end])  # type: ignore[valid-type]


@contextlib.contextmanager
def require_fitting_parts(name: str | Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{name}: damaged: its parts do not fit together: {cause}") from None


def copy_model(model: Path, output: Path) -> None:
    def make(partial: Path) -> None:
        read_header(model)
        share_tree(model, partial, leaving_out=[RECORD_NAME])

    build(output, make, inputs=[model], settings=None)
