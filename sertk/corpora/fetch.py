"""Gets a corpus that is freely published, or generated."""

import hashlib
import http.client
import logging
import urllib.request
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.outputs import build
from sertk.core.parallel import progress
from sertk.core.settings import CorpusSettings
from sertk.corpora.corpus import Download
from sertk.corpora.readers import find_corpus
from sertk.corpora.unpacking import MAX_BYTES, unpack

log = logging.getLogger(__name__)
MEBIBYTE = 1 << 20
TIMEOUT_SECONDS = 60


def fetch_corpus(name: str, directory: Path, settings: CorpusSettings, may_download: bool) -> None:
    corpus = find_corpus(name)
    if corpus.generate:
        build(directory, corpus.generate, inputs=[], settings=name)
        return
    if corpus.download is None:
        first = f"{corpus.how_to_get}, and " if corpus.how_to_get else ""
        raise UserError(f"sertk cannot download '{name}'; {first}name its place with --corpus-dir")
    source = Download(settings.url or corpus.download.url, settings.md5 or corpus.download.md5)

    def make(output: Path) -> None:
        if not may_download:
            raise UserError(f"name the place of '{name}' with --corpus-dir, or pass --download")
        archive = output / ".download"
        download(source, archive)
        unpack(archive, output, source.url)
        archive.unlink()

    build(directory, make, inputs=[], settings=source.md5.lower())


def download(source: Download, path: Path) -> None:
    log.info("downloading %s", source.url)
    checksum = hashlib.md5(usedforsecurity=False)
    try:
        with (
            urllib.request.urlopen(source.url, timeout=TIMEOUT_SECONDS) as response,
            path.open("wb") as file,
        ):
            size = int(response.headers.get("Content-Length", 0))
            blocks = iter(lambda: response.read(MEBIBYTE), b"")
            for block in progress(blocks, "MiB downloaded", total=-(-size // MEBIBYTE)):
                if max(size, file.tell()) > MAX_BYTES:
                    raise UserError(f"{source.url}: larger than the limit of {MAX_BYTES >> 30} GiB")
                checksum.update(block)
                file.write(block)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(
            f"{source.url}: the download failed: {getattr(error, 'reason', error)};"
            " try again, or get it another way and pass --corpus-dir"
        ) from None
    if checksum.hexdigest() != source.md5.lower():
        raise UserError(
            f"{source.url}: its MD5 checksum is {checksum.hexdigest()}, not {source.md5};"
            " the download is damaged or is another file, and was not unpacked"
        )
