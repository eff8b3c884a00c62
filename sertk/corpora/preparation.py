"""Reads a corpus, checks all of it, and writes its manifests."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import Path

from sertk.core.errors import UserError, listing, suggest
from sertk.core.files import write_json
from sertk.core.outputs import build, stamp
from sertk.core.settings import CorpusSettings
from sertk.core.tables import write_table
from sertk.corpora import manifests
from sertk.corpora.corpus import Excluded, Utterance
from sertk.corpora.readers import find_corpus

log = logging.getLogger(__name__)


def prepare_corpus(name: str, directory: Path, output: Path, settings: CorpusSettings) -> None:
    corpus = find_corpus(name)
    if not directory.is_dir():
        raise UserError(f"{directory}: no such directory; name the corpus's folder")
    findings = list(corpus.read(directory.resolve(), settings))
    found = _tidy([item for item in findings if isinstance(item, Utterance)])
    problems = [str(item) for item in findings if isinstance(item, UserError)]
    excluded = [item for item in findings if isinstance(item, Excluded)]
    utterances = _with_labels(found, settings.labels, excluded)
    summary = manifests.Summary(name.lower(), generated=corpus.generate is not None, caveats=[])
    if corpus.published_size(settings) not in (None, len(found)):
        summary.caveats.append(
            f"this copy has {len(found)} clips, and the published one"
            f" {corpus.published_size(settings)}"
        )
    if settings.speaker_per_file:
        summary.caveats.append("speakers are unknown, so test speakers may have been heard")

    def make(partial: Path) -> None:
        from sertk.corpora.validation import validate_audio

        checked = validate_audio(utterances)
        bad = problems + checked.problems
        if bad and not (settings.skip_bad and checked.sound):
            heading = f"{directory}: {len(bad)} bad; mend them, or set corpus.skip_bad to true:"
            raise UserError(listing(heading, bad))
        if not checked.sound:
            raise UserError(f"{directory}: none of its recordings belongs to the chosen subset")
        if bad:
            log.warning(listing(f"skipping {len(bad)} bad, as corpus.skip_bad is set:", bad))
            summary.caveats.append(f"bad recordings or rows were skipped: {len(bad)}")
        sound = sorted(checked.sound, key=lambda utterance: utterance.id)
        left_out = sorted(map(astuple, excluded)) + [(problem, "bad") for problem in bad]
        write_table(partial / "excluded.tsv", ("item", "reason"), left_out)
        write_json(partial / "corpus.json", summary)
        manifests.write_manifests(partial, sound, checked.shapes)
        manifests.write_shards(partial / "shards", sound, checked.shapes)
        _log_contents(sound, excluded, summary, output)

    stamps = [stamp(u.path) if os.path.isfile(u.path) else None for u in utterances]
    origin = [summary, settings, utterances, stamps, problems, sorted(map(astuple, excluded))]
    build(output, make, inputs=[], settings=origin)


def _tidy(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Gives each label, speaker and fold its first spelling, and each utterance a Kaldi key."""
    spellings: dict[tuple[str, str], str] = {}
    taken: Counter[str] = Counter()

    def spelled(field: str, value: str) -> str:
        return spellings.setdefault((field, value.casefold()), value)

    def key(name: str) -> str:
        name = unique = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", "_", name) or "_"
        while unique in taken:
            taken[name] += 1
            unique = f"{name}~{taken[name]}"
        taken[unique] = 1
        return unique

    return [
        replace(
            utterance,
            id=key(utterance.id),
            label=spelled("label", utterance.label),
            speaker=spelled("speaker", utterance.speaker),
            fold=spelled("fold", utterance.fold),
        )
        for utterance in utterances
    ]


def _with_labels(
    utterances: list[Utterance], labels: Sequence[str], excluded: list[Excluded]
) -> list[Utterance]:
    """Those with one of `labels`, if there are any; the others are added to `excluded`."""
    present = {utterance.label.casefold() for utterance in utterances}
    wanted = {label.strip().casefold() for label in labels} or present
    for label in wanted - present:
        raise UserError(f"corpus.labels: no clip is '{label}'; {suggest(label, sorted(present))}")
    excluded += (
        Excluded(u.id, "not in corpus.labels")
        for u in utterances
        if u.label.casefold() not in wanted
    )
    return [utterance for utterance in utterances if utterance.label.casefold() in wanted]


def _log_contents(
    utterances: list[Utterance], excluded: list[Excluded], summary: manifests.Summary, output: Path
) -> None:
    def counts(names: Iterable[str]) -> str:
        return ", ".join(f"{count} {name}" for name, count in sorted(Counter(names).items()))

    speakers = {utterance.speaker for utterance in utterances}
    labels = counts(utterance.label or "with no label" for utterance in utterances)
    log.info("%d clips from %d speakers: %s", len(utterances), len(speakers), labels)
    if excluded:
        reasons = counts(item.reason for item in excluded)
        log.warning("left out, and listed in %s: %s", output / "excluded.tsv", reasons)
    for caveat in summary.caveats:
        log.warning(caveat)
