"""Error rates by character or by word, aligned with sclite's costs."""

from collections.abc import Iterable

import kaldialign
import msgspec

from sertk.text.normal_form import Unit, split_units

GAP = "***"  # no normalised text holds it
Alignment = list[tuple[str, str]]


class ErrorCounts(msgspec.Struct):
    units: int = 0
    insertions: int = 0
    deletions: int = 0
    substitutions: int = 0
    utterances: int = 0
    wrong_utterances: int = 0

    @property
    def errors(self) -> int:
        return self.insertions + self.deletions + self.substitutions

    @property
    def error_rate(self) -> float:
        return 100 * self.errors / max(self.units, 1)

    def add(self, alignment: Alignment) -> None:
        marks = operations(alignment)
        self.units += len(marks) - marks.count("I")
        self.insertions += marks.count("I")
        self.deletions += marks.count("D")
        self.substitutions += marks.count("S")
        self.utterances += 1
        self.wrong_utterances += marks.count("C") < len(marks)


def align_units(reference: str, hypothesis: str, unit: Unit) -> Alignment:
    """Both texts are in normal form."""
    sides = split_units(reference, unit), split_units(hypothesis, unit)
    return list(kaldialign.align(*sides, GAP, sclite_mode=True))


def operations(alignment: Alignment) -> list[str]:
    return ["I" if a == GAP else "D" if b == GAP else "C" if a == b else "S" for a, b in alignment]


def count_errors(pairs: Iterable[tuple[str, str]], unit: Unit) -> ErrorCounts:
    counts = ErrorCounts()
    for reference, hypothesis in pairs:
        counts.add(align_units(reference, hypothesis, unit))
    return counts
