"""Learns the recogniser's tokens from the training transcripts, by sentencepiece."""

import io
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import sentencepiece

from sertk.asr.tokens import TOKENS_FILE, Tokens
from sertk.core.errors import UserError
from sertk.core.outputs import build
from sertk.core.settings import TokenSettings
from sertk.data.speech_splits import read_split, read_transcribed
from sertk.text.normal_form import Unit

log = logging.getLogger(__name__)
MAX_WORD_TOKENS = 1000
MAX_UNSEEN_WORD_SHARE = 0.01


def train_tokens(splits: Path, output: Path, settings: TokenSettings) -> None:
    def make(partial: Path) -> None:
        texts, path = list(read_transcribed(splits, "train").values()), partial / TOKENS_FILE
        kind = learn_tokens(texts, read_split(splits).unit, settings, path)
        log.info("%d %s tokens, and the blank", len(Tokens(path)) - 1, kind)

    build(output, make, inputs=[splits], settings=settings)


def choose_kind(texts: Sequence[str], unit: Unit) -> str:
    """Whole words suit a small, closed vocabulary."""
    if unit == "character":
        return "char"
    counts = count_words(texts)
    return "word" if is_closed(counts) and len(counts) <= MAX_WORD_TOKENS else "bpe"


def count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in text.split())


def is_closed(counts: Counter[str]) -> bool:
    """By Good and Turing, the share of words seen only once is that of unseen ones in new text."""
    return list(counts.values()).count(1) <= MAX_UNSEEN_WORD_SHARE * counts.total()


def learn_tokens(texts: Sequence[str], unit: Unit, settings: TokenSettings, path: Path) -> str:
    """Writes the model, and returns its kind."""
    kind = choose_kind(texts, unit) if settings.kind == "auto" else settings.kind
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=model,
            model_type=kind,
            vocab_size=settings.bpe_size,
            use_all_vocab=kind != "bpe",
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",  # the text is in our normal form already
            add_dummy_prefix=unit == "word",
            bos_id=-1,
            eos_id=-1,
            max_sentence_length=1 << 20,
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise UserError(f"cannot learn {kind} tokens: {str(error).rpartition('] ')[2]}") from None
    path.write_bytes(model.getvalue())
    return kind
