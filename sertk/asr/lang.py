"""What both decoders take from an ARPA file: its words as tokens, and the grammar G."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import kaldilm
import numpy as np

from sertk.asr.arpa import BACK_OFF, EPSILON, SENTENCE_MARKS, copy_arpa
from sertk.asr.tokens import BLANK, WORD_START, Tokens
from sertk.core.disks import scratch_directory
from sertk.core.errors import UserError
from sertk.core.settings import DecodingSettings
from sertk.core.tables import write_keyed_lines
from sertk.text.normal_form import normalise


class Lang(NamedTuple):
    spellings: list[list[int]]  # of the words 1, 2, ...
    grammar: str  # in OpenFst's text form; only the input side of a back-off arc is marked
    nats_per_token: float  # the unigrams' entropy

    @property
    def back_off(self) -> int:
        return len(self.spellings) + 1

    def blank_penalty(self, settings: DecodingSettings) -> float:
        """The model charges for each token, which would delete them unless a blank cost as much."""
        if settings.blank_penalty is None:
            return settings.lm_weight * self.nats_per_token
        return settings.blank_penalty


def read_lang(arpa: Path, tokens: Tokens) -> Lang:
    with scratch_directory() as scratch:
        plain, table = scratch / "lm.arpa", scratch / "words.txt"
        unigrams = copy_arpa(arpa, plain)
        spellings = _spell(list(unigrams), tokens)
        if not spellings:
            raise UserError(f"{arpa}: the recogniser's tokens spell none of its words")
        symbols = [EPSILON, *spellings, BACK_OFF, *SENTENCE_MARKS]
        write_keyed_lines(table, ((symbol, number) for number, symbol in enumerate(symbols)))
        with _no_stderr():
            grammar = kaldilm.arpa2fst(
                str(plain), disambig_symbol=BACK_OFF, read_symbol_table=str(table)
            )
    logs = np.log(10) * np.array([unigrams[word] for word in spellings])
    lengths = [len(spelling) for spelling in spellings.values()]
    entropy = np.exp(logs) @ -logs / (np.exp(logs) @ lengths)
    return Lang(list(spellings.values()), grammar, float(entropy))


def _spell(words: list[str], tokens: Tokens) -> dict[str, list[int]]:
    """Leaves out the words that the tokens cannot spell, and marks such as <unk>."""
    is_over_tokens = any(WORD_START in word for word in words)
    spellings = {}
    for word in words:
        spelling = [tokens.number(word)] if is_over_tokens else tokens.encode(normalise(word))
        if spelling and BLANK not in spelling and not word.startswith("<"):
            spellings[word] = spelling
    return spellings


@contextlib.contextmanager
def _no_stderr() -> Iterator[None]:
    """kaldilm logs each section that it reads, from C++, and has no switch for that."""
    with open(os.dup(2), "wb") as saved, open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved.fileno(), 2)
