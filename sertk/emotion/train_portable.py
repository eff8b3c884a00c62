"""Trains the portable head on several corpora, with leave-one-corpus-out validation."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.files import read_json, write_text
from sertk.core.model_card import FIRST_FORMAT, LEVELLED_FORMAT, write_card
from sertk.core.outputs import build
from sertk.core.tables import align, write_table
from sertk.core.tensors import StoredTensors, write_tensors
from sertk.data.corpus import Utterance
from sertk.data.manifests import read_summary, read_utterances
from sertk.emotion import everyday_head
from sertk.emotion.emotion_model import write_training_hashes
from sertk.emotion.linear_model import HEAD_FILE
from sertk.emotion.portable_model import FORMAT_1_VOICE_BANDS
from sertk.emotion.portable_regression import ContrastRegression, Speech, Strengths
from sertk.encoders.log_mel import mel_voice_bands
from sertk.encoders.portable import FILTERS_FILE, SHAPE_FILE, PortableShape
from sertk.features.feature_directory import dumped_copies, require_front_end
from sertk.features.feature_reader import read_features
from sertk.nn.calibration import class_weights, fit_score_weights
from sertk.nn.ridge import Block, column_scales
from sertk.scoring.metrics import calibration_error, confusion_matrix, summarise

log = logging.getLogger(__name__)

# All were chosen on held-out corpora; egs/builtin/README.md names them.
COPY_WEIGHT, LATER_CORPUS_WEIGHT = 0.5, 0.3
# One regression tells whether speech is emotional, and another which emotion it has. Each has
# the share of its targets that listeners' votes make up, against what the actor was told.
WHETHER, WHETHER_VOTES = Strengths(penalty=1.5e-3, speakers=0, ordinary=3, languages=2), 1.0
WHICH, WHICH_VOTES = Strengths(penalty=5e-4, speakers=1, ordinary=0.3, languages=2), 0.4

Paths = tuple[Path, Path]  # a prepared corpus and its features
Targets = Mapping[str, Sequence[float]]  # for each label of the corpora, the regression's outputs


class Row(NamedTuple):
    corpus: int
    key: str
    utterance: Utterance

    @property
    def is_copy(self) -> bool:
        return self.key != self.utterance.id


def train_portable(
    corpora: Sequence[Paths], ordinary: Paths | None, encoder: Path, output: Path
) -> None:
    """The first corpus weighs most. With `ordinary` speech, the head is one for everyday talk."""
    if len(corpora) < 2:
        raise UserError("give two corpora or more: the head is validated on one that it never saw")
    everything = [*corpora, ordinary] if ordinary else corpora

    def make(partial: Path) -> None:
        shape = read_json(encoder / SHAPE_FILE, PortableShape)
        rows = [_read_rows(number, paths, encoder) for number, paths in enumerate(everything)]
        labels, targets = _labels_and_targets(rows, corpora, is_everyday=bool(ordinary))
        acted = []
        for number, (corpus, features) in enumerate(corpora):
            rows[number] = [row for row in rows[number] if row.utterance.label in targets]
            acted.append(_acted_speech(rows[number], features, targets))
            voted = sum(bool(_votes(r.utterance, targets)) for r in rows[number] if not r.is_copy)
            log.info("%s: %d utterances have listeners' votes", corpus, voted)
        nuisance = _ordinary_speech(rows[-1], ordinary[1], acted[0]) if ordinary else None
        scale = _scale([*acted, nuisance] if nuisance else acted, shape)
        regression = ContrastRegression(acted, nuisance, scale)
        shares = np.r_[1, np.full(len(corpora) - 1, LATER_CORPUS_WEIGHT)]

        scored, held_out, count = [], [], len(labels)
        for number, speech in enumerate(acted):
            weight, bias = _fit(regression, shares * (np.arange(len(shares)) != number), labels)
            scores = np.einsum("ic,oc->io", speech.vectors, weight[:count]) + bias[:count]
            known = [n for n, row in enumerate(rows[number]) if row.utterance.label in labels]
            scored += [rows[number][n] for n in known]
            held_out.append(scores[known])
        scores = np.vstack(held_out)
        factor, offsets = _calibration(scores, scored, labels, is_everyday=bool(ordinary))
        weight, bias = _fit(regression, shares, labels)
        tensors = {"weight1": factor * weight[:count], "bias1": factor * bias[:count] + offsets}
        if ordinary:
            tensors |= everyday_head.everyday_tensors(weight[count:], bias[count:])
        stored = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        write_tensors(partial / HEAD_FILE, {**stored, "scale": scale})
        version = LEVELLED_FORMAT if ordinary else _format_version(encoder)
        write_card(partial, "portable", labels, shape, version)
        write_training_hashes(partial, {row.utterance.audio_hash for row in itertools.chain(*rows)})
        names = [read_summary(corpus).name for corpus, _ in corpora]
        _write_transfer(partial, scored, names, labels, softmax(factor * scores + offsets, axis=1))

    build(output, make, inputs=[encoder, *itertools.chain(*everything)], settings=bool(ordinary))


def _fit(
    regression: ContrastRegression, shares: Doubles, labels: list[str]
) -> tuple[Doubles, Doubles]:
    """A weight (outputs, columns) and a bias. The emotions' differences are those of WHICH."""
    layers = []
    for strengths, vote_share in (WHETHER, WHETHER_VOTES), (WHICH, WHICH_VOTES):
        heard, told = np.split(np.column_stack(regression.fit(shares, strengths)), 2)
        layers.append(vote_share * heard + (1 - vote_share) * told)
    layer, which = layers
    emotions = [n for n, label in enumerate(labels) if label.casefold() != "neutral"]
    layer[emotions] = which[emotions] + (layer - which)[emotions].mean(axis=0)
    return layer[:, :-1], layer[:, -1]


def _calibration(
    scores: Doubles, rows: Sequence[Row], labels: list[str], is_everyday: bool
) -> tuple[float, Doubles]:
    """The inverse temperature, and a bias for each class."""
    if is_everyday:
        return everyday_head.INVERSE_TEMPERATURE, np.array(everyday_head.CLASS_BIAS)
    classes = np.array([labels.index(row.utterance.label) for row in rows])
    (factor,), _ = fit_score_weights(scores[None], classes, np.array([row.corpus for row in rows]))
    return factor, np.zeros(len(labels))


def _format_version(encoder: Path) -> int:
    voice_bands = mel_voice_bands(StoredTensors(encoder / FILTERS_FILE)["mel_filters"])
    return FIRST_FORMAT if voice_bands == FORMAT_1_VOICE_BANDS else LEVELLED_FORMAT


def _read_rows(number: int, paths: Paths, encoder: Path) -> list[Row]:
    corpus, features = paths
    require_front_end(features, "portable", encoder)
    utterances = {utterance.id: utterance for utterance in read_utterances(corpus)}
    copies = dumped_copies(features, utterances)
    return [Row(number, key, utterances[name]) for key, name in copies.items()]


def _labels_and_targets(
    rows: Sequence[Sequence[Row]], corpora: Sequence[Paths], is_everyday: bool
) -> tuple[list[str], Targets]:
    present = [{row.utterance.label for row in corpus} for corpus in rows[: len(corpora)]]
    labels = everyday_head.LABELS if is_everyday else sorted(set.union(*present))
    advice = "set corpus.labels to shared ones"
    if is_everyday:
        advice = f"a model for everyday talk needs {', '.join(labels)}"
    for (corpus, _), found in zip(corpora, present):
        if lacking := set(labels) - found:
            raise UserError(f"{corpus}: has no '{min(lacking)}'; {advice}")
    if is_everyday:
        return labels, everyday_head.TARGETS
    return labels, dict(zip(labels, np.eye(len(labels)).tolist()))


def _read_vectors(rows: Sequence[Row], features: Path) -> Floats:
    matrices = dict(read_features(features, [row.key for row in rows]))
    return np.stack([matrices[row.key].ravel() for row in rows])


def _votes(utterance: Utterance, targets: Targets) -> dict[str, float]:
    total = sum(utterance.votes.values())
    return {name: count / total for name, count in utterance.votes.items() if name in targets}


def _acted_speech(rows: Sequence[Row], features: Path, targets: Targets) -> Speech:
    """Its targets are what listeners heard, and beside that what the actor was told."""
    outputs = []
    for row in rows:
        votes = _votes(row.utterance, targets) or {row.utterance.label: 1}
        heard = np.average([targets[name] for name in votes], axis=0, weights=list(votes.values()))
        outputs.append(np.r_[heard, targets[row.utterance.label]])
    weights = class_weights(np.unique([r.utterance.label for r in rows], return_inverse=True)[1])
    weights *= [COPY_WEIGHT if row.is_copy else 1 for row in rows]
    speakers = [row.utterance.speaker for row in rows]
    vectors = _read_vectors(rows, features)
    return Speech(vectors, np.array(outputs), weights / weights.sum(), speakers)


def _ordinary_speech(rows: Sequence[Row], features: Path, acted: Speech) -> Speech:
    targets = np.zeros((len(rows), acted.targets.shape[1]))
    weights, languages = np.full(len(rows), 1 / len(rows)), [r.utterance.language for r in rows]
    return Speech(_read_vectors(rows, features), targets, weights, languages)


def _scale(speech: Sequence[Speech], shape: PortableShape) -> Floats:
    """Each layer's means and its deviations are a block."""
    variances = np.vstack([part.vectors for part in speech]).var(axis=0)
    layers = shape.layers - shape.unpooled_layers
    sizes = shape.width, len(variances) // layers - shape.width
    return column_scales(variances, [Block(size, 1, True) for size in sizes] * layers)


def _write_transfer(
    directory: Path, rows: Sequence[Row], names: Sequence[str], labels: list[str], held_out: Doubles
) -> None:
    """Each corpus's scores under a head that was trained on the others alone."""
    table = []
    for (number, name), copies in itertools.product(enumerate(names), (False, True)):
        chosen = [n for n, r in enumerate(rows) if r.corpus == number and r.is_copy == copies]
        if not chosen:
            continue
        classes = np.array([labels.index(rows[n].utterance.label) for n in chosen])
        pairs = zip(classes.tolist(), held_out[chosen].argmax(axis=1).tolist())
        ua = summarise(confusion_matrix(pairs, range(len(labels))))["ua"]
        error = calibration_error(held_out[chosen], classes)
        title = f"{name}, degraded" if copies else name
        table.append([title, len(chosen), f"{ua:.1f}", f"{error:.3f}"])
    header = ["held-out corpus", "n", "UA", "calibration error"]
    write_text(directory / "transfer.txt", align([header, *table]) + "\n")
    lines = []
    for row, probs in zip(rows, held_out):
        if not row.is_copy:
            speaker, label = row.utterance.speaker, row.utterance.label
            lines.append([names[row.corpus], row.key, speaker, label, *probs.round(6)])
    header = ["corpus", "id", "speaker", "reference", *labels]
    write_table(directory / "transfer.tsv", header, lines)
