"""Results as lines of text, each written as soon as it is known."""

import json
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from sertk.inference.prediction import Stretch

PROBABILITY_WIDTH = len("0.000")


def json_lines(results: Iterable[Stretch]) -> Iterator[str]:
    return (json.dumps(msgspec.structs.asdict(result), ensure_ascii=False) for result in results)


def table_lines(
    results: Iterable[Stretch], files: Sequence[str], labels: Sequence[str]
) -> Iterator[str]:
    file_width = max(map(len, ["file", *files]))
    emotion_width = max(map(len, ["no_speech", *labels]))

    def line(file: str, emotion: str, cells: Iterable[str]) -> str:
        padded = (c.rjust(max(len(label), PROBABILITY_WIDTH)) for c, label in zip(cells, labels))
        return "  ".join([file.ljust(file_width), emotion.ljust(emotion_width), *padded]).rstrip()

    for index, result in enumerate(results):
        if index == 0:
            yield line("file", "emotion", labels)
        yield line(result.file, result.emotion, (f"{p:.3f}" for p in result.probs.values()))
