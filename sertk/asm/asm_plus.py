"""Our extension of the acoustic segment model, with no pretrained weights."""

from pathlib import Path

import numpy as np

from sertk.asm.alignments import Alignment
from sertk.asm.asm_plus_views import DESCRIPTOR_PARTS, Describer, choose_views
from sertk.asm.sequences import FRAMES_PER_CHUNK, Sequences, pooled_variance
from sertk.asm.units import Units
from sertk.core.arrays import Doubles
from sertk.core.model_card import DESCRIPTORS_FORMAT, LEVELLED_FORMAT, read_card
from sertk.core.settings import AsmPlusSettings, InitialUnitSettings, UnitSettings
from sertk.core.tensors import StoredTensors, write_tensors
from sertk.emotion.linear_head import fit_head_on_features
from sertk.emotion.linear_model import LinearModel, read_linear_model
from sertk.emotion.train_system import Job
from sertk.features.feature_reader import read_features
from sertk.features.prosody import Prosody

# The units only have to tile the frames, and further training does not help the head.
INITIAL_ITERATIONS, ROUNDS = 5, 3


def fit(job: Job) -> dict[str, Doubles]:
    settings, units = job.settings.asm_plus, []
    training = {row.id for row in job.fold.part("train")}
    for number, view in enumerate(choose_views(settings.parts), 1):
        matrices = read_features(job.features, training)
        speech = Sequences.stack([view(frames) for _, frames in matrices])
        units.append(learn_units(speech, settings, job.settings.seed))
        write_tensors(_units_file(job.directory, number), units[-1].tensors())
    describe = Describer(settings.parts, units)
    has_descriptors = DESCRIPTOR_PARTS.keys() & settings.parts
    job.write_card(settings, DESCRIPTORS_FORMAT if has_descriptors else LEVELLED_FORMAT)
    _, any_frames = next(read_features(job.features))
    return fit_head_on_features(job, describe, describe.blocks(any_frames))


def learn_units(speech: Sequences, settings: AsmPlusSettings, seed: int) -> Units:
    """From one HMM for all emotions. The paper's, one for each, would fit the training
    utterances' labels better than an unseen one's, and mislead the head."""
    from sertk.asm.emotion_hmm import EmotionHmm
    from sertk.asm.unit_reestimation import iterate_units

    variance = pooled_variance([speech])
    initial = InitialUnitSettings(
        settings.units, settings.gaussians, max_iterations=INITIAL_ITERATIONS
    )
    hmm = EmotionHmm(initial, variance, seed).fit(speech.frames, np.diff(speech.bounds)).hmm_
    chunks = list(speech.chunks(FRAMES_PER_CHUNK))
    alignments = [Alignment.of_path(hmm.decode(chunk)[1], 1, chunk.bounds) for chunk in chunks]
    units = Units.from_states(hmm.mixtures, settings.states)
    schedule = UnitSettings(max_rounds=ROUNDS)
    return iterate_units(units, chunks, alignments, initial.variance_floor * variance, schedule)[0]


def load(directory: Path) -> LinearModel:
    card = read_card(directory, AsmPlusSettings)
    numbers = range(1, 1 + len(choose_views(card.front_end.parts)))
    units = [Units.from_tensors(StoredTensors(_units_file(directory, n))) for n in numbers]
    describe, prosody = Describer(card.front_end.parts, units), Prosody(card.levelled)
    return read_linear_model(directory, card.labels, lambda samples, _: describe(prosody(samples)))


def _units_file(directory: Path, number: int) -> Path:
    return directory / f"units{number}.safetensors"
