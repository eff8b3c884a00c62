"""The CASIA Chinese emotion corpus, whose copies differ in nesting and in spelling."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.files import read_text
from sertk.core.settings import CorpusSettings
from sertk.data.corpus import Corpus, Excluded, Finding, Utterance
from sertk.data.find_files import audio_files, visible_files

SPELLINGS = {
    "angry": ("anger", "生气", "愤怒"),
    "fearful": ("fear", "afraid", "害怕", "恐惧"),
    "happy": ("happiness", "joy", "高兴", "开心"),
    "neutral": ("normal", "中性", "中立"),
    "sad": ("sadness", "悲伤", "伤心"),
    "surprised": ("surprise", "惊讶"),
}
EMOTIONS = {word: emotion for emotion, words in SPELLINGS.items() for word in (emotion, *words)}
SENTENCE_LISTS = "text", "text.txt", "transcript.txt", "transcripts.txt", "文本.txt"
NUMBERED = re.compile(r"^[^\S\n]*(\d+)(?:\.wav)?[ \t.,:、，：　]*(.*)", re.MULTILINE)


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    kept, transcripts = set(), _Transcripts(directory, settings.encoding)
    for path in audio_files(directory):
        described = _describe(path)
        if described is None:
            yield Excluded(str(path), "not in SPEAKER/EMOTION/")
        elif described.id in kept:
            yield Excluded(str(path), "another copy of a take")
        else:
            kept.add(described.id)
            yield replace(described, text=transcripts.of(path))
    if not kept:
        raise UserError(f"{directory}: holds no recordings such as SPEAKER/angry/201.wav")


class _Transcripts:
    """A clip's words lie beside it, as 201.txt, or in the nearest list of numbered sentences."""

    def __init__(self, directory: Path, encoding: str) -> None:
        self._encoding = encoding
        self._beside: dict[Path, Path] = {}
        self._lists: dict[Path, dict[int, str]] = {}
        for path in visible_files(directory):
            if path.name.lower() in SENTENCE_LISTS:
                lines = NUMBERED.findall(read_text(path, encoding))
                self._lists[path.parent] = {int(number): text.strip() for number, text in lines}
            elif path.suffix.lower() in (".txt", ".lab"):
                self._beside[path.with_suffix("")] = path

    def of(self, clip: Path) -> str:
        if file := self._beside.get(clip.with_suffix("")):
            return " ".join(read_text(file, self._encoding).split())
        number = int(clip.stem.partition("-")[0])
        lists = (self._lists.get(folder, {}) for folder in clip.parents)
        return next((sentences[number] for sentences in lists if number in sentences), "")


def _describe(path: Path) -> Utterance | None:
    """Takes SPEAKER/EMOTION/201.wav, EMOTION/SPEAKER/201.wav and 201-EMOTION-SPEAKER.wav."""
    number, *rest = path.stem.lower().split("-")
    names = rest if len(rest) == 2 else [folder.lower() for folder in path.parts[-3:-1]]
    for emotion, speaker in names, names[::-1]:
        if emotion in EMOTIONS and number.isdecimal():
            label = EMOTIONS[emotion]
            return Utterance(f"{speaker}-{label}-{number}", path, speaker, label)
    return None


CORPUS = Corpus(read, how_to_get="ask the Chinese Academy of Sciences for a licence")
