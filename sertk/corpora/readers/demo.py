"""Generated speech. It proves that a recipe runs, and says nothing of accuracy."""

from pathlib import Path

from sertk.corpora.corpus import Corpus
from sertk.corpora.readers import folder


def generate(directory: Path) -> None:
    from sertk.corpora.synthesis import write_emotion_corpus

    write_emotion_corpus(directory)


CORPUS = Corpus(folder.read, generate=generate)
