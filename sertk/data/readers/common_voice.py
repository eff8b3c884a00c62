"""Common Voice: sentences read by volunteers, in one locale or many (Ardila et al. 2020)."""

from collections.abc import Generator, Iterator
from pathlib import Path

from sertk.core.errors import UserError, suggest
from sertk.core.settings import CorpusSettings
from sertk.core.tables import Row, read_table
from sertk.data.corpus import Corpus, Excluded, Finding, Utterance
from sertk.data.find_files import topmost_files

SPLITS = {"train.tsv": "train", "dev.tsv": "valid", "test.tsv": "test"}
VARIANTS = "official", "validated"


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    """Its makers' three parts where a locale has them, and otherwise every validated clip."""
    variant = settings.variant or "official"
    if variant not in VARIANTS:
        raise UserError(f"unknown corpus.variant '{variant}'; {suggest(variant, VARIANTS)}")
    locales = {table.parent for table in topmost_files(directory, "validated.tsv", *SPLITS)}
    if not locales:
        raise UserError(f"{directory}: holds no validated.tsv, as each locale of Common Voice does")
    for locale in sorted(locales):
        tables = {path.name.lower(): path for path in locale.iterdir()}
        parts = {
            split: list(read_table(tables[name], "client_id"))
            for name, split in SPLITS.items()
            if name in tables
        }
        if "validated.tsv" in tables and (variant == "validated" or not any(parts.values())):
            validated = list(read_table(tables["validated.tsv"], "client_id"))
            parts = yield from _all_but_the_tests(validated, parts.get("test", []))
        for split, rows in parts.items():
            yield from (_describe(row, locale, split) for row in rows)


def _all_but_the_tests(
    validated: list[Row], test: list[Row]
) -> Generator[Excluded, None, dict[str, list[Row]]]:
    """Whatever shares neither a speaker nor a sentence with the test may train."""
    tested = {row[column] for row in test for column in ("client_id", "sentence")}
    paths, rest = {row["path"] for row in test}, []
    for row in validated:
        if row["client_id"] not in tested and row["sentence"] not in tested:
            rest.append(row)
        elif row["path"] not in paths:
            yield Excluded(row["path"], "has a speaker or a sentence of the test")
    return {"train" if test else "": rest, "test": test}


def _describe(row: Row, locale: Path, split: str) -> Finding:
    path = locale / "clips" / row["path"]
    if not path.is_file():  # a delta release lists the clips of earlier ones too
        return Excluded(str(path), "listed, but not in this copy")
    language = row["locale"] or locale.name
    return Utterance(
        path.stem, path, row["client_id"], text=row["sentence"], split=split, language=language
    )


CORPUS = Corpus(read, how_to_get="download locales from https://commonvoice.mozilla.org/datasets")
