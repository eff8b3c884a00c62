"""Kaldi's list of recordings, whose entries are files or commands that end in `|`."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sertk.audio.decode import Audio, AudioError, decode_audio, open_recording
from sertk.core.errors import UserError
from sertk.core.files import read_text
from sertk.core.tables import parse_keyed_lines

READ_FLAGS = {"scp", "s", "cs", "o", "p"}


def read_wav_scp(rspecifier: str) -> tuple[dict[str, str], bool]:
    """The entries by key, and whether the flag `p` permits bad ones."""
    head, _, name = rspecifier.partition(":")
    flags = set(head.split(","))
    if "scp" not in flags or not flags <= READ_FLAGS or not name:
        raise UserError(f"{rspecifier}: name the recordings as scp:FILE or scp:-")
    entries = parse_keyed_lines(sys.stdin.read() if name == "-" else read_text(Path(name)), name)
    if not entries:
        raise UserError(f"{name}: lists no recordings")
    for key, entry in entries.items():
        if not entry:
            raise UserError(f"{name}: '{key}' stands alone; each line is a key and then a file")
    return entries, "p" in flags


def read_entry(entry: str, rate: int) -> Audio:
    with open_entry(entry) as file:
        return decode_audio(file, entry, rate)


@contextlib.contextmanager
def open_entry(entry: str) -> Iterator[BinaryIO]:
    if not entry.endswith("|"):
        with open_recording(Path(entry)) as file:
            yield file
        return
    # Through a file, which bounds the memory and lets a format keep its index at the end.
    with tempfile.TemporaryFile() as output:
        command = ["bash", "-o", "pipefail", "-c", entry[:-1]]
        if status := subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output):
            raise AudioError(entry, f"the command failed with status {status}")
        output.seek(0)
        yield output
