"""Step 1: trains a GMM-HMM for each emotion. Their states, all together, are the first units."""

import heapq
import itertools
import logging
from pathlib import Path

from sertk.asm.lineage import STATES_FILE, TRAINING_FILE, Lineage, front_end_of
from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.core.settings import InitialUnitSettings
from sertk.data.folds import Fold, read_fold

log = logging.getLogger(__name__)


def init_units(
    features: Path, fold_file: Path, output: Path, settings: InitialUnitSettings, seed: int
) -> None:
    def make(partial: Path) -> None:
        from sertk.asm.alignments import write_alignments
        from sertk.asm.emotion_hmm import EmotionHmm
        from sertk.asm.gaussians import Mixtures
        from sertk.asm.sequences import FRAMES_PER_CHUNK, pooled_variance
        from sertk.asm.stored_chunks import StoredChunks, align_states, group_entries
        from sertk.core.tensors import write_tensors
        from sertk.features.feature_reader import read_index

        fold, mfcc = read_fold(fold_file), front_end_of(features)
        labels = _emotions(fold)
        emotions = sorted(set(labels.values()))
        index = read_index(features, labels)
        entries, groups = {}, {}
        for label in emotions:
            entries[label] = [entry for entry in index.values() if labels[entry.key] == label]
            groups[label] = group_entries(entries[label], FRAMES_PER_CHUNK)
        variance = pooled_variance(StoredChunks(itertools.chain(*groups.values())))

        mixtures, alignments, report = [], [], {}
        for number, label in enumerate(emotions):
            model = EmotionHmm(settings, variance, seed)
            frame_count = sum(entry.frames for entry in entries[label])
            model.fit_chunks(StoredChunks(groups[label], keep=True), frame_count)
            ending = "settled" if model.settled else "reached initial_units.max_iterations"
            log.info("%s: %s after %d Baum-Welch steps", label, ending, model.monitor_.iter)
            report[label] = {"iterations": model.monitor_.iter, "settled": model.settled}
            mixtures.append(model.hmm_.mixtures)
            first_unit = number * settings.per_emotion
            alignments.append(align_states(model.hmm_, entries[label], first_unit))

        order = {key: number for number, key in enumerate(index)}
        write_alignments(partial, heapq.merge(*alignments, key=lambda pair: order[pair[0]]))
        floor = {"variance_floor": settings.variance_floor * variance}
        write_tensors(partial / STATES_FILE, {**Mixtures.join(mixtures).tensors(), **floor})
        write_json(partial / TRAINING_FILE, report)
        unit_count = len(emotions) * settings.per_emotion
        Lineage(mfcc, unit_count, fold.labels, fold.speakers, fold.scales).write(partial)

    build(output, make, inputs=[features, fold_file], settings=[settings, seed])


def _emotions(fold: Fold) -> dict[str, str]:
    """By training utterance. With no labels, the quadrants of two ratings stand for emotions."""
    from sertk.nn.targets import Targets

    rows, labels = fold.part("train"), fold.labels
    targets = Targets.of_rows(rows, fold)
    if labels:
        return {row.id: labels[number] for row, number in zip(rows, targets.classes)}
    emotions = {}
    for row, highs in zip(rows, (targets.ratings > targets.ratings.mean(axis=0))[:, :2]):
        sides = (f"{'high' if high else 'low'} {name}" for name, high in zip(fold.scales, highs))
        emotions[row.id] = ", ".join(sides)
    return emotions
