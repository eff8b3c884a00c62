"""Locks that the kernel holds, so that no way of ending a process leaves one behind."""

import contextlib
import errno
import fcntl
import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError

log = logging.getLogger(__name__)
POLL_SECONDS = 0.1
NO_LOCKS_HERE = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP


@contextlib.contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Keeps other callers away from `path`, by a hidden file beside it."""
    lock = path.with_name(f".{path.name}.lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    told = False
    while True:
        with lock.open("ab") as file:
            if try_lock(file.fileno(), lock):
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return
        if not wait:
            raise UserError(f"{path}: in use by another run; wait for that to end, or stop it")
        if not told:
            log.info("waiting for another process that is writing %s", path)
            told = True
        time.sleep(POLL_SECONDS)


def try_lock(descriptor: int, path: Path) -> bool:
    """The lock lasts until every copy of `descriptor`, which is open on `path`, is closed."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder removes the file, and a lock on a removed file keeps nobody out.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError as error:
        if error.errno in NO_LOCKS_HERE:
            log.warning("%s: this file system has no locks, so start one run at a time", path)
            return True
        if error.errno in (errno.EWOULDBLOCK, errno.ENOENT, errno.ESTALE):
            return False
        raise


def lock_work_directory(descriptor: int, lock: Path, process: int) -> None:
    """For a shell, which keeps the lock by keeping `descriptor` open."""
    if not try_lock(descriptor, lock):
        holder = os.pread(descriptor, 200, 0).decode(errors="replace").strip() or "starting"
        raise UserError(
            f"{lock.parent}: in use by another run ({holder});"
            " wait for that to end, or name another --work-dir"
        )
    with contextlib.suppress(OSError):  # only a courtesy, for which a full disk has no room
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"process {process} on {os.uname().nodename}\n".encode())
