import numpy as np

from sertk.core.specifiers import ReadSource
from sertk.features.archives import read_table

KALDI_MFCC = (
    "compute-mfcc-feats --dither=0 --use-energy=false --frame-length=40 --frame-shift=20"
    " --window-type=hamming --num-mel-bins=40 --num-ceps=20 {} ark:- | add-deltas ark:- ark:- |"
)


def read(rspecifier, kind="matrix"):
    return dict(read_table(ReadSource.parse(rspecifier), kind))


def assert_close(ours, theirs):
    assert list(ours) == list(theirs)
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=0.005)
