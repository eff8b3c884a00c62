"""Pools prepared corpora into one, under the labels that they share."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.core.settings import CorpusSettings
from sertk.core.tables import folded, write_table
from sertk.data import manifests
from sertk.data.corpus import Excluded, Utterance, format_counts, write_excluded
from sertk.data.listeners import (
    rating_scale,
    relabel,
    shared_dimensions,
    to_unit_range,
    with_labels,
)

log = logging.getLogger(__name__)
SHARED_FILE = "shared_speakers.tsv"
Speaker = tuple[str, str]  # a corpus, and a name in it
Link = tuple[Speaker, Speaker, str]  # two names of one person, and the evidence
MatchVoices = Callable[[Sequence[Utterance]], Iterable[Link]]


def merge_corpora(
    sources: Sequence[Path], output: Path, settings: CorpusSettings, match_voices: MatchVoices
) -> None:
    """Each corpus goes by its directory's name, which is put before its ids and speakers."""
    names = [source.absolute().name for source in sources]
    if len({folded(name) for name in names}) < max(len(names), 2):
        raise UserError("give two corpora or more, in directories of different names")

    def make(partial: Path) -> None:
        summaries = dict(zip(names, map(manifests.read_summary, sources)))
        found: list[Utterance] = []
        shapes: dict[Path, manifests.RecordingShape] = {}
        for name, source in zip(names, sources):
            found += _read_part(source, name, summaries[name])
            shapes |= manifests.read_shapes(source)
        found = relabel(found, settings, by_votes=True)
        excluded: list[Excluded] = []
        kept = _without_copies(_shared_targets(found, settings, excluded), excluded)
        for name in set(names) - {u.corpus for u in kept}:
            raise UserError(f"{name}: each of its clips is in an earlier corpus, or is left out")
        links = list(_same_sounds(found))
        links += match_voices(found) if settings.match_voices else _same_names(found)
        people = _people(links)
        kept = [_renamed(u, people) for u in kept]
        kept.sort(key=lambda utterance: utterance.id)
        if len({u.id for u in kept}) < len(kept):
            raise UserError(f"{', '.join(names)}: rename one, so that no name begins another")

        caveats = [f"{name}: {note}" for name in names for note in summaries[name].caveats]
        if people:
            count = len(set(people.values()))
            caveats.append(f"{count} speakers are in several corpora, and each counts as one")
        generated = any(summary.generated for summary in summaries.values())
        has_votes = any(u.votes for u in kept)
        summary = manifests.Summary(
            "+".join(names), generated, caveats, has_votes, shared_dimensions(kept)
        )
        write_json(partial / "corpus.json", summary)
        manifests.write_manifests(partial, kept, shapes)
        manifests.write_corpus_shards(partial / "shards", kept, shapes)
        rows = {(*first, *second): evidence for first, second, evidence in reversed(links)}
        header = "corpus", "speaker", "other_corpus", "other_speaker", "evidence"
        write_table(partial / SHARED_FILE, header, [(*key, rows[key]) for key in sorted(rows)])
        write_excluded(partial, output, sorted(excluded))
        log.info("%d clips: %s", len(kept), format_counts(u.label or "with no label" for u in kept))
        if people:
            log.warning("%s; see %s", caveats[-1], output / SHARED_FILE)

    build(output, make, inputs=sources, settings=[names, settings])


def _read_part(source: Path, name: str, summary: manifests.Summary) -> list[Utterance]:
    """With only the votes and ratings that it trains on, and those ratings on one scale."""
    utterances = manifests.read_utterances(source)
    scales = {d: rating_scale([u.ratings[d] for u in utterances]) for d in summary.dimensions}
    return [
        replace(
            u,
            id=f"{'_'.join(name.split())}-{u.id}",
            corpus=name,
            fold="",
            split="",
            votes=u.votes if summary.has_votes else {},
            ratings={d: to_unit_range(u.ratings[d], scale) for d, scale in scales.items()},
        )
        for u in utterances
    ]


def _shared_targets(
    utterances: list[Utterance], settings: CorpusSettings, excluded: list[Excluded]
) -> list[Utterance]:
    """Unless corpus.labels says otherwise, the labels that every corpus has."""
    labels = defaultdict(set)
    for u in utterances:
        labels[u.corpus].update([u.label] if u.label else [])
    if not all(labels.values()) and shared_dimensions(utterances):
        return [replace(u, label="", votes={}) for u in utterances]
    shared = settings.labels or sorted(set.intersection(*labels.values()))
    if len(shared) < 2:
        found = "; ".join(f"{name} has {sorted(own)}" for name, own in labels.items())
        raise UserError(f"the corpora share fewer than two labels; set corpus.label_map. {found}")
    reason = "not in corpus.labels" if settings.labels else "not a label of every corpus"
    return with_labels(utterances, shared, excluded, reason)


def _same_sounds(utterances: Sequence[Utterance]) -> Iterable[Link]:
    firsts: dict[str, Utterance] = {}
    for u in utterances:
        first = firsts.setdefault(u.audio_hash, u)
        if first.corpus != u.corpus:
            yield (first.corpus, first.speaker), (u.corpus, u.speaker), "the same sound"


def _same_names(utterances: Sequence[Utterance]) -> Iterable[Link]:
    firsts: dict[str, Speaker] = {}
    for speaker in dict.fromkeys((u.corpus, u.speaker) for u in utterances):
        first = firsts.setdefault(folded(speaker[1]), speaker)
        if first != speaker:
            yield first, speaker, "the same name"


def _without_copies(utterances: list[Utterance], excluded: list[Excluded]) -> list[Utterance]:
    """A sound stays in the first corpus that has it."""
    owners: dict[str, str] = {}
    for u in utterances:
        if (owner := owners.setdefault(u.audio_hash, u.corpus)) != u.corpus:
            excluded.append(Excluded(u.id, f"the same sound is in {owner}"))
    return [u for u in utterances if owners[u.audio_hash] == u.corpus]


def _people(links: Iterable[Link]) -> dict[Speaker, Speaker]:
    """For each linked speaker, the one name that all those linked with them take."""
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet()
    for first, second, _ in links:
        groups.add(first)
        groups.add(second)
        groups.merge(first, second)
    return {speaker: min(group) for group in groups.subsets() for speaker in group}


def _renamed(utterance: Utterance, people: dict[Speaker, Speaker]) -> Utterance:
    speaker = utterance.corpus, utterance.speaker
    return replace(utterance, speaker="-".join(people.get(speaker, speaker)))
