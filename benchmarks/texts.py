"""The reviews that the benchmarks run on."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path

from sertk.core.files import read_text

THINGS = "the battery", "the screen", "delivery", "this novel", "the manual", "customer service"
VERDICTS = "was far better than I had hoped", "let me down within a week", "is fine for the price"
VERDICTS_TOO = "never worked", "still delights the whole family", "could have been much worse"


def labelled_reviews(path: Path | None, count: int) -> list[tuple[str, str]]:
    """Each text, and its label or else an empty string."""
    lines = filter(str.strip, read_text(path).splitlines()) if path else generated_reviews()
    rows = (line.partition("\t") for line in itertools.islice(lines, count))
    return [(text, label.strip().lower()) for text, _, label in rows]


def generated_reviews() -> Iterator[str]:
    draw = random.Random(0)

    def sentence() -> str:
        return f"{draw.choice(THINGS)} {draw.choice(VERDICTS + VERDICTS_TOO)}.".capitalize()

    while True:
        yield " ".join(sentence() for _ in range(1 + int(draw.expovariate(0.3))))
