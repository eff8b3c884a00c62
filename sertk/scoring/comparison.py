"""Whether two systems differ, by a paired permutation test over speakers."""

from pathlib import Path

import msgspec
import numpy as np
from scipy.stats import permutation_test

from sertk.core.arrays import Doubles, Integers
from sertk.core.errors import UserError
from sertk.core.tables import align
from sertk.data.folds import read_protocol
from sertk.scoring.answers import read_tested
from sertk.scoring.metrics import CONFIDENCE, paired_differences, speaker_intervals, summarise
from sertk.scoring.metrics_file import GENERATED, NO_INTERVAL, PER_SPEAKER_NOTE
from sertk.scoring.score_predictions import confusions_by, speaker_of

RESAMPLES = 2**16  # so that the test is exact for up to 16 speakers
RESAMPLES_PER_BLOCK = 1024
LEVEL = 1 - CONFIDENCE


class Comparison(msgspec.Struct):
    ua: tuple[float, float]
    difference: float  # the first less the second
    interval_95: tuple[float, float] | None
    p_value: float
    differ: bool
    speakers: int
    speakers_won: tuple[int, int]
    caveats: list[str]


def compare_systems(folds: Path, first: Path, second: Path) -> Comparison:
    def by_speaker(table: Path) -> list[Integers]:
        answers = read_tested(folds, table)
        if any(prediction.per_speaker for _, prediction in answers):
            normalised.append(f"{table.parent.name or table} {PER_SPEAKER_NOTE}")
        matrices = confusions_by(answers, protocol.labels, speaker_of)
        return [matrices[speaker] for speaker in sorted(matrices)]

    protocol, normalised = read_protocol(folds), list[str]()
    if not protocol.labels:
        raise UserError(f"{folds}: has only ratings, and this test compares UA")
    paired = np.stack([by_speaker(first), by_speaker(second)], axis=1)  # (speakers, 2, L, L + 1)
    if len(paired) < 2:
        raise UserError(f"{folds}: tests one speaker, and a test over speakers needs several")
    intervals = speaker_intervals(paired, paired_differences)
    shares = _shares_of_difference(paired)
    p_value = _p_value(shares)
    caveats = [GENERATED] if protocol.generated else []
    caveats += protocol.caveats + normalised
    if 2 / 2 ** min(len(shares), 64) >= LEVEL:  # the smallest p of an exact two-sided test
        caveats.append(f"{len(shares)} speakers are too few to show any difference")
    if intervals is None:
        caveats.append(NO_INTERVAL)
    ua = summarise(paired.sum(axis=0))["ua"].tolist()
    won = int((shares > 0).sum()), int((shares < 0).sum())
    return Comparison(
        (ua[0], ua[1]),
        ua[0] - ua[1],
        intervals["ua"] if intervals else None,
        p_value,
        p_value < LEVEL,
        len(shares),
        won,
        caveats,
    )


def format_comparison(result: Comparison, first: Path, second: Path) -> str:
    rows = zip((first, second), (f"{ua:.1f}" for ua in result.ua), result.speakers_won)
    better = first if result.difference > 0 else second
    interval = ""
    if result.interval_95:
        low, high = result.interval_95
        interval = f" 95% interval {low:+.1f} to {high:+.1f},"
    return "\n".join(
        [
            align([("", "UA", f"speakers won, of {result.speakers}"), *rows]),
            f"difference {result.difference:+.1f},{interval} p = {result.p_value:.2g}",
            f"They differ: {better} is better." if result.differ else "No difference is shown.",
            *(f"Note: {caveat}." for caveat in result.caveats),
        ]
    )


def _shares_of_difference(paired: Integers) -> Doubles:
    """Each speaker's part of the difference in pooled UA. Swapping their answers negates it."""
    totals = paired[:, 0].sum(axis=(0, 2))
    right = paired.diagonal(axis1=2, axis2=3)[..., totals > 0]
    shares: Doubles = (100 * (right[:, 0] - right[:, 1]) / totals[totals > 0]).mean(axis=1)
    return shares.round(10)


def _p_value(shares: Doubles) -> float:
    result = permutation_test(
        [shares],
        np.sum,
        permutation_type="samples",
        n_resamples=RESAMPLES,
        batch=RESAMPLES_PER_BLOCK,
        random_state=0,
    )
    return float(result.pvalue)
