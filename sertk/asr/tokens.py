"""The recogniser's tokens, by sentencepiece. Number 0, its unknown piece, serves as the blank."""

import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import sentencepiece

from sertk.core.errors import UserError
from sertk.core.settings import TokenSettings
from sertk.text.normal_form import Unit, normalise

BLANK = 0
TOKENS_FILE = "tokens.model"
MAX_WORD_TOKENS = 1000
MAX_UNSEEN_WORD_SHARE = 0.01


class Tokens:
    def __init__(self, path: Path) -> None:
        self._pieces = sentencepiece.SentencePieceProcessor()
        try:
            self._pieces.LoadFromSerializedProto(path.read_bytes())
        except RuntimeError:
            raise UserError(f"{path}: damaged: not a sentencepiece model") from None

    def __len__(self) -> int:
        return len(self._pieces)

    def encode(self, normal_text: str) -> list[int]:
        """What training never saw comes out as `BLANK`."""
        return list(self._pieces.encode(normal_text))

    def decode(self, numbers: Sequence[int]) -> str:
        return normalise(self._pieces.decode(list(numbers)))


def choose_kind(texts: Sequence[str], unit: Unit) -> str:
    """Whole words suit a small, closed vocabulary: one in which few words were seen only once."""
    if unit == "character":
        return "char"
    counts = Counter(word for text in texts for word in text.split())
    closed = list(counts.values()).count(1) <= MAX_UNSEEN_WORD_SHARE * counts.total()
    return "word" if closed and len(counts) <= MAX_WORD_TOKENS else "bpe"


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
            normalization_rule_name="identity",  # the text is in our own normal form already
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
