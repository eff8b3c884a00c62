"""Past each limit of docs/limits.md comes a quick refusal, under a cap on memory and time."""

import hashlib
import struct
import subprocess
import tarfile

import pytest

from tests.support import capped, config, write_clips

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [(ALIASES, "limit of 200,000 values"), ("#\n" * 2**20, "limit of 1 MiB")],
    ids=["aliases", "size"],
)
def test_a_configuration(text, message, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    assert message in capped("merge-config", "--config", tmp_path / "c.yaml", mebibytes=200)


def test_a_configuration_that_never_ends():
    with subprocess.Popen(["yes", "#"], stdout=subprocess.PIPE) as endless:
        refusal = capped("merge-config", "--config", "/dev/stdin", stdin=endless.stdout)
    assert "limit of 1 MiB" in refusal


@pytest.mark.parametrize(
    ("size", "message"),
    [(1 << 30, ":1: longer than the limit of 1,000,000"), (1 << 32, "2048 MiB")],
)
def test_a_line_and_a_text_file(size, message, tmp_path):
    with (tmp_path / "metadata.csv").open("wb") as sparse:
        sparse.truncate(size)
    assert message in capped("prepare-corpus", "folder", tmp_path, tmp_path / "out", mebibytes=400)


def test_a_tables_cells(tmp_path):
    header = ",".join(["file_name", *map(str, range(20_000))])
    (tmp_path / "metadata.csv").write_text(header + "\na.wav" * 20_000)
    refusal = capped("prepare-corpus", "folder", tmp_path, tmp_path / "out", mebibytes=400)
    assert "limit of 200,000,000 cells" in refusal


def test_a_recording(tmp_path):
    write_clips(tmp_path, ["a.wav"])
    length = 9 * 3600 * 16000 * 2
    with (tmp_path / "a.wav").open("r+b") as sparse:
        sparse.seek(40)
        sparse.write(struct.pack("<I", length))
        sparse.truncate(44 + length)
    (tmp_path / "metadata.csv").write_text("file_name,speaker,label\na.wav,x,sad\n")
    refusal = capped("prepare-corpus", "folder", tmp_path, tmp_path / "out", mebibytes=600)
    assert "a.wav: longer than the limit of 4 hours" in refusal


def test_an_utterance_to_align(tmp_path):
    (tmp_path / "text").write_text("a " + "word " * 100_000)
    assert "20,000" in capped("compute-wer", tmp_path / "text", tmp_path / "text", mebibytes=400)


def test_what_a_download_unpacks_to(tmp_path):
    """A sparse entry makes a small archive stand for any size."""
    entry = tarfile.TarInfo("huge.wav")
    entry.pax_headers = {"GNU.sparse.map": "0,0", "GNU.sparse.size": str(65 << 30)}
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as tar:
        tar.addfile(entry)
    checksum = hashlib.md5((tmp_path / "a.tgz").read_bytes()).hexdigest()
    settings = config(tmp_path, corpus={"url": (tmp_path / "a.tgz").as_uri(), "md5": checksum})
    command = "fetch-corpus", "--config", settings, "--download", "emodb", tmp_path / "out"
    assert "unpacks to more than the limit of 64 GiB" in capped(*command, mebibytes=400)
    assert not (tmp_path / "out").exists()
