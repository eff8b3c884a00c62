"""Emotion from a transcript alone: a linear head on hashed unigrams and bigrams."""

import itertools
import zlib
from pathlib import Path

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.model_card import read_card
from sertk.data.manifests import read_utterances
from sertk.emotion.linear_head import fit_head
from sertk.emotion.linear_model import LinearModel, read_linear_model
from sertk.emotion.train_system import Job
from sertk.nn.ridge import Block
from sertk.text.normal_form import normalise, split_units

BUCKETS = 8192


def word_vector(text: str) -> Floats:
    """Chinese counts by character."""
    words = split_units(normalise(text), "word")
    terms = [*words, *map(" ".join, itertools.pairwise(words))]
    vector = np.zeros(BUCKETS, np.float32)
    vector[[zlib.crc32(term.encode()) % BUCKETS for term in terms]] = 1
    return vector / np.float32(np.sqrt(vector.sum() or 1))


def fit(job: Job) -> dict[str, Doubles]:
    texts = {utterance.id: utterance.text for utterance in read_utterances(job.features)}
    if not any(texts.values()):
        raise UserError(
            f"{job.features}: has no transcripts, which 'words' needs; add a 'text' column"
        )
    job.write_card(None)
    vectors = ((row.id, word_vector(texts[row.id])) for row in job.fold.rows)
    training = {row.id: row for row in job.fold.part("train")}
    return fit_head(job, training, vectors, [Block(BUCKETS, 1, standardise=False)])


def load(directory: Path) -> LinearModel:
    labels = read_card(directory, object).labels
    return read_linear_model(directory, labels, lambda _, words: word_vector(words))
