"""The systems that turn an utterance into one vector, and label that with a linear head."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

from sertk.core.arrays import Doubles, Floats
from sertk.core.tensors import StoredTensors
from sertk.features.front_ends import SAMPLE_RATE
from sertk.nn.dnn import Dnn, activate

HEAD_FILE = "head.safetensors"
MEAN_SCORES = "mean_scores"
UTTERANCES_FOR_HALF_AN_OFFSET = 4


@dataclass(frozen=True)
class LinearModel:
    labels: list[str]
    vector: Callable[[Floats, str], Floats]
    head: Dnn
    sample_rate: int = SAMPLE_RATE
    mean_scores: Floats | None = None  # of the training speech, if it was normalised by speaker

    def scores(self, samples: Floats, words: str = "") -> Doubles:
        return self.head.scores(self.vector(samples, words))

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        return activate(self.scores(samples, words), len(self.labels))


def by_speaker[T](pairs: Iterable[tuple[Hashable, T]]) -> Iterable[list[T]]:
    groups = defaultdict(list)
    for speaker, value in pairs:
        groups[speaker].append(value)
    return groups.values()


def speaker_offset[T: (Floats, Doubles)](deviations: T) -> T:
    """From a speaker's utterances' deviations from the training mean, (utterance, column).

    The mean of a few tells as much of their emotions as of the voice, so it is shrunk.
    """
    others = len(deviations) - 1
    offset: T = deviations.mean(axis=0) * (others / (others + UTTERANCES_FOR_HALF_AN_OFFSET))
    return offset


def read_head(directory: Path) -> Dnn:
    return Dnn.from_tensors(StoredTensors(directory / HEAD_FILE))


def read_linear_model(
    directory: Path, labels: list[str], vector: Callable[[Floats, str], Floats]
) -> LinearModel:
    mean_scores = StoredTensors(directory / HEAD_FILE).get(MEAN_SCORES)
    return LinearModel(labels, vector, read_head(directory), mean_scores=mean_scores)
