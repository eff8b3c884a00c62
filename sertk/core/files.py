"""Reading text and JSON, and writing files that are whole or absent."""

import codecs
import contextlib
import filecmp
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from sertk.core.errors import UserError

T = TypeVar("T")
MAX_TEXT_BYTES = 1 << 31


def read_text(path: Path, encoding: str | None = None, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """`encoding` is given for files whose encoding the user can choose; others are UTF-8."""
    if path.stat().st_size > max_bytes:
        raise UserError(f"{path}: larger than the limit of {max_bytes >> 20} MiB")
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        return path.read_text(codec).removeprefix("\ufeff")
    except LookupError:
        raise UserError(f"{path}: there is no text encoding named '{encoding}'") from None
    except UnicodeError:
        option = ", or name its encoding with --encoding (such as gbk)" if encoding else ""
        raise UserError(f"{path}: not {codec} text; save it as UTF-8{option}") from None


def read_json(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{path}: damaged: {error}") from None


def write_json(path: Path, value: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(value)).decode() + "\n")


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as partial:
        partial.write_text(text, "utf-8", newline="\n")


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a place beside `path`, which takes its name only if the block ends well."""
    if path.exists() and not path.is_file():
        yield path  # a device or a pipe, which a rename would destroy
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        if not (path.exists() and filecmp.cmp(partial, path, shallow=False)):
            partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
