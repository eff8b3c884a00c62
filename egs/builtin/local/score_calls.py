"""Scores `trouble` on calls with acted anger spliced in, and the polarity on emotional speech."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from sertk import Predictor, Stretch, summarise
from sertk.audio.decode import read_audio
from sertk.audio.degrade import RATE, telephone
from sertk.core.arrays import Floats
from sertk.core.settings import CorpusSettings
from sertk.core.tables import read_table
from sertk.data.corpus import Utterance
from sertk.data.corpus_table import SPEECH_CORPORA, load_corpus
from sertk.data.find_files import audio_files
from sertk.predict.polarity import fuse
from sertk.scoring.metrics import confusion_matrix, recalls

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
RECOGNISER, CALLER, SENTENCES = "openai/whisper-base", 1, 3


def angry_speakers(corpus: str, directory: Path) -> list[list[Path]]:
    clips = defaultdict(list)
    for found in load_corpus(corpus, SPEECH_CORPORA).read(directory, CorpusSettings()):
        if isinstance(found, Utterance) and found.label == "angry":
            clips[found.speaker].append(found.path)
    return [sorted(clips[speaker]) for speaker in sorted(clips)]


def spliced(
    call: Floats, stretches: Sequence[Stretch], clips: list[Path], random: np.random.Generator
) -> Floats:
    """Each sentence follows a random turn, on the caller's channel, and peaks as high as it."""
    ends = random.choice([round(stretch.end * RATE) for stretch in stretches], SENTENCES, False)
    first, *rest = np.split(call, np.sort(ends))
    parts = [first]
    for number, part in zip(random.permutation(len(clips)), rest):
        clip = read_audio(clips[number], RATE).clip()
        clip = telephone(np.pad(clip, RATE // 2) * np.abs(call[:, CALLER]).max() / abs(clip).max())
        parts += [np.outer(clip, np.arange(2) == CALLER), part]
    return np.concatenate(parts)


def troubles(stretches: Sequence[Stretch]) -> list[float]:
    """By the sound alone, and with the words."""
    unread = [replace(stretch, sentiment_probs=None) for stretch in stretches]
    return [max(row.trouble or 0 for row in summarise(given)) for given in (unread, stretches)]


def score_ranking(calls: Path, acted: Sequence[tuple[str, Path]]) -> Iterator[str]:
    """Over all pairs of one call with anger and another without."""
    predictor = Predictor(asr=RECOGNISER, sentiment="builtin")
    recordings = [read_audio(file, RATE).samples for file in audio_files(calls)]
    timelines = [predictor.timeline(call, RATE) for call in recordings]
    calm = np.array([troubles(timeline) for timeline in timelines])
    for corpus, directory in acted:
        random, speakers = np.random.default_rng(0), angry_speakers(corpus, directory)
        angry = []
        for call, timeline, speaker in zip(
            recordings, timelines, random.permutation(len(speakers))
        ):
            samples = spliced(call, timeline, speakers[speaker], random)
            angry.append(troubles(predictor.timeline(samples, RATE)))
        is_right = np.array(angry)[:, None] > calm
        shares = 100 * is_right[~np.eye(len(angry), len(calm), dtype=bool)].mean(axis=0)
        yield f"{corpus}: pairs in order by the sound {shares[0]:.1f}, with words {shares[1]:.1f}"


def score_polarity(directory: Path) -> Iterator[str]:
    """Happy against angry and sad, by the likelier of positive and negative."""
    predictor = Predictor(asr=RECOGNISER, sentiment="builtin", priors="equal")
    pairs = defaultdict(list)
    for row in read_table(directory / "metadata.csv", "file_name"):
        stretch = predictor.whole(directory / row["file_name"])
        sound, words = stretch.probs, stretch.sentiment_probs or {}
        for name, given in {
            "sound": (sound, {}),
            "words": ({}, words),
            "both": (sound, words),
        }.items():
            fused = fuse(*given)
            is_positive = bool(fused) and fused["positive"] > fused["negative"]
            pairs[name].append((int(row["label"] == "happy"), int(is_positive)))
    for name, found in pairs.items():
        ua = recalls(confusion_matrix(found, [0, 1])).mean()
        yield f"{directory.name}: UA of {name} {ua:.1f}"


@click.command(help=__doc__)
@click.option("--calls", type=FOLDER, help="Routine stereo calls, with the caller on channel 1.")
@click.option("--acted", type=(str, FOLDER), multiple=True, help="A corpus's name and its folder.")
@click.option("--emotions", type=FOLDER, help="A metadata.csv of angry, happy and sad clips.")
def main(calls: Path | None, acted: tuple[tuple[str, Path], ...], emotions: Path | None) -> None:
    if not ((calls and acted) or emotions):
        raise click.UsageError("give --calls with --acted, or --emotions")
    for line in score_ranking(calls, acted) if calls else []:
        click.echo(line)
    for line in score_polarity(emotions) if emotions else []:
        click.echo(line)


if __name__ == "__main__":
    main()
