"""N-gram language models in ARPA form: training one, and checking a user's."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sertk.core.errors import UserError

START, END = SENTENCE_MARKS = ("<s>", "</s>")
LOG_OF_ZERO = -99
Gram = tuple[str, ...]


def arpa_lines(sentences: Iterable[Sequence[str]], order: int) -> Iterator[str]:
    """An interpolated Witten-Bell model, which, unlike Kneser-Ney, suits any amount of text."""
    counts: list[Counter[Gram]] = [Counter() for _ in range(order)]
    for sentence in sentences:
        words = START, *sentence, END
        for size, own in enumerate(counts, 1):
            own.update(words[at : at + size] for at in range(len(words) - size + 1))
    del counts[0][START,]
    counts = [own for own in counts if own]
    totals: Counter[Gram] = Counter()
    kinds: Counter[Gram] = Counter()
    for gram, count in (item for own in counts for item in own.items()):
        totals[gram[:-1]] += count
        kinds[gram[:-1]] += 1
    probabilities: dict[Gram, float] = {(): 1 / kinds[()]}

    yield "\\data\\"
    yield from (f"ngram {size}={len(own) + (size == 1)}" for size, own in enumerate(counts, 1))
    for size, own in enumerate(counts, 1):
        yield f"\n\\{size}-grams:"
        for gram in [(START,)] * (size == 1) + sorted(own):
            history, seen = gram[:-1], gram in own
            if seen:
                mass = own[gram] + kinds[history] * probabilities[gram[1:]]
                probabilities[gram] = mass / (totals[history] + kinds[history])
            line = (
                f"{math.log10(probabilities[gram]) if seen else LOG_OF_ZERO:.6f}\t{' '.join(gram)}"
            )
            if gram in kinds:
                line += f"\t{math.log10(kinds[gram] / (totals[gram] + kinds[gram])):.6f}"
            yield line
    yield "\n\\end\\"


def check_arpa(path: Path) -> list[str]:
    """Returns the model's words. Kaldi's reader would abort the process on a faulty file."""
    declared: dict[int, int] = {}
    found: Counter[int] = Counter()
    words: list[str] = []
    size = None
    try:
        with path.open(encoding="utf-8") as file:
            for number, line in enumerate(map(str.strip, file), 1):
                if header := re.fullmatch(r"ngram\s+(\d+)\s*=\s*(\d+)", line):
                    declared[int(header[1])] = int(header[2])
                elif section := re.fullmatch(r"\\(\d+)-grams:", line):
                    size = int(section[1])
                elif line == "\\end\\" and words and Counter(declared) == found:
                    return words
                elif line and size and line != "\\end\\":
                    fields = re.split("[ \t]+", line)
                    if len(fields) - size not in (1, 2) or not re.match(r"-?[\d.]", line):
                        raise UserError(f"{path}:{number}: not an ARPA entry of {size} words")
                    found[size] += 1
                    words += fields[1:2] if size == 1 else []
    except UnicodeError:
        raise UserError(f"{path}: not UTF-8 text; unpack or convert it first") from None
    raise UserError(
        f"{path}: not a whole ARPA file: its counts or its \\end\\ are wrong or missing"
    )
