"""Recognising a full disk, which each library reports in its own way, or not at all."""

import errno
import os
import shutil
from pathlib import Path

NEARLY_NOTHING = 1 << 16  # bytes
FULL = "the disk or its quota is full; free some space and run this again"


def is_full(directory: Path, error: Exception | None = None) -> bool:
    if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
        return True
    usage = shutil.disk_usage(directory)
    return usage.free < NEARLY_NOTHING < usage.total
