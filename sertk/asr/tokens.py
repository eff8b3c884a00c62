"""The recogniser's tokens, by sentencepiece. Number 0, its <unk>, serves as the blank."""

from collections.abc import Sequence
from pathlib import Path

import sentencepiece

from sertk.core.errors import UserError
from sertk.text.normal_form import normalise

BLANK = 0
WORD_START = "▁"  # in a piece
TOKENS_FILE = "tokens.model"


class Tokens:
    def __init__(self, path: Path) -> None:
        self._processor = sentencepiece.SentencePieceProcessor()
        try:
            self._processor.LoadFromSerializedProto(path.read_bytes())
        except RuntimeError:
            raise UserError(f"{path}: damaged: not a sentencepiece model") from None

    def __len__(self) -> int:
        return len(self._processor)

    def encode(self, normal_text: str) -> list[int]:
        """What training never saw comes out as `BLANK`."""
        return list(self._processor.encode(normal_text))

    def pieces(self, normal_text: str) -> list[str]:
        return list(self._processor.encode(normal_text, out_type=str))

    def all_pieces(self) -> list[str]:
        return list(self._processor.id_to_piece(list(range(BLANK + 1, len(self)))))

    def number(self, piece: str) -> int:
        return int(self._processor.piece_to_id(piece))

    def decode(self, numbers: Sequence[int]) -> str:
        return normalise(self._processor.decode(list(numbers)))

    def spelling(self, number: int) -> str:
        return str(self._processor.decode([number]))
