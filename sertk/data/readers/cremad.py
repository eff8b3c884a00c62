"""The Crowd-sourced Emotional Multimodal Actors Dataset (Cao et al. 2014)."""

import re
from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.settings import CorpusSettings
from sertk.core.tables import read_table
from sertk.data.corpus import Corpus, Finding, Utterance
from sertk.data.find_files import find_file, read_by_file_name

EMOTIONS = {
    "ANG": "angry",
    "DIS": "disgusted",
    "FEA": "fearful",
    "HAP": "happy",
    "NEU": "neutral",
    "SAD": "sad",
}
# One clip's level is misspelled X.
NAME = rf"(?P<actor>\d{{4}})_[A-Z]{{3}}_(?P<emotion>{'|'.join(EMOTIONS)})_(LO|MD|HI|XX?)"


def spelled(name: str) -> str:
    return re.sub("_X$", "_XX", name.upper())


def read_votes(table: Path) -> dict[str, dict[str, int]]:
    """For each clip, the votes of the listeners who heard the voice alone."""
    votes = {}
    for row in read_table(table, "filename"):
        if not row[""].startswith("1"):  # 2 is for the face alone, and 3 for both
            continue
        cells = {emotion: row[code[0]] for code, emotion in EMOTIONS.items()}
        if not all(cell.isdecimal() for cell in cells.values()):
            raise UserError(f"{row.location}: A, D, F, H, N and S must count votes")
        votes[spelled(row["filename"])] = {name: int(n) for name, n in cells.items() if int(n)}
    return votes


def read(directory: Path, _: CorpusSettings) -> Iterator[Finding]:
    table = find_file(directory, "tabulatedvotes.csv")
    votes = read_votes(table) if table else {}

    def describe(name: re.Match[str], path: Path) -> Utterance:
        key, label = spelled(name[0]), EMOTIONS[name["emotion"].upper()]
        return Utterance(key, path, name["actor"], label, votes=votes.get(key, {}))

    return read_by_file_name(directory, NAME, "1001_DFA_ANG_XX.wav", describe)


CORPUS = Corpus(
    read,
    published_size=lambda _: 7442,
    how_to_get="clone https://github.com/CheyneyComputerScience/CREMA-D with Git LFS",
)
