"""Decodes the validation and test speech, from features on disk."""

from pathlib import Path

from sertk.asr.asr_features import read_asr_features
from sertk.asr.decoding_shards import Names, held_out_names
from sertk.asr.k2_support import has_k2
from sertk.asr.train_lm import find_arpa
from sertk.core.errors import UserError
from sertk.core.files import read_json
from sertk.core.outputs import build
from sertk.core.parallel import batched, progress
from sertk.core.settings import DecodingSettings
from sertk.core.tables import write_keyed_lines
from sertk.features.feature_reader import read_features

UTTERANCES_IN_MEMORY = 512


def decode_asr(
    model: Path,
    features: Path,
    splits: Path,
    output: Path,
    language_model: Path | None,
    settings: DecodingSettings,
    shard: Path | None = None,
) -> None:
    """Writes valid.txt and test.txt, with a line for every utterance, or for those of `shard`."""

    def make(partial: Path) -> None:
        from sertk.asr.recogniser import load

        recogniser = load(model, settings, find_arpa(language_model))
        if recogniser.features != read_asr_features(features):
            raise UserError(f"{features}: dumped with other settings than {model} was trained on")
        parts = read_json(shard, Names) if shard else held_out_names(splits)
        for part, names in parts.items():
            lines: dict[str, str] = {}
            entries = progress(read_features(features, names), f"{part} utterances", len(names))
            for block in batched(entries, UTTERANCES_IN_MEMORY):
                keys, matrices = zip(*block)
                lines.update(zip(keys, recogniser.transcribe_features(matrices)))
            write_keyed_lines(partial / f"{part}.txt", lines.items())

    inputs = [path for path in (model, features, splits, language_model, shard) if path]
    build(output, make, inputs=inputs, settings=[settings, has_k2()])
