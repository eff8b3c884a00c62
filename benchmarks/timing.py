"""Timing two sides in turns, so that a busy machine slows both alike."""

import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROUNDS = 5


class Timing(NamedTuple):
    peer_seconds: float
    sertk_seconds: float
    sertk_megabytes: float | None  # its peak, above what the process held before
    answers: tuple[Any, Any]  # the peer's, if it ran, and sertk's


class Accuracy(NamedTuple):
    measure: str
    peer: float | None
    sertk: float


@dataclass(frozen=True)
class Case:
    name: str
    amount: float
    unit: str
    timing: Timing
    counts: bool = True  # towards the benchmark's ratio; another peer's case is only reported
    accuracy: Accuracy | None = None  # where the sides' answers may differ


@dataclass(frozen=True)
class Trial:
    """What the benchmarks run on."""

    audio: Path | None
    corpus: str | None  # the reader that gives the audio's labels or transcripts
    texts: Path | None
    scale: float = 1
    with_peer: bool = True

    def race[A, B](
        self,
        peer: Callable[[], A],
        sertk: Callable[[], B],
        agree: Callable[[A, B], bool],
        rounds: int = ROUNDS,
    ) -> Timing:
        """Each side's best time. With one round, the caller must have warmed both up."""
        times, peak, theirs = [], None, None
        for number in range(rounds):
            # Handing memory back slows the call after it, so only one round measures memory.
            before = _reset_peak() if number == (rounds - 1) // 2 else None
            sertk_seconds, ours = _timed(sertk)
            peak = _megabytes("VmHWM") - before if before else peak
            peer_seconds = 0.0
            if self.with_peer:
                peer_seconds, theirs = _timed(peer)
                if number == 0 and not agree(theirs, ours):
                    raise SystemExit("the peer and sertk gave different answers")
            times.append((peer_seconds, sertk_seconds))
        best_peer, best_sertk = map(min, zip(*times))
        return Timing(best_peer, best_sertk, peak, (theirs, ours))


def _timed[A](work: Callable[[], A]) -> tuple[float, A]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def _reset_peak() -> float | None:
    """Gives the memory in use, once freed memory is handed back. Only Linux can."""
    with contextlib.suppress(OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return _megabytes("VmRSS")
    return None


def _megabytes(name: str) -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
