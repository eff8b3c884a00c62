"""Reading text and JSON, and writing files that are whole or absent."""

import contextlib
import filecmp
import glob
import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO, TypeVar

import msgspec

from sertk.core.errors import UserError

T = TypeVar("T")
MAX_TEXT_BYTES = 1 << 31
MAX_LINE = 1_000_000  # characters
LONE_RETURN = re.compile(r"\r(?![\r\n])")
RETURNS_PER_FEED = 4  # a file of CRs may hold a few LFs: in a quoted cell, or added by an editor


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


def read_lines(
    file: BinaryIO, source: object, encoding: str | None, max_length: int
) -> Iterator[str]:
    """A stream's lines, without their ends."""
    return (line.removesuffix("\n") for line in _lines(file, source, encoding, max_length))


def _lines(file: BinaryIO, source: object, encoding: str | None, max_length: int) -> Iterator[str]:
    with _decoding(source, encoding) as codec:
        text = io.TextIOWrapper(file, codec, newline="\n")
        for number, line in enumerate(_split_lines(text, max_length + 3), 1):
            line = line.removeprefix("\ufeff")  # on any line, as files get joined
            if len(line.removesuffix("\n")) > max_length:
                raise UserError(
                    f"{source}:{number}: longer than the limit of {max_length:,} characters"
                )
            if "\0" in line:
                raise UnicodeError(f"line {number} holds a zero byte, as UTF-16 does")
            yield line


def _split_lines(text: TextIO, limit: int) -> Iterator[str]:
    """Lines that end in LF. A lone CR ends a line only where most do; elsewhere it is a space."""
    pending = text.readline(limit)
    if LONE_RETURN.search(pending):
        pending += text.read(limit)
    returns, feeds = len(LONE_RETURN.findall(pending)), pending.count("\n")
    ends_in_returns = returns > (feeds if pending.endswith("\r") else RETURNS_PER_FEED * feeds)
    line_end = re.compile(r"\r\n|\n|\r(?!\Z)" if ends_in_returns else r"\r?\n")
    while True:
        *lines, pending = line_end.split(pending)
        for line in lines:
            yield line.rstrip("\r").replace("\r", " ") + "\n"
        more = text.readline(limit) if len(pending) < limit else ""
        if not more:
            break
        pending += more
    if pending:  # the last line, or one that is too long
        yield re.sub(r"\r\Z", "\n", pending).replace("\r", " ")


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
    shutil.copytree(source, target, ignore=ignore, copy_function=share, dirs_exist_ok=True)


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, which takes its name only if the block ends well."""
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


def remove_partial_files(path: Path) -> None:
    """Those that `whole_file` left beside `path` in runs that were killed."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.[0-9]*.partial"):
        partial.unlink()
