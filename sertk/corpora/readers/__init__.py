"""One module per corpus, which defines `CORPUS`. The module's name is the corpus's."""

import importlib
import pkgutil

from sertk.core.errors import UserError, suggest
from sertk.corpora.corpus import Corpus


def corpus_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def find_corpus(name: str) -> Corpus:
    if name.lower() not in corpus_names():
        raise UserError(f"unknown corpus '{name}'; {suggest(name, corpus_names())}")
    corpus: Corpus = importlib.import_module(f"{__name__}.{name.lower()}").CORPUS
    return corpus
