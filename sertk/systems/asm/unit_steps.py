"""The steps that learn the units and decode with them.

Each imports the engine only once it has work to do, so that a rerun skips it quickly.
"""

import logging
from pathlib import Path

import numpy as np

from sertk.asm.sequences import Sequences, pooled_variance, stack_in_shards
from sertk.asm.transcripts import Transcript, read_transcripts, write_transcripts
from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.core.parallel import ordered_map, progress
from sertk.core.settings import InitialUnitSettings, MfccSettings, UnitSettings
from sertk.core.tensors import StoredTensors, write_tensors
from sertk.corpora.folds import read_fold
from sertk.features.directory import count_features, read_feature_settings, read_features
from sertk.systems.asm.parts import TRAINING_FILE, UNITS_FILE, Lineage, read_lineage

log = logging.getLogger(__name__)
INITIAL_FILE = "states.safetensors"


def initialise_units(
    features: Path, fold_file: Path, output: Path, settings: InitialUnitSettings, seed: int
) -> None:
    def make(partial: Path) -> None:
        from sertk.asm.emotion_hmm import EmotionHmm
        from sertk.asm.gaussians import Mixtures

        fold = read_fold(fold_file)
        emotions = [
            _stack(features, {m.id for m in fold.part("train") if m.label == label})
            for label in fold.labels
        ]
        spread = pooled_variance([speech for _, speech in emotions])
        transcripts: dict[str, Transcript] = {}
        mixtures, report = [], {}
        for index, (label, (names, speech)) in enumerate(zip(fold.labels, emotions)):
            model = EmotionHmm(settings, spread, seed).fit(speech.frames, np.diff(speech.bounds))
            ending = "settled" if model.settled else "reached initial_units.max_iterations"
            log.info("%s: %s after %d Baum-Welch steps", label, ending, model.monitor_.iter)
            report[label] = {"iterations": model.monitor_.iter, "settled": model.settled}
            units = index * settings.per_emotion + model.hmm_.decode(speech)[1]
            joined = Transcript.of_path(units, 1, speech.bounds)
            transcripts.update(zip(names, joined.split(speech.bounds)))
            mixtures.append(model.hmm_.mixtures)
        states = Mixtures.join(mixtures)
        floor = {"variance_floor": settings.variance_floor * spread}
        write_tensors(partial / INITIAL_FILE, {**states.tensors(), **floor})
        write_transcripts(partial, dict(sorted(transcripts.items())))
        write_json(partial / TRAINING_FILE, report)
        mfcc = read_feature_settings(features, MfccSettings)
        Lineage(mfcc, len(states.weights), fold.labels, fold.speakers).write(partial)

    build(output, make, inputs=[features, fold_file], settings=[settings, seed])


def train_units(features: Path, initial: Path, output: Path, settings: UnitSettings) -> None:
    def make(partial: Path) -> None:
        from sertk.asm.gaussians import Mixtures
        from sertk.asm.unit_training import iterate_units
        from sertk.asm.units import Units

        read_lineage(initial, features=features).write(partial)
        states, transcripts = StoredTensors(initial / INITIAL_FILE), read_transcripts(initial)
        shards = list(stack_in_shards(read_features(features, transcripts)))
        units, report = iterate_units(
            Units.from_states(Mixtures.from_tensors(states), settings.states),
            [speech for _, speech in shards],
            [Transcript.join(transcripts[name] for name in names) for names, _ in shards],
            states["variance_floor"],
            settings,
        )
        if report.settled:
            log.info("stopped, as the unit sequences have settled")
        else:
            log.warning("stopped at units.max_rounds, before the unit sequences had settled")
        write_tensors(partial / UNITS_FILE, units.tensors())
        write_json(partial / TRAINING_FILE, report)

    build(output, make, inputs=[features, initial], settings=settings)


def decode_units(features: Path, trained: Path, output: Path) -> None:
    """Training and test speech alike go through the free loop, which knows no labels."""

    def make(partial: Path) -> None:
        from sertk.asm.units import Units

        read_lineage(trained, features=features).write(partial)
        units = Units.from_tensors(StoredTensors(trained / UNITS_FILE))
        decoded = ordered_map(
            lambda entry: (entry[0], units.transcribe_alone(entry[1])), read_features(features)
        )
        write_transcripts(partial, dict(progress(decoded, "decoded", count_features(features))))

    build(output, make, inputs=[features, trained], settings=None)


def _stack(features: Path, names: set[str]) -> tuple[list[str], Sequences]:
    matrices = dict(read_features(features, names))
    return list(matrices), Sequences.stack(list(matrices.values()))
