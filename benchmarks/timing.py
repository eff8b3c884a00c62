"""Timing two sides in turns, so that a busy machine slows both alike."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")
ROUNDS = 5


@dataclass(frozen=True)
class Case:
    name: str
    amount: float
    unit: str
    peer_seconds: float
    sertk_seconds: float


def race(
    peer: Callable[[], A],
    sertk: Callable[[], B],
    agree: Callable[[A, B], bool],
    rounds: int = ROUNDS,
) -> tuple[float, float]:
    """Each side's best time. A first, untimed call warms both up and compares their answers."""
    if not agree(peer(), sertk()):
        raise SystemExit("the peer and sertk gave different answers")
    times = [(_seconds(peer), _seconds(sertk)) for _ in range(rounds)]
    return min(first for first, _ in times), min(second for _, second in times)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
