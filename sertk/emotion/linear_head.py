"""Fits a ridge regression, with a speaker random effect, on one vector for each utterance."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.parallel import ordered_map, progress
from sertk.core.tensors import write_tensors
from sertk.data.folds import FoldRow
from sertk.emotion.linear_model import HEAD_FILE, MEAN_SCORES, by_speaker, speaker_offset
from sertk.emotion.train_system import Job
from sertk.features.feature_directory import dumped_copies
from sertk.features.feature_reader import read_features
from sertk.nn.dnn import activate
from sertk.nn.ridge import Block, column_stability, fit_ridge
from sertk.nn.targets import Targets


def fit_head_on_features(
    job: Job,
    describe: Callable[[Floats], Floats],
    blocks: Sequence[Block],
    speaker_variance: float = 0,
    stability_power: float = 0,
) -> dict[str, Doubles]:
    """The training utterances' copies, if any were dumped, train too."""
    training = {row.id: row for row in job.fold.part("train")}
    rows = {key: training[name] for key, name in dumped_copies(job.features, training).items()}
    names = rows.keys() | {row.id for row in job.fold.rows}
    matrices = read_features(job.features, names)
    vectors = ordered_map(lambda item: (item[0], describe(item[1])), matrices)
    vectors = progress(vectors, "vectors", len(names))
    return fit_head(job, rows, vectors, blocks, speaker_variance, stability_power)


def fit_head(
    job: Job,
    training: Mapping[str, FoldRow],
    vectors: Iterable[tuple[str, Floats]],
    blocks: Sequence[Block],
    speaker_variance: float = 0,
    stability_power: float = 0,
) -> dict[str, Doubles]:
    """`vectors` holds those of `training` and of the fold's other utterances, in any order.

    Each column is scaled by its stability over an utterance's copies, raised to `stability_power`.
    """
    rows = {name: index for index, name in enumerate(training)}
    matrix = np.empty((len(rows), sum(block.size for block in blocks)), np.float32)
    others = {}
    for name, vector in vectors:
        if name in rows:
            matrix[rows[name]] = vector
        else:
            others[name] = vector
    tensors, gains = {}, None
    if stability_power:
        utterances = [row.id for row in training.values()]
        gains = column_stability(matrix, utterances) ** stability_power
    if job.per_speaker:
        mean = matrix.mean(axis=0)
        # As in Kaldi, a speaker's copies of one kind are another speaker.
        voices = [(row.speaker, key.removesuffix(row.id)) for key, row in training.items()]
        for own in by_speaker(zip(voices, range(len(matrix)))):
            matrix[own] -= speaker_offset(matrix[own] - mean)
        for names in by_speaker((row.speaker, row.id) for row in job.fold.rows if row.id in others):
            offset = speaker_offset(np.stack([others[name] for name in names]) - mean)
            others.update({name: others[name] - offset for name in names})
    targets = Targets.of_rows(list(training.values()), job.fold)
    speakers = [row.speaker for row in training.values()]
    head, held_out = fit_ridge(
        matrix, targets, speakers, blocks, speaker_variance, column_gains=gains
    )
    if job.per_speaker:
        tensors[MEAN_SCORES] = head.scores(mean).astype(np.float32)
    write_tensors(job.directory / HEAD_FILE, {**head.tensors(), **tensors})
    scores = dict(zip(rows, held_out)) | {name: head.scores(v) for name, v in others.items()}
    label_count = targets.distributions.shape[1]
    return {name: activate(own, label_count) for name, own in scores.items()}
