"""Logistic-regression fusion, fitted on speakers who are in neither training nor test."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sertk.core.arrays import Doubles
from sertk.core.errors import UserError
from sertk.core.files import share_tree
from sertk.core.model_card import read_card, write_card
from sertk.core.outputs import build
from sertk.core.records import RECORD_NAME
from sertk.core.settings import FusionMember
from sertk.data.folds import Fold, FoldRow, list_folds, read_fold
from sertk.data.manifests import read_utterances
from sertk.emotion.emotion_model import write_fold_tables
from sertk.emotion.fusion_model import MEMBERS_FOLDER, FusionModel, Weighting
from sertk.emotion.fusion_weights import choose_blend, choose_weights
from sertk.emotion.systems import FUSION_MEMBERS
from sertk.features.front_ends import SAMPLE_RATE
from sertk.nn.targets import Targets, scorable
from sertk.scoring.predictions import (
    TEST_TABLE,
    VALIDATION_TABLE,
    is_normalised,
    read_outputs,
    validated_model,
)

log = logging.getLogger(__name__)
Table = Mapping[str, Doubles]  # outputs by utterance


class Source(NamedTuple):
    model: Path
    held_out: list[Path]  # tables of predictions, or model directories with a validation table


def find_sources(pattern: str, members: Sequence[str], fold_file: Path) -> list[Source]:
    """The last model has no validation speakers, so it is weighed on the other folds' tests."""
    sources = []
    for member in members:
        model = Path(pattern.replace("MEMBER", member))
        held_out = [validated_model(model, fold_file)]
        if fold_file.stem == "all":
            folds = list_folds(fold_file.parent)
            held_out = [model.parent.parent / fold / model.name / TEST_TABLE for fold in folds]
        sources.append(Source(model, held_out))
    return sources


def train_fusion(
    system: str, corpus: Path, fold_file: Path, sources: Sequence[Source], output: Path
) -> None:
    def make(partial: Path) -> None:
        fold = read_fold(fold_file)
        labels = fold.labels
        members = {_system_of(source.model, fold): source for source in sources}
        held_out = {name: _held_out(source.held_out, fold) for name, source in members.items()}
        common = [row for row in fold.rows if all(row.id in table for table in held_out.values())]
        acoustic = {name: table for name, table in held_out.items() if name != "words"}
        known = scorable(common, fold)
        targets = Targets.of_rows(known, fold)
        both = [_stacked(tables, known, fold) for tables in (held_out, acoustic)]
        weights, without_words = (choose_weights(own, targets) if labels else {} for own in both)
        blends = (choose_blend(own, targets) if fold.scales else None for own in both)
        weighting = Weighting(weights, without_words, *blends)
        if labels:
            log.info("weights: %s", ", ".join(f"{n} {w:.2f}" for n, w in weights.items()))
        per_speaker = False
        for name in weighting.members:
            model, folder = members[name].model, partial / MEMBERS_FOLDER / name
            share_tree(model, folder, leaving_out=[RECORD_NAME, "*.tsv"])
            per_speaker |= (model / TEST_TABLE).exists() and is_normalised(model / TEST_TABLE)
        write_card(partial, system, labels, weighting, scales=fold.scales)
        tables = {name: {**held_out[name], **_tests(members[name].model, fold)} for name in members}
        transcribed = {utterance.id for utterance in read_utterances(corpus) if utterance.text}
        fusion = FusionModel(labels, weighting, {})

        def fused(key: str) -> Doubles:
            return fusion.fuse(lambda name: tables[name][key], key in transcribed)

        scored = common + fold.part("test")
        write_fold_tables(partial, fold, {row.id: fused(row.id) for row in scored}, per_speaker)

    inputs = [corpus, fold_file]
    for source in sources:
        inputs += [source.model, *source.held_out]
    build(output, make, inputs=inputs, settings=system)


def _stacked(
    tables: Mapping[FusionMember, Table], rows: Sequence[FoldRow], fold: Fold
) -> dict[FusionMember, Doubles]:
    shape = len(rows), len(fold.labels) + len(fold.scales)
    return {n: np.reshape([table[row.id] for row in rows], shape) for n, table in tables.items()}


def _system_of(model: Path, fold: Fold) -> FusionMember:
    card = read_card(model, dict[str, Any] | None)  # type: ignore[arg-type]
    told, wanted = [*card.labels, *card.scales], [*fold.labels, *fold.scales]
    if told != wanted:
        raise UserError(f"{model}: tells {told}, but the fold has {wanted}")
    if (card.front_end or {}).get("sample_rate", SAMPLE_RATE) != SAMPLE_RATE:
        raise UserError(f"{model}: to join a fusion, it needs mfcc.sample_rate {SAMPLE_RATE}")
    if card.system not in FUSION_MEMBERS:
        raise UserError(f"{model}: a model of '{card.system}' cannot join a fusion")
    return card.system


def _held_out(sources: Sequence[Path], fold: Fold) -> Table:
    table: dict[str, Doubles] = {}
    for source in sources:
        path = source / VALIDATION_TABLE if source.is_dir() else source
        if path.exists():
            table |= read_outputs(path, fold)
            fold.require_untested(table, path)
    return table


def _tests(model: Path, fold: Fold) -> Table:
    tested = {row.id for row in fold.part("test")}
    table = read_outputs(model / TEST_TABLE, fold) if tested else {}
    if table.keys() != tested:
        raise UserError(f"{model}: was not trained for {fold.source}")
    return table
