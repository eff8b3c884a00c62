"""Reads a corpus, checks all of it, and writes its manifests."""

import contextlib
import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sertk.core.errors import UserError, listing
from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.core.records import stamp
from sertk.core.running_step import current_step
from sertk.core.settings import CorpusSettings
from sertk.core.tables import folded
from sertk.data import manifests
from sertk.data.corpus import Corpus, Excluded, Finding, Utterance, format_counts, write_excluded
from sertk.data.corpus_table import SPEECH_CORPORA, load_corpus
from sertk.data.listeners import relabel, shared_dimensions, with_labels
from sertk.data.names import NAME_FIELDS, require_one_line
from sertk.data.scp_entries import source_files, store_entries

if TYPE_CHECKING:
    from sertk.data.validate_audio import Validation

log = logging.getLogger(__name__)
STORED_AUDIO = "audio"
# The audio hashes depend on `to_mono`'s rule. A new name here has every corpus prepared again.
CHANNEL_RULE = "mean of the channels with speech"


def prepare_corpus(
    name: str, directory: Path, output: Path, settings: CorpusSettings, base: Path = Path()
) -> None:
    """`base` is where the relative paths of a wav.scp or a manifest may start."""
    corpus: Corpus = load_corpus(name, SPEECH_CORPORA)
    if not directory.is_dir():
        raise UserError(f"{directory}: no such directory; name the corpus's folder")
    absolute = directory.resolve()
    with contextlib.chdir(base):
        findings = [_checked(item, directory) for item in corpus.read(absolute, settings)]
    found = _normalise_names([item for item in findings if isinstance(item, Utterance)])
    problems = [str(item) for item in findings if isinstance(item, UserError)]
    excluded = [item for item in findings if isinstance(item, Excluded)]
    summary = _summary(name.lower(), corpus, found, settings)
    utterances = with_labels(relabel(found, settings, summary.has_votes), settings.labels, excluded)
    utterances = _at_most(utterances, settings.max_utterances, excluded)
    size = corpus.published_size(settings)
    if size not in (None, len(found)):
        summary.caveats.append(f"this copy has {len(found)} clips, and the published one {size}")
    if settings.speaker_per_file:
        summary.caveats.append("speakers are unknown, so test speakers may have been heard")

    def make(partial: Path) -> None:
        checked = _check_audio(utterances, partial / STORED_AUDIO, output.resolve() / STORED_AUDIO)
        is_published = bool(corpus.download or corpus.how_to_get)
        excluded.extend(_drop_conflicts(checked, is_published))
        bad = problems + checked.problems
        if bad and not (settings.skip_bad and checked.valid):
            heading = f"{directory}: {len(bad)} bad; mend them, or set corpus.skip_bad to true:"
            raise UserError(listing(heading, bad))
        if not checked.valid:
            raise UserError(f"{directory}: none of its recordings belongs to the chosen subset")
        if bad:
            log.warning(listing(f"skipping {len(bad)} bad, as corpus.skip_bad is set:", bad))
            summary.caveats.append(f"bad recordings or rows were skipped: {len(bad)}")
        kept = sorted(checked.valid, key=lambda utterance: utterance.id)
        write_json(partial / "corpus.json", summary)
        manifests.write_manifests(partial, kept, checked.shapes)
        manifests.write_corpus_shards(partial / "shards", kept, checked.shapes)
        speakers = {utterance.speaker for utterance in kept}
        labels = format_counts(utterance.label or "with no label" for utterance in kept)
        log.info("%d clips from %d speakers: %s", len(kept), len(speakers), labels)
        write_excluded(partial, output, sorted(excluded) + [Excluded(item, "bad") for item in bad])
        for caveat in summary.caveats:
            log.warning(caveat)

    recordings = {(u.path, u.entry): u for u in utterances}
    stamps = []
    for utterance in recordings.values():
        files = source_files(utterance)
        current_step().inputs += files  # a wav.scp may point into the output's audio/
        stamps.append([stamp(file) for file in files])
    stored_in = output.resolve() if any(u.entry for u in utterances) else None  # manifests name it
    origin = [summary, settings, utterances, stamps, problems, sorted(excluded)]
    build(output, make, inputs=[], settings=[*origin, stored_in, CHANNEL_RULE])


def _summary(
    name: str, corpus: Corpus, utterances: Sequence[Utterance], settings: CorpusSettings
) -> manifests.Summary:
    summary = manifests.Summary(name, corpus.generate is not None, list(corpus.caveats))
    if settings.votes or (settings.votes is None and corpus.trains_on_listeners):
        summary.has_votes = any(utterance.votes for utterance in utterances)
    if settings.ratings or (settings.ratings is None and corpus.trains_on_listeners):
        summary.dimensions = shared_dimensions(utterances)
    for setting, found in ("votes", summary.has_votes), ("ratings", summary.dimensions):
        if getattr(settings, setting) and not found:
            raise UserError(f"corpus.{setting} is set, but this copy of '{name}' lacks them")
    return summary


def _checked(item: Finding, directory: Path) -> Finding:
    if isinstance(item, Utterance):
        try:
            for field in NAME_FIELDS:
                require_one_line(field, getattr(item, field))
        except ValueError as error:
            return UserError(f"{directory}: {item.id!r}: {error}")
    return item


def _drop_conflicts(checked: "Validation", is_published: bool) -> list[Excluded]:
    """Audio with several labels is a fault; but nobody can mend a published corpus."""
    from sertk.data.validate_audio import label_conflicts

    conflicts = label_conflicts(checked.valid)
    dropped = {copy.id for copies in conflicts.values() for copy in copies}
    checked.valid = [utterance for utterance in checked.valid if utterance.id not in dropped]
    if is_published:
        return [Excluded(name, "the same sound has another label") for name in dropped]
    checked.problems += conflicts
    return []


def _check_audio(utterances: list[Utterance], store: Path, final: Path) -> "Validation":
    """What commands give is put in `store`, and listed under `final`, which it will become."""
    from sertk.data.validate_audio import Validation, validate_audio

    def moved(path: Path) -> Path:
        return final / path.name if path.parent == store else path

    files, failures = store_entries(utterances, store, final)
    checked = validate_audio(files)
    entries = {str(u.path): u.entry for u in files if u.entry}  # to name them in messages
    for problem in checked.problems:
        source, _, cause = problem.partition(".wav: ")
        entry = entries.get(f"{source}.wav")
        failures.append(f"{entry}: {cause}" if entry else problem)
    return Validation(
        [replace(utterance, path=moved(utterance.path)) for utterance in checked.valid],
        {moved(path): shape for path, shape in checked.shapes.items()},
        failures,
    )


def _normalise_names(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Gives each speaker and fold its first spelling, and each utterance a Kaldi key."""
    spellings: dict[tuple[str, str], str] = {}
    taken: Counter[str] = Counter()

    def spelled(field: str, value: str) -> str:
        return spellings.setdefault((field, folded(value)), value)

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
            speaker=spelled("speaker", utterance.speaker),
            fold=spelled("fold", utterance.fold),
        )
        for utterance in utterances
    ]


def _at_most(
    utterances: list[Utterance], limit: int | None, excluded: list[Excluded]
) -> list[Utterance]:
    """A sample by the hash of the ids: the same on every machine, and within any larger one."""
    if limit is None:
        return utterances
    shuffled = sorted(utterances, key=lambda u: (zlib.crc32(u.id.encode()), u.id))
    excluded += (Excluded(u.id, "beyond corpus.max_utterances") for u in shuffled[limit:])
    kept = {utterance.id for utterance in shuffled[:limit]}
    return [utterance for utterance in utterances if utterance.id in kept]
