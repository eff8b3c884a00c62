"""A finished recogniser as a filter: from a Kaldi table of features to words."""

from collections.abc import Iterator
from pathlib import Path

from sertk.asr.recogniser import load
from sertk.core.errors import UserError
from sertk.core.parallel import batched
from sertk.core.settings import DecodingSettings
from sertk.core.specifiers import ReadSource
from sertk.features.archives import read_table

UTTERANCES_PER_BLOCK = 256


def transcribe_table(
    source: ReadSource, model: Path, settings: DecodingSettings
) -> Iterator[tuple[str, str]]:
    recogniser = load(model, settings, Path(settings.arpa) if settings.arpa else None)
    width = len(recogniser.network.mean)
    for block in batched(read_table(source, "matrix"), UTTERANCES_PER_BLOCK):
        for key, matrix in block:
            if matrix.shape[1] != width:
                cause = f"has {matrix.shape[1]} columns, and {model} takes {width}"
                raise UserError(f"{source}: '{key}' {cause}")
        keys, matrices = zip(*block)
        yield from zip(keys, recogniser.transcribe_features(matrices))
