"""Results as lines of text, each written as soon as it is known."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from sertk.inference.prediction import NO_SPEECH, Stretch
from sertk.inference.sentiment import Sentiment

PROBABILITY_WIDTH = len("0.000")
LINE_NUMBER_WIDTH = 6


def json_lines(results: Iterable[msgspec.Struct]) -> Iterator[str]:
    return (json.dumps(msgspec.structs.asdict(result), ensure_ascii=False) for result in results)


def emotion_table(
    results: Iterable[Stretch], files: Sequence[str], labels: Sequence[str]
) -> Iterator[str]:
    rows = ((result.file, result.emotion, result.probs) for result in results)
    return _table(rows, ("file", "emotion"), max(map(len, ["file", *files])), labels)


def sentiment_table(results: Iterable[Sentiment], labels: Sequence[str]) -> Iterator[str]:
    rows = ((str(result.line), result.sentiment or "", result.probs) for result in results)
    return _table(rows, ("line", "sentiment"), LINE_NUMBER_WIDTH, labels)


def _table(
    rows: Iterable[tuple[str, str, Mapping[str, float]]],
    headings: tuple[str, str],
    item_width: int,
    labels: Sequence[str],
) -> Iterator[str]:
    answer_width = max(map(len, [headings[1], NO_SPEECH, *labels]))

    def line(item: str, answer: str, cells: Iterable[str]) -> str:
        padded = (c.rjust(max(len(label), PROBABILITY_WIDTH)) for c, label in zip(cells, labels))
        return "  ".join([item.ljust(item_width), answer.ljust(answer_width), *padded]).rstrip()

    for index, (item, answer, probabilities) in enumerate(rows):
        if index == 0:
            yield line(*headings, labels)
        yield line(item, answer, (f"{value:.3f}" for value in probabilities.values()))
