"""Output directories that are whole or absent, and that know what they were made from."""

import functools
import hashlib
import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from sertk import __version__
from sertk.core import disks
from sertk.core.errors import UserError
from sertk.core.files import read_json, write_json
from sertk.core.locks import locked
from sertk.core.ranks import own_rank

log = logging.getLogger(__name__)
RECORD_NAME = "fingerprint.json"
CHECK_ONLY = "SERTK_CHECK_ONLY"  # with this variable set, a step that has work to do fails at once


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
    If `resumable`, `make` finds what an unfinished call with the same origin had left. Such a
    `make` may be a training under torchrun, of which only the first rank's files are kept.
    """
    place = output.resolve()
    inputs = list(inputs)
    require_current(inputs)
    sources = {os.path.relpath(path.resolve(), place): digest(path) for path in inputs}
    made_by = os.environ.get("SERTK_STAGE", "the command that made it")
    wanted = Record(made_by, _sha256([__version__, settings]), sources, {})
    if _is_current(output, wanted):
        return
    if os.environ.get(CHECK_ONLY):
        sys.exit(os.EX_TEMPFAIL)
    if resumable and own_rank().number:
        import tempfile

        logging.getLogger("sertk").setLevel(logging.ERROR)
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch))
        return

    partial, retired = (place.with_name(f".{place.name}.{end}") for end in ("partial", "old"))
    with locked(place):
        _undo_half_a_swap(place, partial, retired)
        if _is_current(output, wanted):
            return
        try:
            _fill(partial, make, wanted, resumable)
            if old := _record(place):
                _keep_users_files(place, old, partial)
                shutil.rmtree(retired, ignore_errors=True)
                place.rename(retired)
            partial.replace(place)
        except Exception as error:
            if disks.is_full(place.parent, error):
                raise UserError(f"{output}: not written, as {disks.FULL}") from error
            raise
        finally:
            _undo_half_a_swap(place, partial, retired)
            if not resumable:
                shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(retired, ignore_errors=True)
    log.info("wrote %s", output)


def _undo_half_a_swap(place: Path, partial: Path, retired: Path) -> None:
    """After an end between the two renames, the user's own files are only in the retired copy."""
    if (partial / RECORD_NAME).exists() and retired.exists() and not place.exists():
        retired.rename(place)


def _is_current(output: Path, wanted: Record) -> bool:
    old = _record(output)
    if old is None and output.exists() and any(output.iterdir()):
        raise UserError(f"{output}: holds files that sertk did not write; name another directory")
    same_origin = old and (old.settings, old.inputs) == (wanted.settings, wanted.inputs)
    if old and same_origin and not _altered(output, old):
        log.info("%s is up to date", output)
        return True
    return False


def _fill(partial: Path, make: Callable[[Path], object], record: Record, resumable: bool) -> None:
    origin = partial / f".origin-{_sha256([record.settings, record.inputs])}"
    if not (resumable and origin.exists()):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        origin.touch()
    make(partial)
    leftovers = set(filter(Path.is_file, partial.glob(".*")))
    for path in sorted(set(filter(Path.is_file, partial.rglob("*"))) - leftovers):
        record.files[path.relative_to(partial).as_posix()] = _file_record(path)
    for leftover in leftovers:  # only now, as a checkpoint among them may hold days of work
        leftover.unlink()
    write_json(partial / RECORD_NAME, record)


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
