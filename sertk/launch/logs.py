"""What a launcher tells of its jobs: progress, and the end of a failed job's log."""

import logging
import os
import time
from collections.abc import Mapping
from pathlib import Path

from sertk.core import disks
from sertk.core.errors import UserError, listing
from sertk.launch.jobs import JobArray

log = logging.getLogger(__name__)
QUOTED_LOG_LINES = 8
TAIL_BYTES = 8192


def commented(command: str) -> str:
    return "# " + command.replace("\n", "\n# ")


def write_log(path: Path, text: str, mode: str) -> None:
    try:
        with path.open(mode + "b") as file:
            file.write(os.fsencode(text))
    except OSError as error:
        if disks.is_full(path.parent, error):
            raise UserError(f"{path}: not written, as {disks.FULL}") from None
        raise


def read_tail(path: Path) -> str:
    """Empty for a job that never started."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - TAIL_BYTES))
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def last_lines(path: Path) -> list[str]:
    """The end of what a job wrote."""
    lines = read_tail(path).splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")][-QUOTED_LOG_LINES:]


def report_progress(array: JobArray, unfinished: int, oldest: Path, if_absent: str = "") -> None:
    latest = "".join(last_lines(oldest)[-1:]) or ("started" if oldest.exists() else if_absent)
    total = len(array.numbers)
    log.info("%d of %d jobs done; %s: %s", total - unfinished, total, oldest, latest)


def raise_failures(array: JobArray, causes: Mapping[int, str]) -> None:
    """`causes` has each failed job's number, with what ended it if its log cannot tell."""
    if not causes:
        return
    first = array.job(min(causes)).log
    if len(array.numbers) == 1:
        heading = f"job failed, log is in {first}"
    else:
        heading = f"{len(causes)} / {len(array.numbers)} failed, log is in {array.job('*').log}"
    lines = [*(last_lines(first) or ["no output"]), *filter(None, [causes[min(causes)]])]
    if first.parent.exists() and disks.is_full(first.parent):
        lines.append(disks.FULL)
    raise UserError(listing(heading, (f"{first}: {line}" for line in lines)))


def date() -> str:
    return time.strftime("%a %b %d %H:%M:%S %Z %Y")
