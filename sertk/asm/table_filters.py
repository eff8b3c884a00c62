"""Each part of a trained model as a filter: from one of Kaldi's tables to the next."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from sertk.asm.alignments import (
    Alignment,
    ctm_lines,
    read_alignment_tables,
    stream_alignments,
    write_alignment_tables,
)
from sertk.asm.lineage import DNN_FILE, LSA_FILE, UNITS_FILE, part_of, read_lineage
from sertk.asm.lsa import Lsa
from sertk.asm.table_inputs import features_at
from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.parallel import ordered_map, progress
from sertk.core.settings import MfccSettings
from sertk.core.specifiers import ReadSource, WriteTarget, is_specifier
from sertk.core.tensors import StoredTensors
from sertk.data.shards import split_by_duration
from sertk.features.archives import read_table
from sertk.features.feature_reader import read_index, read_matrices
from sertk.nn.dnn import Dnn, activate


def decode_to_tables(
    features: str, model: Path, units: str, durations: str | None, shard: tuple[int, int]
) -> None:
    targets = WriteTarget.parse(units), WriteTarget.parse(durations) if durations else None
    if targets[1] and targets[0].archive == targets[1].archive:
        raise UserError(f"{durations}: the durations need another place than the units")
    if is_specifier(features) and shard == (1, 1):
        matrices = read_table(ReadSource.parse(features), "matrix")
        write_alignment_tables(*targets, decode_matrices(matrices, model))
        return
    with features_at(features) as directory:
        read_lineage(model, features=directory)
        write_alignment_tables(*targets, decode_directory(directory, model, shard))


def decode_directory(
    features: Path, model: Path, shard: tuple[int, int]
) -> Iterator[tuple[str, Alignment]]:
    number, count = shard
    index = list(read_index(features).values())
    entries = split_by_duration(index, [entry.frames for entry in index], count)[number - 1]
    matrices = zip((entry.key for entry in entries), read_matrices(entries))
    return progress(decode_matrices(matrices, model), "decoded", len(entries))


def decode_matrices(
    matrices: Iterable[tuple[str, Floats]], model: Path
) -> Iterator[tuple[str, Alignment]]:
    from sertk.asm.units import Units

    units = Units.from_tensors(StoredTensors(part_of(model, UNITS_FILE)))
    width = units.loop.mixtures.means.shape[2]

    def decode(entry: tuple[str, Floats]) -> tuple[str, Alignment]:
        key, frames = entry
        if frames.shape[1] != width:
            raise UserError(f"'{key}' has {frames.shape[1]} columns, and {model} takes {width}")
        return key, units.decode_utterance(frames)

    return ordered_map(decode, matrices)


def project_units(source: ReadSource, model: Path) -> Iterator[tuple[str, Floats]]:
    lsa = Lsa.from_tensors(StoredTensors(part_of(model, LSA_FILE)))
    for key, units in read_table(source, "sequence of integers"):
        if units.min() < 0 or units.max() >= lsa.unit_count:
            raise UserError(f"{source}: '{key}' goes beyond the {lsa.unit_count} units of {model}")
        yield key, lsa.project(units)


def classify_vectors(source: ReadSource, model: Path) -> Iterator[tuple[str, Doubles]]:
    dnn = Dnn.from_tensors(StoredTensors(part_of(model, DNN_FILE)))
    width, label_count = dnn.layers[0][0].shape[1], len(read_lineage(model).labels)
    for key, vector in read_table(source, "vector"):
        if len(vector) != width:
            raise UserError(
                f"{source}: '{key}' has {len(vector)} values, and {model} takes {width}"
            )
        yield key, activate(dnn.scores(vector), label_count)


def likeliest_labels(
    posteriors: Iterable[tuple[str, Doubles]], model: Path
) -> Iterator[tuple[str, str]]:
    labels = read_lineage(model).labels
    if not labels:
        raise UserError(f"{model}: gives only ratings; leave out --labels")
    return ((key, labels[outputs[: len(labels)].argmax()]) for key, outputs in posteriors)


def units_as_ctm(decoded: str, durations: str | None, mfcc: MfccSettings) -> Iterator[str]:
    """A directory knows its own frame shift; `mfcc` gives that of tables."""
    if is_specifier(decoded) != bool(durations):
        raise UserError(
            "give a directory from decode-units, or a table each of units and durations"
        )
    if durations:
        alignments = read_alignment_tables(*map(ReadSource.parse, (decoded, durations)))
    else:
        alignments = stream_alignments(Path(decoded))
        mfcc = read_lineage(Path(decoded)).mfcc or mfcc
    return ctm_lines(alignments, mfcc.frame_seconds)
