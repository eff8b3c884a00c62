"""EmoTale: acted Danish and English, with listeners' ratings (Hjuler et al. 2025)."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.settings import CorpusSettings
from sertk.core.tables import Row, read_table
from sertk.data.corpus import Corpus, Finding, Utterance
from sertk.data.find_files import find_file, read_by_file_name

EMOTIONS = {"A": "angry", "B": "bored", "H": "happy", "N": "neutral", "S": "sad"}
LANGUAGES = {"DK": "da", "EN": "en"}
DIMENSIONS = {"A": "arousal", "V": "valence", "D": "dominance"}
LISTENERS = "a1", "a2", "a3"
NAME = rf"(DK|EN)_(\d{{3}})_([{''.join(EMOTIONS)}])_\d+"


def read_row(row: Row) -> tuple[dict[str, int], dict[str, float]]:
    """The listeners' votes, and their mean ratings, from 1 to 5."""
    ratings = {}
    for letter, dimension in DIMENSIONS.items():
        cells = [row[f"{listener}_{letter}"] for listener in LISTENERS]
        try:
            ratings[dimension] = statistics.fmean(float(cell) for cell in cells if cell)
        except ValueError:
            raise UserError(f"{row.location}: {dimension} is not rated in numbers") from None
    letters = [row[f"{listener}_cat"].upper() for listener in LISTENERS]
    return dict(Counter(EMOTIONS.get(letter, letter) for letter in letters if letter)), ratings


def read(directory: Path, _: CorpusSettings) -> Iterator[Finding]:
    table = find_file(directory, "annotations.csv")
    rows = read_table(table, "file") if table else []
    heard = {Path(row["file"]).stem.upper(): read_row(row) for row in rows}

    def describe(name: re.Match[str], path: Path) -> Utterance:
        spelled = name[0].upper()
        country, speaker, emotion, _ = spelled.split("_")
        votes, ratings = heard.get(spelled, ({}, {}))
        return Utterance(
            spelled,
            path,
            speaker,
            EMOTIONS[emotion],
            language=LANGUAGES[country],
            votes=votes,
            ratings=ratings,
        )

    return read_by_file_name(directory, NAME, "DK_001_A_1.wav", describe)


CORPUS = Corpus(
    read, published_size=lambda _: 800, how_to_get="clone https://github.com/snehadas/EmoTale"
)
