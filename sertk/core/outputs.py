"""Output directories that are whole or absent, and that know what they were made from."""

import functools
import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from sertk import __version__
from sertk.core.errors import UserError
from sertk.core.files import read_json, write_json

log = logging.getLogger(__name__)
RECORD_NAME = "fingerprint.json"


class FileRecord(msgspec.Struct):
    stamp: tuple[int, int]  # size and time, which spare hashing a file that nobody touched
    sha256: str


class Record(msgspec.Struct):
    made_by: str
    settings: str
    inputs: dict[str, str]  # keyed by a path from the output, so that both may move together
    files: dict[str, FileRecord]


def build(
    output: Path,
    make: Callable[[Path], object],
    *,
    inputs: Iterable[Path],
    settings: object,
    resumable: bool = False,
) -> None:
    """Has `make` fill a directory that then becomes `output`, unless `output` is current.

    `inputs` are the earlier outputs that `make` reads; `settings` is all else that it depends on.
    If `resumable`, `make` finds what an unfinished call with the same origin had left.
    """
    place = output.resolve()
    inputs = list(inputs)
    require_current(inputs)
    sources = {os.path.relpath(path.resolve(), place): digest(path) for path in inputs}
    settings_digest = _sha256([__version__, settings])
    old = _record(place)
    if old is None and place.exists() and any(place.iterdir()):
        raise UserError(f"{output}: holds files that sertk did not write; name another directory")
    same_origin = old and (old.settings, old.inputs) == (settings_digest, sources)
    if old and same_origin and not _altered(place, old):
        log.info("%s is up to date", output)
        return

    partial, retired = (place.with_name(f".{place.name}.{end}") for end in ("partial", "old"))
    origin = partial / f".origin-{_sha256([settings_digest, sources])}"
    if not (resumable and origin.exists()):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        origin.touch()
    try:
        make(partial)
        for leftover in filter(Path.is_file, list(partial.glob(".*"))):
            leftover.unlink()
        files = {
            path.relative_to(partial).as_posix(): _file_record(path)
            for path in sorted(partial.rglob("*"))
            if path.is_file()
        }
        made_by = os.environ.get("SERTK_STAGE", "the command that made it")
        write_json(partial / RECORD_NAME, Record(made_by, settings_digest, sources, files))
        if old:
            _keep_users_files(place, old, partial)
            shutil.rmtree(retired, ignore_errors=True)
            place.rename(retired)
        partial.replace(place)
    finally:
        if not resumable:
            shutil.rmtree(partial, ignore_errors=True)
    shutil.rmtree(retired, ignore_errors=True)
    log.info("wrote %s", output)


def require_current(outputs: Iterable[Path]) -> None:
    """Refuses an output whose own inputs have changed: new folds with old units would leak."""
    current_digest = functools.cache(digest)

    @functools.cache
    def check(place: Path) -> None:
        place = place.parent if place.is_file() else place
        record = _record(place)
        if record is None:
            return
        for relative, expected in record.inputs.items():
            source = (place / relative).resolve()
            if source.exists():
                check(source)
                if current_digest(source) != expected:
                    raise UserError(
                        f"{os.path.relpath(place)}: out of date, as {os.path.relpath(source)}"
                        f" has changed; run {record.made_by} again"
                    )

    for output in outputs:
        output.stat()
        check(output.resolve())


def digest(path: Path) -> str:
    """A hash of a file's content, or of the files that make up an output.

    An output's scp files only say where it lies, and do not count, so that it may move.
    """
    record = _record(path)
    if record is not None:
        files = {name: file for name, file in record.files.items() if not name.endswith(".scp")}
        return _sha256({name: _hash(path / name, file) for name, file in files.items()})
    if path.is_dir():
        visible = (file for file in sorted(path.iterdir()) if not file.name.startswith("."))
        return _sha256({file.name: digest(file) for file in visible})
    return _file_record(path).sha256


def stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _record(directory: Path) -> Record | None:
    path = directory / RECORD_NAME
    return read_json(path, Record) if path.is_file() else None


def _file_record(path: Path) -> FileRecord:
    with path.open("rb") as file:
        return FileRecord(stamp(path), hashlib.file_digest(file, "sha256").hexdigest())


def _hash(path: Path, known: FileRecord) -> str | None:
    if not path.is_file():
        return None
    return known.sha256 if stamp(path) == known.stamp else _file_record(path).sha256


def _altered(place: Path, record: Record) -> bool:
    return any(_hash(place / name, file) != file.sha256 for name, file in record.files.items())


def _sha256(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, enc_hook=os.fsencode)).hexdigest()


def _keep_users_files(place: Path, record: Record, successor: Path) -> None:
    for path in place.rglob("*"):
        name = path.relative_to(place).as_posix()
        is_leaf = path.is_file() or path.is_symlink()
        if is_leaf and name not in record.files and not (successor / name).exists():
            (successor / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, successor / name, follow_symlinks=False)
