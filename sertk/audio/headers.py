"""The faults in a file's framing that FFmpeg passes over or misnames."""

import os
import re
import struct
from typing import BinaryIO

LFS_POINTER = b"version https://git-lfs"
HEAD_BYTES = 1024
LONGEST_OGG_PAGE = 65_307
OGG_LAST_PAGE = 4


def framing_fault(file: BinaryIO) -> str | None:
    """Leaves the file at its start."""
    head, size = file.read(HEAD_BYTES), file.seek(0, os.SEEK_END)
    fault = None
    if not head:
        fault = "empty: the file has 0 bytes"
    elif head.startswith(LFS_POINTER):
        fault = "a Git LFS pointer, not audio; run 'git lfs pull' there"
    elif head.startswith(b"OggS"):
        fault = None if _ogg_ends(file, size) else "truncated: it ends within an Ogg page"
    elif extent := _declared_extent(file, head):
        start, length = extent
        # Streaming writers leave a length near 2 or 4 GiB in place of the real one.
        unset = min(abs(length - 2**31), abs(2**32 - length)) <= 1 << 17
        if size - start < length and not unset:
            fault = f"truncated: it holds {max(size - start, 0)} of {length} bytes"
    file.seek(0)
    return fault


def _declared_extent(file: BinaryIO, head: bytes) -> tuple[int, int] | None:
    """Where the samples start, and how many bytes the header gives them."""
    if head[:4] in (b"RIFF", b"RF64") and head[8:12] == b"WAVE":
        file.seek(12)
        while len(chunk := file.read(8)) == 8:
            name, length = struct.unpack("<4sI", chunk)
            if name == b"data":
                is_long = head[12:16] == b"ds64" and len(head) >= 36
                return file.tell(), struct.unpack_from("<Q", head, 28)[0] if is_long else length
            file.seek(length + length % 2, os.SEEK_CUR)
    elif head.startswith(b".snd") and len(head) >= 12:
        start, length = struct.unpack_from(">II", head, 4)
        return start, length
    elif head.startswith(b"NIST_1A") and b"shorten" not in head:
        fields = dict(re.findall(rb"(\w+) -i (\d{1,15})", head))
        names = b"sample_count", b"channel_count", b"sample_n_bytes"
        count, channels, width = (int(fields.get(name, 0)) for name in names)
        return HEAD_BYTES, count * channels * width
    return None


def _ogg_ends(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - 2 * LONGEST_OGG_PAGE))
    tail = file.read()
    for page in re.finditer(rb"OggS\0(.).{20}(.)", tail, re.DOTALL):
        body = page.end() + page[2][0]
        spare = len(tail) - body - sum(tail[page.end() : body])
        # Voice notes often end with a whole page that is not marked as the last.
        if spare == 0 or (spare > 0 and page[1][0] & OGG_LAST_PAGE):
            return True
    return False
