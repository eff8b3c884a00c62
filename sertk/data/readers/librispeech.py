"""LibriSpeech and Mini LibriSpeech: English audiobooks (Panayotov et al. 2015)."""

import re
from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.settings import CorpusSettings
from sertk.core.tables import read_keyed_lines
from sertk.data.corpus import Corpus, Excluded, Finding, Utterance
from sertk.data.find_files import read_by_file_name, visible_files

SPLITS = {"train": "train", "dev": "valid", "test": "test"}
SUBSET = re.compile(r"(train|dev|test)-(clean|other)(-\d+)?")


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    """Every subset in `directory`: SUBSET/SPEAKER/CHAPTER/, each with its *.trans.txt."""
    texts = {}
    for path in visible_files(directory):
        if path.name.lower().endswith(".trans.txt"):
            texts.update(read_keyed_lines(path, settings.encoding))
    if not texts:
        raise UserError(f"{directory}: holds no transcripts such as 19/198/19-198.trans.txt")

    def describe(name: re.Match[str], path: Path) -> Utterance:
        subsets = filter(None, (SUBSET.fullmatch(folder.name.lower()) for folder in path.parents))
        split = next((SPLITS[subset[1]] for subset in subsets), "")
        text = texts.pop(name[0], "")
        return Utterance(name[0], path, name["speaker"], text=text, split=split, language="en")

    yield from read_by_file_name(
        directory, r"(?P<speaker>\d+)-\d+-\d+", "19-198-0000.flac", describe
    )
    yield from (Excluded(key, "transcribed, but with no recording") for key in texts)


CORPUS = Corpus(read, how_to_get="unpack subsets from https://www.openslr.org/12 into one folder")
