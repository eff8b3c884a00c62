"""The n-gram model for decoding: the user's ARPA file, one from the transcripts, or none."""

from collections.abc import Iterator
from pathlib import Path

from sertk.asr.arpa import arpa_lines, copy_arpa
from sertk.asr.tokens import TOKENS_FILE, Tokens
from sertk.asr.train_tokens import count_words, is_closed
from sertk.core.errors import UserError
from sertk.core.files import write_text
from sertk.core.outputs import build
from sertk.core.settings import DecodingSettings
from sertk.data.speech_splits import read_split, read_transcribed
from sertk.text.normal_form import split_units

ARPA_FILE = "lm.arpa"


def train_lm(
    splits: Path, output: Path, settings: DecodingSettings, token_dir: Path | None = None
) -> None:
    if settings.arpa and settings.lm_order:
        raise UserError("decoding.arpa and decoding.lm_order are both set; keep one")
    source = Path(settings.arpa) if settings.arpa else splits

    def make(partial: Path) -> None:
        if settings.arpa:
            copy_arpa(source, partial / ARPA_FILE)
        elif settings.lm_order:
            lines = _estimate(splits, token_dir, settings.lm_order)
            write_text(partial / ARPA_FILE, "\n".join(lines) + "\n")

    inputs = [source, token_dir] if token_dir and settings.lm_order else [source]
    build(output, make, inputs=inputs, settings=settings.lm_order)


def _estimate(splits: Path, token_dir: Path | None, order: int) -> Iterator[str]:
    """A model of an open vocabulary's words would shut out the unseen ones, so it takes tokens."""
    unit, texts = read_split(splits).unit, read_transcribed(splits, "train").values()
    if token_dir and unit == "word" and not is_closed(count_words(texts)):
        tokens = Tokens(token_dir / TOKENS_FILE)
        return arpa_lines(map(tokens.pieces, texts), order, tokens.all_pieces())
    return arpa_lines((split_units(text, unit) for text in texts), order)


def find_arpa(language_model: Path | None) -> Path | None:
    if language_model and (language_model / ARPA_FILE).exists():
        return language_model / ARPA_FILE
    return None
