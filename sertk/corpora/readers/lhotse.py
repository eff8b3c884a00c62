"""A user's lhotse manifests: recordings with supervisions, or else cuts. They are read as JSON."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sertk.core.errors import UserError, suggest
from sertk.core.files import MAX_TEXT_BYTES, read_lines
from sertk.core.settings import CorpusSettings
from sertk.corpora.corpus import Corpus, Excluded, Finding, Utterance
from sertk.corpora.entries import find_base, locate
from sertk.corpora.layout import visible_files
from sertk.corpora.manifests import Recording, Supervision
from sertk.corpora.readers.folder import SPLITS

T = TypeVar("T")
MAX_LINE = 1 << 26  # a cut holds all the supervisions of a long recording
NO_SPEAKER = (
    "has no speaker; add it, or set corpus.speaker_per_file to true, and accept scores that may"
    " not hold for unheard speakers"
)


class Cut(msgspec.Struct):
    id: str
    type: str = "MonoCut"
    start: float = 0.0
    supervisions: list[Supervision] = []
    recording: Recording | None = None
    custom: dict[str, Any] | None = None


Listed = tuple[Path, Supervision, Recording | None]  # the manifest, and what it lists


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    manifests = _find_manifests(directory)
    if manifests["recordings"] and manifests["supervisions"]:
        items = list(_of_supervisions(manifests["supervisions"], manifests["recordings"]))
    elif manifests["cuts"]:
        items = list(_of_cuts(manifests["cuts"]))
    else:
        raise UserError(
            f"{directory}: holds neither recordings.jsonl and supervisions.jsonl, nor cuts.jsonl"
        )
    yield from (item for item in items if not isinstance(item, tuple))
    listed = [item for item in items if isinstance(item, tuple)]
    sources = [source for _, _, recording in listed if recording for source in recording.sources]
    commands = [source.source for source in sources if source.type == "command"]
    if commands and not settings.run_commands:
        raise UserError(
            f"{directory}: its manifests hold commands, such as {commands[0]!r}; if you trust"
            " them, set corpus.run_commands to true"
        )
    if not listed:
        raise UserError(f"{directory}: its manifests hold no supervisions of plain recordings")
    base = find_base(listed[0][0], (s.source + "|" * (s.type == "command") for s in sources))
    has_splits = len({_split_of(manifest) for manifest, _, _ in listed}) > 1
    seen = set()
    for manifest, supervision, recording in listed:
        try:
            split = _split_of(manifest) if has_splits else ""
            utterance = _utterance(supervision, recording, base, split, settings)
        except ValueError as error:
            yield UserError(f"{manifest}: '{supervision.id}' {error}")
            continue
        identity = utterance.id, utterance.path, utterance.entry, round(utterance.start, 3)
        yield Excluded(utterance.id, "listed twice") if identity in seen else utterance
        seen.add(identity)


def _find_manifests(directory: Path) -> dict[str, list[Path]]:
    """The topmost of each kind, under any of the names that lhotse's recipes give."""
    files = [f for f in visible_files(directory) if re.search(r"\.jsonl?(\.gz)?$", f.name)]
    found = {}
    for kind in "recordings", "supervisions", "cuts":
        own = [file for file in files if kind in re.split(r"[._-]", file.name.lower())]
        top = min((len(file.parts) for file in own), default=0)
        found[kind] = [file for file in own if len(file.parts) == top]
    return found


def _split_of(manifest: Path) -> str:
    words = [*re.split(r"[._-]", manifest.name.lower()), manifest.parent.name.lower()]
    return next((word for word in words if word in SPLITS), "")


def _of_supervisions(
    supervisions: Sequence[Path], recordings: Sequence[Path]
) -> Iterator[Listed | Excluded | UserError]:
    by_file = {path: {own.id: own for own in _load(path, Recording)} for path in recordings}
    pooled = {name: own for table in by_file.values() for name, own in table.items()}
    for manifest in supervisions:
        # Each part of a corpus may number its recordings from the start.
        partner = manifest.with_name(manifest.name.replace("supervisions", "recordings"))
        known = by_file.get(partner, pooled)
        for own in _load(manifest, Supervision):
            yield _unless_altered(manifest, own, known.get(own.recording_id))


def _of_cuts(manifests: Sequence[Path]) -> Iterator[Listed | Excluded | UserError]:
    for manifest in manifests:
        for cut in _load(manifest, Cut):
            if cut.type not in ("MonoCut", "MultiCut", "Cut"):
                yield UserError(f"{manifest}: '{cut.id}' is a {cut.type}; use cuts.save_audios()")
            elif not cut.supervisions:
                yield Excluded(cut.id, "a cut with no supervision")
            for own in cut.supervisions:
                own.start = max(0.0, round(cut.start + own.start, 8))
                own.custom = (cut.custom or {}) | (own.custom or {})
                yield _unless_altered(manifest, own, cut.recording)


def _unless_altered(
    manifest: Path, supervision: Supervision, recording: Recording | None
) -> Listed | Excluded:
    transforms = recording.transforms or [] if recording else []
    if any(transform.get("name") != "Resample" for transform in transforms):
        return Excluded(supervision.id, "an augmented copy, which lhotse makes as it loads")
    return manifest, supervision, recording


def _utterance(
    own: Supervision, recording: Recording | None, base: Path, split: str, settings: CorpusSettings
) -> Utterance:
    if recording is None:
        raise ValueError(f"belongs to '{own.recording_id}', and no such recording is given")
    if not own.speaker and not settings.speaker_per_file:
        raise ValueError(NO_SPEAKER)
    if own.start < 0 or own.duration <= 0:
        raise ValueError(f"cannot start at {own.start:g} s and last {own.duration:g} s")
    channels = {own.channel} if isinstance(own.channel, int) else set(own.channel)
    source = next((s for s in recording.sources if channels and channels <= set(s.channels)), None)
    if source is None or 1 < len(channels) < len(source.channels):
        raise ValueError("must take one channel of its recording, or all those of one file")
    if source.type not in ("file", "command"):
        raise ValueError(f"has audio of type '{source.type}'; store it with cuts.save_audios()")
    fields = {name: str(value) for name, value in (own.custom or {}).items() if value is not None}
    split = fields.get("split", split).lower()
    if split and split not in SPLITS:
        raise ValueError(f"has the unknown split '{split}'; {suggest(split, SPLITS)}")
    is_file = source.type == "file"  # whatever its name ends in
    path, entry = (base / source.source, "") if is_file else locate(f"{source.source} |", base)
    is_one_of_several = len(channels) < len(source.channels)
    return Utterance(
        own.id,
        path,
        own.id if settings.speaker_per_file else str(own.speaker).strip(),
        label=fields.get("label", fields.get("emotion", "")).strip(),
        text=own.text or "",
        start=own.start,
        end=own.start + own.duration,
        channel=source.channels.index(channels.pop()) if is_one_of_several else None,
        fold=fields.get("fold", ""),
        split=SPLITS.get(split, ""),
        entry=entry,
    )


def _load(path: Path, shape: type[T]) -> list[T]:
    lines, size = [], 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for line in read_lines(file, path, "utf-8", MAX_LINE):  # type: ignore[arg-type]
                lines.append(line)
                if (size := size + len(line) + 64) > MAX_TEXT_BYTES:  # with a line's own cost
                    raise UserError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path}: damaged: {error}") from None
    items, place = [], str(path)
    try:
        if ".jsonl" not in path.suffixes:
            return msgspec.json.decode("".join(lines), type=list[shape])  # type: ignore[valid-type]
        decoder = msgspec.json.Decoder(shape)
        for number, line in enumerate(lines, 1):
            place = f"{path}:{number}"
            if line.strip():
                items.append(decoder.decode(line))
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{place}: not a manifest of {shape.__name__.lower()}s: {error}") from None
    return items


CORPUS = Corpus(read)
