"""Reading text and JSON, and writing files that are whole or absent."""

import contextlib
import filecmp
import io
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from sertk.core.errors import UserError

T = TypeVar("T")
MAX_TEXT_BYTES = 1 << 31
MAX_LINE = 1_000_000  # characters


def read_text(path: Path, encoding: str | None = None, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """`encoding` is given for files whose encoding the user can choose; others are UTF-8."""
    too_large = UserError(f"{path}: larger than the limit of {max_bytes >> 20} MiB")
    if path.stat().st_size > max_bytes:
        raise too_large
    text = io.StringIO()
    with path.open("rb") as file:
        for line in _lines(file, path, encoding, MAX_LINE):
            text.write(line)
            if text.tell() > max_bytes:  # a pipe has no size
                raise too_large
    return text.getvalue()


def read_lines(file: BinaryIO, source: object, encoding: str, max_length: int) -> Iterator[str]:
    """A stream's lines, without their ends."""
    return (line.removesuffix("\n") for line in _lines(file, source, encoding, max_length))


def _lines(file: BinaryIO, source: object, encoding: str | None, max_length: int) -> Iterator[str]:
    with _decoding(source, encoding) as codec:
        text = io.TextIOWrapper(file, codec)
        for number, line in enumerate(iter(lambda: text.readline(max_length + 2), ""), 1):
            line = line.removeprefix("\ufeff")  # on any line, as files get joined
            if len(line.removesuffix("\n")) > max_length:
                raise UserError(
                    f"{source}:{number}: longer than the limit of {max_length:,} characters"
                )
            if "\0" in line:
                raise UnicodeError(f"line {number} holds a zero byte, as UTF-16 does")
            yield line


@contextlib.contextmanager
def _decoding(source: object, encoding: str | None) -> Iterator[str]:
    codec = encoding or "utf-8"
    try:
        yield codec
    except LookupError:
        raise UserError(f"{source}: there is no text encoding named '{codec}'") from None
    except UnicodeError as error:
        option = ", or name its encoding with --encoding (such as gbk)" if encoding else ""
        cause = getattr(error, "reason", error)
        raise UserError(f"{source}: not {codec} text ({cause}); save it as UTF-8{option}") from None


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


def share_tree(source: Path, target: Path, leaving_out: Iterable[str] = ()) -> None:
    """Copies by hard links where it can, which is safe as outputs are replaced and never edited."""

    def share(old: str, new: str) -> None:
        try:
            os.link(old, new)
        except OSError:
            shutil.copy2(old, new)

    ignore = shutil.ignore_patterns(".*", *leaving_out)
    shutil.copytree(source, target, ignore=ignore, copy_function=share)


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
