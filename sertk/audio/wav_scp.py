"""Kaldi's list of recordings, whose entries are files or commands that end in `|`."""

import io
import subprocess
import sys
from pathlib import Path

from sertk.audio.decode import Audio, AudioError, decode_audio, read_audio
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
    if not entry.endswith("|"):
        return read_audio(Path(entry), rate)
    command = ["bash", "-o", "pipefail", "-c", entry[:-1]]
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if ran.returncode:
        raise AudioError(entry, f"the command failed with status {ran.returncode}")
    return decode_audio(io.BytesIO(ran.stdout), entry, rate)
