"""Global CMVN: the mean and standard deviation of the training frames."""

from pathlib import Path

import numpy as np

from sertk.asr.asr_features import read_asr_features
from sertk.core.outputs import build
from sertk.core.parallel import progress
from sertk.core.tensors import write_tensors
from sertk.data.speech_splits import read_transcribed
from sertk.features.feature_reader import read_features

CMVN_FILE = "cmvn.safetensors"
MIN_DEVIATION = 1e-3


def compute_cmvn(features: Path, splits: Path, output: Path) -> None:
    def make(partial: Path) -> None:
        names = read_transcribed(splits, "train")
        read_asr_features(features)
        count, sums = 0, np.zeros((2, 1))
        for _, matrix in progress(read_features(features, names), "utterances", len(names)):
            count += len(matrix)
            sums = sums + np.sum([matrix, np.square(matrix, dtype=np.float64)], axis=1)
        mean, square = sums / count
        deviation = np.sqrt(np.maximum(square - mean**2, MIN_DEVIATION**2))
        write_tensors(partial / CMVN_FILE, {"mean": mean, "deviation": deviation})

    build(output, make, inputs=[features, splits], settings=None)
