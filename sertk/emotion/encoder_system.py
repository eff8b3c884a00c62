"""A linear head on the pooled layers of a pretrained speech encoder."""

from pathlib import Path

import numpy as np

from sertk.core.arrays import Doubles
from sertk.core.files import share_tree
from sertk.core.model_card import LEVELLED_FORMAT, RATINGS_FORMAT, read_card
from sertk.core.records import RECORD_NAME
from sertk.emotion.linear_head import fit_head_on_features
from sertk.emotion.linear_model import LinearModel, read_linear_model
from sertk.emotion.train_system import Job
from sertk.encoders.prepared_encoder import Description, load_encoder, read_description
from sertk.features.feature_reader import read_features
from sertk.nn.ridge import Block

ENCODER_FOLDER = "encoder"
SPEAKER_VARIANCE = 0.125  # of the speaker random effect; chosen on validation speakers
STABILITY_POWER = 1.5  # chosen on validation speakers, and on the transfer to CREMA-D


def fit(job: Job) -> dict[str, Doubles]:
    description = store_encoder(job)
    job.write_card(description, RATINGS_FORMAT if description.lower_layers else LEVELLED_FORMAT)
    _, any_rows = next(read_features(job.features))
    # Each layer has a block of means and one of log deviations.
    sizes = description.width, any_rows.shape[1] - description.width
    blocks = [Block(size, 1, standardise=True) for size in sizes] * len(any_rows)
    return fit_head_on_features(job, np.ravel, blocks, SPEAKER_VARIANCE, STABILITY_POWER)


def store_encoder(job: Job) -> Description:
    assert job.encoder
    share_tree(job.encoder, job.directory / ENCODER_FOLDER, leaving_out=[RECORD_NAME])
    return read_description(job.encoder)


def load(directory: Path) -> LinearModel:
    card = read_card(directory, Description)
    encode = load_encoder(directory / ENCODER_FOLDER, card.levelled)
    return read_linear_model(directory, card.labels, lambda samples, _: encode(samples).ravel())
