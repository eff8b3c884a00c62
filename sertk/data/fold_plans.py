"""The protocols: which part each utterance has in each fold."""

import math
from collections.abc import Iterator, Sequence

from sertk.core.errors import UserError
from sertk.core.settings import FoldSettings
from sertk.core.tables import folded
from sertk.data.corpus import Utterance

DEFAULT_FOLD_COUNT = 5
ONE_VALIDATES_IN = 5
LEFT_OUT = ""

Parts = list[str]  # one for each utterance


def plan_folds(
    utterances: Sequence[Utterance], settings: FoldSettings, source: object
) -> tuple[str, dict[str, Parts]]:
    """A description of the protocol, and each named fold's parts."""
    speakers = [utterance.speaker for utterance in utterances]
    given_folds = [utterance.fold for utterance in utterances]
    splits = [utterance.split for utterance in utterances]
    if len(set(speakers)) < 2:
        raise UserError(f"{source}: has one speaker; a score on unheard speakers needs two or more")
    if settings.count and settings.groups:
        raise UserError("folds.count and folds.groups are both set; for a count, set groups to []")
    if settings.by_corpus:
        return "each corpus tests in turn, and the others train", _corpus_folds(utterances, source)
    if settings.groups:
        description, groups = "speakers as in folds.groups", _listed_groups(speakers, settings)
    elif any(given_folds) and not settings.count:
        description, groups = "the corpus's own folds", given_folds
    elif "test" in splits and not settings.count:
        parts = [split or "train" for split in splits]
        return "the corpus's own split", {"1": with_validation(parts, speakers)}
    else:
        count = settings.count or DEFAULT_FOLD_COUNT
        indices = {speaker: index for index, speaker in enumerate(sorted(set(speakers)))}
        description = f"a speaker's place in the sorted list, modulo {count}"
        groups = [str(indices[speaker] % count + 1) for speaker in speakers]
    names = sorted(
        set(groups), key=lambda name: (int(name) if name.isdecimal() else math.inf, name)
    )
    if len(names) < 2:
        raise UserError(
            f"{source}: all its speakers are in one fold, which leaves none to train on"
        )
    if settings.validation == "held_out_partner":
        plans = _partner_folds(names, groups, speakers)
        description += "; each held-out speaker tests in turn, while the others validate"
        return description, {str(number): parts for number, parts in enumerate(plans, 1)}
    return description, dict(zip(names, _rotating_folds(names, groups, speakers)))


def single_corpus_plan(utterances: Sequence[Utterance], corpus: str) -> Parts:
    """It trains, and the others test, but for the speakers that they share with it."""
    heard = {u.speaker for u in utterances if u.corpus == corpus}
    parts = [
        "train" if u.corpus == corpus else LEFT_OUT if u.speaker in heard else "test"
        for u in utterances
    ]
    return with_validation(parts, [u.speaker for u in utterances])


def _corpus_folds(utterances: Sequence[Utterance], source: object) -> dict[str, Parts]:
    """Each corpus tests once, and its speakers then train in no other corpus either."""
    corpora = sorted({u.corpus for u in utterances})
    if len(corpora) < 2:
        raise UserError(f"{source}: is one corpus, and folds.by_corpus needs several: --corpus A,B")
    plans = {}
    for corpus in corpora:
        tested = {u.speaker for u in utterances if u.corpus == corpus}
        parts = [
            "test" if u.corpus == corpus else LEFT_OUT if u.speaker in tested else "train"
            for u in utterances
        ]
        if "train" not in parts:
            raise UserError(f"{source}: all its speakers are in {corpus}, so none is left to train")
        plans[corpus] = with_validation(parts, [u.speaker for u in utterances])
    return plans


def _listed_groups(speakers: list[str], settings: FoldSettings) -> list[str]:
    numbers: dict[str, int] = {}
    for number, group in enumerate(settings.groups, 1):
        for speaker in group:
            if numbers.setdefault(folded(speaker), number) != number:
                raise UserError(f"folds.groups: speaker '{speaker}' is in two groups")
    unlisted = sorted({speaker for speaker in speakers if folded(speaker) not in numbers})
    if unlisted:
        raise UserError(f"folds.groups: no group holds the speakers {', '.join(unlisted)}")
    return [str(numbers[folded(speaker)]) for speaker in speakers]


def _rotating_folds(names: list[str], groups: list[str], speakers: list[str]) -> Iterator[Parts]:
    """Each group tests once. The next one validates, if that leaves most of them to train."""
    for name, following in zip(names, [*names[1:], names[0]]):
        roles = {name: "test", following: "valid" if len(names) >= ONE_VALIDATES_IN else "train"}
        yield with_validation([roles.get(group, "train") for group in groups], speakers)


def _partner_folds(names: list[str], groups: list[str], speakers: list[str]) -> Iterator[Parts]:
    for name in names:
        for tested in sorted({s for s, group in zip(speakers, groups) if group == name}):
            parts = []
            for speaker, group in zip(speakers, groups):
                held_out_part = "test" if speaker == tested else "valid"
                parts.append(held_out_part if group == name else "train")
            yield parts


def with_validation(parts: Parts, speakers: list[str]) -> Parts:
    """Where no one validates yet, moves some of the training speakers there, if any can go."""
    training = sorted({speaker for speaker, part in zip(speakers, parts) if part == "train"})
    if "valid" in parts or len(training) < 2:
        return parts
    moved = set(training[::-ONE_VALIDATES_IN])
    return [
        "valid" if part == "train" and speaker in moved else part
        for speaker, part in zip(speakers, parts)
    ]
