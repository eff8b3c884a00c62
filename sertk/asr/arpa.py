"""N-gram language models in ARPA form: training one, and checking a user's."""

import gzip
import itertools
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sertk.core.errors import UserError
from sertk.core.files import MAX_LINE, read_lines
from sertk.text.ngrams import witten_bell

START, END = SENTENCE_MARKS = ("<s>", "</s>")
EPSILON, BACK_OFF = RESERVED = ("<eps>", "#0")  # in a graph's symbols
LOG_OF_ZERO = -99
MAX_NGRAMS = 50_000_000
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def arpa_lines(
    sentences: Iterable[Sequence[str]], order: int, words: Iterable[str] = ()
) -> Iterator[str]:
    probabilities, backoffs = witten_bell(sentences, order, START, END, words)
    grams = [(START,), *sorted(probabilities, key=lambda gram: (len(gram), gram))]
    yield "\\data\\"
    yield from (f"ngram {size}={count}" for size, count in Counter(map(len, grams)).items())
    for size, section in itertools.groupby(grams, len):
        yield f"\n\\{size}-grams:"
        for gram in section:
            log = math.log10(probabilities[gram]) if gram in probabilities else LOG_OF_ZERO
            backoff = f"\t{math.log10(backoffs[gram]):.6f}" if gram in backoffs else ""
            yield f"{log:.6f}\t{' '.join(gram)}{backoff}"
    yield "\n\\end\\"


def copy_arpa(path: Path, copy: Path) -> dict[str, float]:
    """Checks a file, writes it in plain form, and returns its words' log10 probabilities.

    Kaldi's reader aborts the process on a fault, and misreads other line ends in silence.
    """
    words = {}
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file, copy.open("w", encoding="utf-8") as plain:
            for size, fields in _checked_lines(read_lines(file, path, None, MAX_LINE), path):
                plain.write("\t".join(fields) + "\n")
                if size == 1:
                    words[fields[1]] = float(fields[0])
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path}: not a whole gzip file") from None
    return _checked_words(words, path)


def _checked_lines(file: Iterable[str], path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each n-gram's size and fields. Any other line is one field, of size 0."""
    declared: Counter[int] = Counter()
    found: Counter[int] = Counter()
    size = 0
    lines = enumerate(map(str.strip, file), 1)
    # CMU's toolkit describes the format above the data.
    for number, line in itertools.dropwhile(lambda entry: entry[1] != "\\data\\", lines):
        if header := re.fullmatch(r"ngram\s+(\d+)\s*=\s*(\d+)", line):
            declared[int(header[1])] = int(header[2])
            if declared.total() > MAX_NGRAMS:
                raise UserError(
                    f"{path}: over the limit of {MAX_NGRAMS:,} n-grams; prune the ARPA file"
                )
            yield 0, [f"ngram {header[1]}={header[2]}"]
        elif line == f"\\{size + 1}-grams:":
            size += 1
            yield 0, [line]
        elif line == "\\end\\":
            if declared != found:
                break
            yield 0, [line]
            return
        elif line == "\\data\\" and not declared:
            yield 0, [line]
        elif line:
            log, *rest = re.split("[ \t]+", line)
            gram, backoff = rest[:size], rest[size:]
            if log == "-inf":
                log = str(LOG_OF_ZERO)
            numbers = all(map(NUMBER.fullmatch, [log, *backoff]))
            if not (size and len(gram) == size and len(backoff) <= 1 and numbers):
                raise UserError(f"{path}:{number}: not an ARPA entry of {size} words")
            found[size] += 1
            if found[size] > declared[size]:
                break
            yield size, [log, *gram, *(backoff if size + 1 in declared else [])]
    raise UserError(
        f"{path}: not a whole ARPA file: its counts or its \\end\\ are wrong or missing"
    )


def _checked_words(words: dict[str, float], path: Path) -> dict[str, float]:
    for mark in SENTENCE_MARKS:
        if mark not in words:
            raise UserError(f"{path}: an ARPA file with no {mark}, which every sentence needs")
    for symbol in RESERVED:
        if symbol in words:
            raise UserError(f"{path}: an ARPA file may not hold {symbol}, as in Kaldi")
    return words
