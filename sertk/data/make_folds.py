"""Speaker-independent cross-validation: divides a prepared corpus's speakers into folds."""

import logging
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.core.settings import FoldSettings
from sertk.core.tables import folded
from sertk.data.corpus import Utterance
from sertk.data.fold_plans import Parts, plan_folds, single_corpus_plan, with_validation
from sertk.data.folds import (
    HELD_FOLDER,
    PROTOCOL_NAME,
    Fold,
    FoldRow,
    Protocol,
    single_corpus_folds,
    write_fold,
)
from sertk.data.manifests import Summary, by_recording, read_summary, read_utterances

log = logging.getLogger(__name__)
COLUMNS_OF_PREDICTIONS = "id", "fold", "reference", "predicted", "normalised"


def make_folds(corpus: Path, output: Path, settings: FoldSettings, seed: int) -> None:
    def make(partial: Path) -> None:
        utterances, summary = read_utterances(corpus), read_summary(corpus)
        rows = _rows(utterances, summary, corpus)
        labels = sorted({row.label for row in rows if row.label})
        if labels and (ties := sum(not row.label for row in rows)):
            summary.caveats.append(f"{ties} clips' votes tie: they train, and are in no UA or WA")
        if settings.shuffle_labels:
            rows = _shuffled(rows, seed)
            summary.caveats.append("the labels were shuffled, so scores should be at chance")
        description, plans = plan_folds(utterances, settings, corpus)
        roles = _roles(utterances, settings)
        if settings.tune:
            summary.caveats.append("folds.tune is set: these are the validation speakers' scores")

        def write(file: str, name: str, parts: Parts) -> Fold:
            chosen = [r._replace(part=roles[part]) for r, part in zip(rows, parts) if part in roles]
            fold = Fold(chosen, f"{corpus}, fold {name}")
            if not fold.part("train"):
                raise UserError(
                    f"{fold.source}: no row is left to train on; see the 'split' column"
                )
            write_fold(partial / f"{file}.tsv", fold)
            held = fold if roles["valid"] == "valid" else _held(fold, parts)
            write_fold(partial / HELD_FOLDER / f"{file}.tsv", held)
            return fold

        for number, (name, parts) in enumerate(plans.items(), 1):
            made = write(str(number), name, parts)
            if not made.part("test"):
                raise UserError(f"{made.source}: too few speakers are left for folds.tune")
            for label in sorted(set(labels) - set(made.labels)):
                summary.caveats.append(f"fold {name} has no '{label}' to train on")
        write("all", "all", ["train"] * len(rows))
        protocol = Protocol(
            summary.name,
            description,
            labels,
            list(plans),
            summary.generated,
            summary.caveats,
            sorted({row.corpus for row in rows if row.corpus}),
            settings.by_corpus,
        )
        write_json(partial / PROTOCOL_NAME, protocol)
        for file, name in zip(single_corpus_folds(partial), protocol.corpora):
            write(file, f"{name} alone", single_corpus_plan(utterances, name))
        log.info("%d folds: %s", len(plans), description)
        for caveat in protocol.caveats:
            log.warning(caveat)

    origin = [settings, settings.shuffle_labels and seed, HELD_FOLDER]
    build(output, make, inputs=[corpus], settings=origin)


def _rows(utterances: Sequence[Utterance], summary: Summary, source: Path) -> list[FoldRow]:
    audio, rows = _audio_identities(utterances), []
    is_labelled = any(u.label for u in utterances) or not summary.dimensions
    for u in utterances:
        votes = u.votes if summary.has_votes else {}
        if is_labelled and not (u.label or votes):
            raise UserError(f"{source}: '{u.id}' has no label; add a 'label' column")
        if folded(u.label) in (*COLUMNS_OF_PREDICTIONS, *summary.dimensions):
            raise UserError(f"{source}: rename the label '{u.label}', a column's name")
        ratings = {name: u.ratings[name] for name in summary.dimensions}
        rows.append(FoldRow(u.id, u.speaker, u.label, "", audio[u.id], u.corpus, votes, ratings))
    if is_labelled and not any(row.label for row in rows):
        raise UserError(f"{source}: the votes of every clip tie, so there is nothing to score")
    return rows


def _shuffled(rows: list[FoldRow], seed: int) -> list[FoldRow]:
    others = rows.copy()
    random.Random(seed).shuffle(others)
    return [
        row._replace(label=other.label, votes=other.votes, ratings=other.ratings)
        for row, other in zip(rows, others)
    ]


def _held(fold: Fold, parts: Parts) -> Fold:
    """The same fold with validation speakers kept out of training."""
    if len(parts) != len(fold.rows):  # by folds.tune, or as speakers are in two corpora
        parts = with_validation([r.part for r in fold.rows], [r.speaker for r in fold.rows])
    held = [row._replace(part=part) for row, part in zip(fold.rows, parts)]
    keeps_labels = {row.label for row in held if row.part == "train"} >= set(fold.labels)
    return Fold(held, fold.source) if keeps_labels else fold


def _roles(utterances: Sequence[Utterance], settings: FoldSettings) -> dict[str, str]:
    """What each planned part does in this run. A part with no role is left out."""
    if settings.tune:
        return {"train": "train", "valid": "test"}
    has_validation = any(utterance.split == "valid" for utterance in utterances)
    refit = settings.refit and settings.validation == "training_speakers" and not has_validation
    return {"train": "train", "valid": "train" if refit else "valid", "test": "test"}


def _audio_identities(utterances: Sequence[Utterance]) -> dict[str, str]:
    """Equal samples are the same audio, and so are two cuts that share most of one stretch."""
    identities = {utterance.id: utterance.audio_hash for utterance in utterances}
    for cuts in by_recording(utterances).values():
        open_cuts: dict[int | None, list[Utterance]] = defaultdict(list)
        for cut in sorted(cuts, key=lambda utterance: utterance.start):
            earlier = [u for u in open_cuts[cut.channel] if (u.end or math.inf) > cut.start]
            for other in earlier:
                ends = cut.end or math.inf, other.end or math.inf
                if min(ends) - cut.start > (max(ends) - other.start) / 2:
                    identities[cut.id] = identities[other.id]
            open_cuts[cut.channel] = [*earlier, cut]
    return identities
