"""What the paper's two systems make of the first fold's test speakers: its Figures 2 to 4."""

import itertools
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sertk.asm.alignments import Alignment, read_alignments
from sertk.asm.lineage import VECTORS_FILE, read_lineage
from sertk.core.arrays import Floats
from sertk.core.settings import MfccSettings
from sertk.data.folds import FoldRow, read_fold
from sertk.features.archives import read_vectors
from sertk.features.feature_reader import read_features
from sertk.features.front_ends import SAMPLE_RATE
from sertk.features.spectrogram import FRAMES_PER_SECOND, HIGHEST_HERTZ, spectrogram
from sertk.features.trimming import spoken_span
from sertk.report.audio_examples import LONGEST_SECONDS, AudioExamples
from sertk.report.figures import MARKERS, WIDTH, canvas
from sertk.report.find_results import Results
from sertk.report.page import Picture, Section

MOST_POINTS, MOST_EXAMPLES = 600, 8
FEWEST_POINTS = 5
DYNAMIC_RANGE = 8  # in natural logs of magnitude, about 70 dB


class ModelFigures:
    def __init__(self, found: Results, folder: Path, mark: str) -> None:
        self._folder, self._mark, self._data = folder, mark, found.data
        tested = read_fold(found.data / "folds/1.tsv").part("test")
        self._tested = [row for row in tested if row.label]
        self._asm = found.exp / "asm/1" if "asm" in found.emotion else None
        self._fcn = None
        if "fcn" in found.emotion:
            from sertk.emotion.fcn_model import load

            self._fcn = load(found.exp / "fcn/1/model")

    def examples(self, audio: AudioExamples) -> Section:
        firsts = {row.label: row for row in reversed(self._tested)}
        examples = [firsts[label] for label in sorted(firsts)][:MOST_EXAMPLES]
        alignments = read_alignments(self._asm / "decode") if self._asm else {}
        pictures = []
        for number, row in enumerate(examples, 1):
            if picture := self._example(number, row, alignments.get(row.id), audio):
                pictures.append(picture)
        return Section("Inside a clip", pictures)

    def vectors(self) -> Section:
        title = "Vectors in two dimensions"
        rows = random.Random(0).sample(self._tested, min(MOST_POINTS, len(self._tested)))
        if len(rows) < FEWEST_POINTS:
            return Section(title, [])
        systems: dict[str, Mapping[str, Floats]] = {}
        if self._fcn:
            spectrograms = read_features(self._data / "spectrogram", {row.id for row in rows})
            longest = LONGEST_SECONDS * FRAMES_PER_SECOND
            systems["fcn"] = {
                name: self._fcn.attend(frames[:longest])[0] for name, frames in spectrograms
            }
        if self._asm:
            systems["asm"] = dict(read_vectors(self._asm / "lsa" / VECTORS_FILE))
        file, size = "vectors.svg", (WIDTH, 0.9 + 3 * len(systems))
        with canvas(self._folder / file, f"t-SNE{self._mark}", size, len(systems)) as panels:
            for axes, (name, vectors) in zip(panels, systems.items()):
                labels = _scatter(axes, np.stack([vectors[r.id] for r in rows]), rows)
                axes.set(title=name, xticks=[], yticks=[])
            axes.figure.legend(axes.collections, labels, loc="outside lower center", ncols=2)
        caption = "The first fold's test clips, whose speakers training never heard."
        return Section(title, [Picture(file, caption)])

    def _example(
        self, number: int, row: FoldRow, units: Alignment | None, audio: AudioExamples
    ) -> Picture | None:
        if (samples := audio.samples(row.id)) is None:
            return None
        file, count = f"clip{number}.svg", bool(self._asm) + bool(self._fcn)
        title, seconds = f"{row.label}{self._mark}", len(samples) / SAMPLE_RATE
        image = spectrogram(samples).T
        layout: dict[str, Any] = {"origin": "lower", "aspect": "auto"}
        with canvas(self._folder / file, title, (11, 0.6 + 1.9 * count), count) as panels:
            for axes in panels:
                extent = 0, seconds, 0, HIGHEST_HERTZ / 1000
                floor = float(image.max()) - DYNAMIC_RANGE
                axes.imshow(image, cmap="Greys", vmin=floor, extent=extent, **layout)
            if self._asm and units:
                shift = (read_lineage(self._asm / "units").mfcc or MfccSettings()).frame_seconds
                _mark_units(panels[0], units, shift, seconds)
            if self._fcn:
                span = spoken_span(samples)
                _, attention = self._fcn.attend(spectrogram(samples[span]))
                ends = span.start / SAMPLE_RATE, min(span.stop / SAMPLE_RATE, seconds)
                over: dict[str, Any] = {
                    "cmap": "Oranges",
                    "alpha": 0.55,
                    "interpolation": "bicubic",
                    **layout,
                }
                panels[-1].imshow(attention.T, extent=(*ends, *extent[2:]), vmin=0, **over)
                panels[-1].set_title("the FCN's attention", loc="left", size=9)
            for axes in panels:
                axes.set(ylabel="kHz", xlim=(0, seconds))
            panels[-1].set_xlabel("seconds")
        return Picture(file, f"{row.label}: {row.id}", audio.file(row.id))


def _scatter(axes: Axes, vectors: Floats, rows: Sequence[FoldRow]) -> list[str]:
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(vectors) - 1) / 3)
    points = TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(vectors)
    labels = sorted({row.label for row in rows})
    for label, marker in zip(labels, itertools.cycle(MARKERS)):
        x, y = points[[row.label == label for row in rows]].T
        axes.scatter(x, y, s=14, marker=marker)
    return labels


def _mark_units(axes: Axes, alignment: Alignment, shift: float, seconds: float) -> None:
    middles, names = [], []
    for unit, start, length in zip(alignment.units, alignment.starts, alignment.durations):
        if start * shift < seconds:
            axes.axvline(start * shift, color="C0", linewidth=0.7)
            middles.append(min((start + length / 2) * shift, seconds))
            names.append(f"S{unit}")
    top = axes.secondary_xaxis("top")
    top.set_xticks(middles, names, size=8, rotation=90)
    top.tick_params(length=0)
    axes.set_title("the ASM's units", loc="left", size=9)
