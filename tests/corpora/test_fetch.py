import functools
import hashlib
import http.server
import io
import stat
import tarfile
import threading
import zipfile

import pytest

from sertk.core.errors import UserError
from sertk.corpora import unpacking
from tests.support import config, sertk


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Serves a zip of the given entries on the loopback, and fetches it as `emodb`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def fetched(entries, md5=None, name="corpus.zip", flags=("--download",), fails=False):
            archive = tmp_path / "corpus.zip"
            if not archive.exists():
                with zipfile.ZipFile(archive, "w") as zipped:
                    for entry in entries:
                        zipped.writestr(entry, "content")
            source = {
                "url": f"http://127.0.0.1:{server.server_port}/{name}",
                "md5": md5 or hashlib.md5(archive.read_bytes()).hexdigest(),
            }
            options = "--config", config(tmp_path, corpus=source), *flags
            result = sertk("fetch-corpus", *options, "emodb", tmp_path / "d/out", fails=fails)
            assert not fails or not list((tmp_path / "d").iterdir())
            return result.stderr

        yield fetched
        server.shutdown()


def test_a_download_is_unpacked_and_not_repeated(download, tmp_path):
    assert "--download" in download(["wav/a.wav"], flags=(), fails=True)
    download([])
    assert (tmp_path / "d/out/wav/a.wav").read_text() == "content"
    assert "up to date" in download([], name="nowhere", flags=())


def test_a_wrong_checksum_or_address_leaves_nothing(download):
    assert "MD5 checksum" in download(["a"], md5="0" * 32, fails=True)
    assert "download failed: File not found" in download(["a"], name="nowhere", fails=True)


def link():
    entry = zipfile.ZipInfo("link")
    entry.external_attr = stat.S_IFLNK << 16
    return entry


@pytest.mark.parametrize("entry", ["../outside", "a/../../outside", "..\\outside", link()], ids=str)
def test_an_entry_that_could_lead_outside_is_refused(entry, download):
    assert "could lead outside" in download(["fine", entry], fails=True)


def test_an_archive_past_the_limit_is_refused(download, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_ENTRIES", 1)
    assert "more than the limit" in download(["a", "b"], fails=True)


def test_a_licensed_corpus_says_how_to_get_it(tmp_path):
    result = sertk("fetch-corpus", "--download", "iemocap", tmp_path / "out", fails=True)
    assert "licence" in result.stderr


def tar_of(name, content=b"", kind=tarfile.REGTYPE):
    data, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size, entry.type = len(content), kind
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        tar.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def test_inner_archives_are_unpacked_and_checked_too(tmp_path):
    archive = tmp_path / "a.tgz"
    archive.write_bytes(tar_of("wav/S1.tar.gz", tar_of("train/S1/a.wav", b"sound")))
    unpacking.unpack(archive, tmp_path / "out", "url")
    assert [path.name for path in (tmp_path / "out/wav").iterdir()] == ["train"]
    assert (tmp_path / "out/wav/train/S1/a.wav").read_bytes() == b"sound"
    for inner in tar_of("../../../x"), tar_of("link", kind=tarfile.SYMTYPE):
        archive.write_bytes(tar_of("wav/S1.tar.gz", inner))
        with pytest.raises(UserError, match="could lead outside"):
            unpacking.unpack(archive, tmp_path / "out", "url")
