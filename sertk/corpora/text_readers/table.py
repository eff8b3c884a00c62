"""A user's own texts, in train.tsv, test.tsv and optionally dev.tsv."""

from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.tables import read_table
from sertk.corpora.layout import find_file
from sertk.corpora.text_readers import Text, TextCorpus


def read(directory: Path, encoding: str) -> Iterator[Text]:
    for part, stems in {"train": ["train"], "valid": ["dev", "valid"], "test": ["test"]}.items():
        path = find_file(directory, *(stem + end for stem in stems for end in (".tsv", ".csv")))
        if path is None:
            if part != "valid":
                raise UserError(f"{directory}: holds no {part}.tsv")
            continue
        for row in read_table(path, "label", encoding):
            if not row.cells.keys() & {"text", "text_a"}:
                raise UserError(f"{path}: has neither a 'text' nor a 'text_a' column")
            yield Text(row.place, part, row["label"], row["text"] or row["text_a"])


CORPUS = TextCorpus(read)
