"""What every front end shares: its rate, its type, and how a directory of features names it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sertk.core.records import digest
from sertk.core.settings import MfccSettings, Section

if TYPE_CHECKING:
    from sertk.core.arrays import Floats

SAMPLE_RATE = 16_000  # of all but MFCC, which have a setting
STATE_SECONDS = 0.04  # between the frames of --kind states
# A directory of features names these as levelled, which tells it from one of model format 1.
LEVELLED_KINDS = "prosody", "encoder", "portable"
FrontEnd = Callable[["Floats"], "Floats"]  # from mono samples to a matrix


class FixedFrontEnd(Section, frozen=True):
    """Names a front end that has no settings."""

    kind: str
    weights: str = ""  # an encoder's digest


FOREIGN = FixedFrontEnd("foreign")  # of a table that says nothing of how it was made


class FrontEndPlan(NamedTuple):
    settings: MfccSettings | FixedFrontEnd
    sample_rate: int
    inputs: list[Path]
    open: Callable[[], FrontEnd]


def fixed_front_end(kind: str, encoder: Path | None) -> FixedFrontEnd:
    name = f"levelled {kind}" if kind in LEVELLED_KINDS else kind
    return FixedFrontEnd(name, digest(encoder) if encoder else "")
