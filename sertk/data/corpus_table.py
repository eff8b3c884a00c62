"""The corpora by name. To add one, write a module that defines `CORPUS`, and give it a row."""

import importlib
from typing import Any

from sertk.core.errors import UserError, suggest

# Each CORPUS is a `corpus.Corpus`.
SPEECH_CORPORA = {
    "aishell": "sertk.data.readers.aishell",
    "an4": "sertk.data.readers.an4",
    "banglaser": "sertk.data.readers.banglaser",
    "casia": "sertk.data.readers.casia",
    "common_voice": "sertk.data.readers.common_voice",
    "coraa": "sertk.data.readers.coraa",
    "cremad": "sertk.data.readers.cremad",
    "demo": "sertk.data.readers.demo",
    "emodb": "sertk.data.readers.emodb",
    "emotale": "sertk.data.readers.emotale",
    "folder": "sertk.data.readers.folder",
    "fsdd": "sertk.data.readers.fsdd",
    "harper": "sertk.data.readers.harper",
    "iemocap": "sertk.data.readers.iemocap",
    "kaldi": "sertk.data.readers.kaldi",
    "lhotse": "sertk.data.readers.lhotse",
    "librispeech": "sertk.data.readers.librispeech",
    "ravdess": "sertk.data.readers.ravdess",
    "secap": "sertk.data.readers.secap",
    "spanish": "sertk.data.readers.spanish",
}
# Each CORPUS is a `text_readers.TextCorpus`.
TEXT_CORPORA = {
    "demo": "sertk.data.text_readers.demo",
    "goemotions": "sertk.data.text_readers.goemotions",
    "nlpcc": "sertk.data.text_readers.nlpcc",
    "parallel": "sertk.data.text_readers.parallel",
    "table": "sertk.data.text_readers.table",
    "xed": "sertk.data.text_readers.xed",
}


def load_corpus(name: str, table: dict[str, str]) -> Any:
    """Imports that reader alone, as lhotse's would load torch."""
    if name.lower() not in table:
        raise UserError(f"unknown corpus '{name}'; {suggest(name, table)}")
    return importlib.import_module(table[name.lower()]).CORPUS
