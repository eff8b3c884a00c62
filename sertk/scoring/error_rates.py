"""Error rates by character or by word, aligned as sclite aligns them."""

from collections.abc import Iterable

import msgspec
import numpy as np

from sertk.core.errors import UserError
from sertk.text.normal_form import Unit, split_units

GAP = "***"  # no normalised text holds it
GAP_COST, SUBSTITUTION_COST = 3, 4
PAIR, INSERT, DELETE = range(3)
MAX_UNITS = 20_000
Alignment = list[tuple[str, str]]


class ErrorCounts(msgspec.Struct):
    units: int = 0
    insertions: int = 0
    deletions: int = 0
    substitutions: int = 0
    utterances: int = 0
    wrong_utterances: int = 0

    @classmethod
    def of(cls, alignments: Iterable[Alignment]) -> "ErrorCounts":
        counts = cls()
        for alignment in alignments:
            counts.add(alignment)
        return counts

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
    """Levenshtein alignment of two texts in normal form, with sclite's costs and ties."""
    ref, hyp = split_units(reference, unit), split_units(hypothesis, unit)
    if max(len(ref), len(hyp)) > MAX_UNITS:
        raise UserError(f"'{reference[:20]}...': over the limit of {MAX_UNITS:,} {unit}s; split it")
    hyp_array, steps = np.array(hyp, str), GAP_COST * np.arange(len(hyp) + 1)
    costs, moves = steps, np.full((len(ref) + 1, len(hyp) + 1), INSERT, np.int8)
    for row, ref_unit in enumerate(ref, 1):
        paired = costs[:-1] + SUBSTITUTION_COST * (hyp_array != ref_unit)
        costs = costs + GAP_COST
        costs[1:] = np.minimum(costs[1:], paired)
        costs = np.minimum.accumulate(costs - steps) + steps  # runs of insertions
        moves[row] = DELETE
        moves[row, 1:][costs[1:] == costs[:-1] + GAP_COST] = INSERT
        moves[row, 1:][costs[1:] == paired] = PAIR
    alignment = []
    while ref or hyp:
        move = moves[len(ref), len(hyp)]
        ref_unit = GAP if move == INSERT else ref.pop()
        hyp_unit = GAP if move == DELETE else hyp.pop()
        alignment.append((ref_unit, hyp_unit))
    return alignment[::-1]


def operations(alignment: Alignment) -> list[str]:
    """For each pair: C (correct), S (substitution), I (insertion) or D (deletion)."""
    marks = []
    for ref_unit, hyp_unit in alignment:
        if ref_unit == GAP:
            marks.append("I")
        elif hyp_unit == GAP:
            marks.append("D")
        else:
            marks.append("C" if ref_unit == hyp_unit else "S")
    return marks


def count_errors(pairs: Iterable[tuple[str, str]], unit: Unit) -> ErrorCounts:
    return ErrorCounts.of(align_units(*pair, unit) for pair in pairs)
