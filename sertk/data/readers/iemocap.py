"""The Interactive Emotional Dyadic Motion Capture database (Busso et al. 2008)."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sertk.core.errors import UserError, suggest
from sertk.core.files import read_text
from sertk.core.settings import CorpusSettings
from sertk.data.corpus import Corpus, Excluded, Finding, Utterance
from sertk.data.find_files import audio_files, visible_files


class Variant(NamedTuple):
    emotions: dict[str, str]
    scripted: bool
    size: int


FOUR = {"ang": "angry", "hap": "happy", "neu": "neutral", "sad": "sad"}
VARIANTS = {
    "improvised": Variant(FOUR, scripted=False, size=2280),
    "merged_exc": Variant(FOUR | {"exc": "happy"}, scripted=False, size=2943),
    "full": Variant(FOUR | {"exc": "happy"}, scripted=True, size=5531),
}
# The letter after the session tells who wore the markers; the last letter tells who speaks.
UTTERANCE_ID = r"(?P<id>(?P<session>Ses\d\d)[FM]_\w+_(?P<sex>[FM])\d{3})"
EVALUATION = re.compile(
    rf"^\[[^\]\n]*\]\s+{UTTERANCE_ID}\s+(?P<label>\w+)(?P<ratings>.*)(?P<answers>(\n[CA]-.*)*)",
    re.MULTILINE,
)
# C-E lines are the listeners'. C-F and C-M are the actors' views of themselves.
LISTENER = re.compile(r"^C-E\d+:([^(\n]*)", re.MULTILINE)
RATED = "valence", "arousal", "dominance"
TRANSCRIPTION = re.compile(rf"^{UTTERANCE_ID} \[[^\]\n]*\]:(?P<words>.*)", re.MULTILINE)


def variant_of(settings: CorpusSettings) -> Variant:
    name = settings.variant or "improvised"
    if name not in VARIANTS:
        raise UserError(f"unknown corpus.variant '{name}'; {suggest(name, VARIANTS)}")
    return VARIANTS[name]


def listeners_of(
    evaluation: re.Match[str], variant: Variant
) -> tuple[dict[str, int], dict[str, float]]:
    """Votes and mean ratings. A listener who names two emotions gives each a vote."""
    named = re.findall(r"\w+", " ".join(LISTENER.findall(evaluation["answers"])).lower())
    votes = Counter(variant.emotions.get(word[:3], word) for word in named)
    ratings = map(float, re.findall(r"\d+\.\d+", evaluation["ratings"]))
    return dict(votes), dict(zip(RATED, ratings))


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    variant = variant_of(settings)
    texts = [path for path in visible_files(directory) if path.suffix.lower() == ".txt"]

    def lines(folder: str, pattern: re.Pattern[str]) -> dict[str, re.Match[str]]:
        found = {}
        for path in texts:
            if path.parent.name.lower() == folder:
                for line in pattern.finditer(read_text(path, settings.encoding)):
                    found[line["id"]] = line
        return found

    evaluations, words = lines("emoevaluation", EVALUATION), lines("transcriptions", TRANSCRIPTION)
    if not evaluations:
        raise UserError(f"{directory}: holds no SessionN/dialog/EmoEvaluation/*.txt")
    recordings = {path.stem: path for path in reversed(audio_files(directory))}
    for name, evaluation in evaluations.items():
        if "_impro" not in name and not variant.scripted:
            yield Excluded(name, "scripted")
        elif evaluation["label"] not in variant.emotions:
            yield Excluded(name, f"labelled {evaluation['label']}")
        elif name not in recordings:
            yield UserError(f"{directory}: missing: no sentences/wav/*/{name}.wav")
        else:
            speaker = evaluation["session"] + evaluation["sex"]
            emotion = variant.emotions[evaluation["label"]]
            text = words[name]["words"].strip() if name in words else ""
            votes, ratings = listeners_of(evaluation, variant)
            path = recordings[name]
            yield Utterance(name, path, speaker, emotion, text, votes=votes, ratings=ratings)
    for name in recordings.keys() - evaluations.keys():
        if re.fullmatch(UTTERANCE_ID, name):
            yield Excluded(name, "in no evaluation file")


CORPUS = Corpus(
    read,
    published_size=lambda settings: variant_of(settings).size,
    how_to_get="ask its owners at the University of Southern California for a licence",
)
