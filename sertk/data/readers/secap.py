"""SECap's test set: emotional Mandarin sentences, with people's captions (Xu et al. 2024).

It has no classes. A clip gets the one emotion that its caption names, by a rule of keywords.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.files import read_json
from sertk.core.settings import CorpusSettings
from sertk.core.tables import read_keyed_lines
from sertk.data.corpus import Corpus, Excluded, Finding, Utterance
from sertk.data.find_files import audio_files, find_file

CAPTIONS = "fid2captions.json"
KEYWORDS = {
    "angry": "愤怒|生气|气愤|恼怒|怒火|怒气",
    "happy": "(?<!不)(开心|高兴)|喜悦|快乐|愉悦|欢快",
    "sad": "伤心|难过|悲伤|悲痛|哀伤|悲哀",
}


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    table = find_file(directory, CAPTIONS)
    if table is None:
        raise UserError(f"{directory}: holds no dataset/{CAPTIONS}")
    texts = read_keyed_lines(table.with_name("text.txt"), settings.encoding)
    recordings = {path.stem: path for path in reversed(audio_files(table.parent))}
    for key, caption in read_json(table, dict[str, str]).items():
        named = [emotion for emotion, words in KEYWORDS.items() if re.search(words, caption)]
        if len(named) != 1:
            yield Excluded(key, "its caption names none of the emotions, or several")
        elif key not in recordings:
            yield UserError(f"{table.parent}: missing: no wav/{key}.wav")
        else:  # its speakers are not published, so each clip stands for one
            yield Utterance(key, recordings[key], key, named[0], texts.get(key, ""), language="zh")


CORPUS = Corpus(
    read,
    how_to_get="clone https://github.com/thuhcsi/SECap",
    caveats=("the labels are derived from the captions, and the speakers are unknown",),
)
