"""Generated sentences. They prove that the recipe runs, and say nothing of accuracy."""

import random
from collections.abc import Iterator
from pathlib import Path

from sertk.corpora.sentences import sentence
from sertk.corpora.text_readers import Text, TextCorpus

PER_LABEL = {"train": 200, "test": 50}


def read(_directory: Path, _encoding: str) -> Iterator[Text]:
    draw = random.Random(0)
    for part, count in PER_LABEL.items():
        for label in ["positive", "negative"] * count:
            yield Text("generated", part, label, sentence(label, draw))


CORPUS = TextCorpus(read, generated=True)
