"""What a page holds. All its strings are plain text, which the template escapes."""

from collections.abc import Sequence

import msgspec


class Table(msgspec.Struct, tag=True):
    title: str
    rows: list[list[str]]  # the first is the header
    notes: list[str] = []
    sounds: list[str] = []  # a file for each row below the header, or none at all
    text_columns: int = 1  # the others hold numbers


class Picture(msgspec.Struct, tag=True):
    file: str
    caption: str
    sound: str = ""


class Mark(msgspec.Struct):
    channel: int
    start: float
    end: float
    label: str
    colour: str
    details: list[str]


class Lane(msgspec.Struct):
    channel: int
    start: float
    outline: str  # an SVG path
    marks: list[Mark]


class Timeline(msgspec.Struct, tag=True):
    sound: str
    span: float  # the seconds in each lane
    lanes: list[Lane]
    marks: list[Mark]
    legend: dict[str, str]


class Section(msgspec.Struct):
    title: str
    parts: Sequence[Table | Picture | Timeline]
