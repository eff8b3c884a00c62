"""Draws figures as SVG. Their text stays text, so any script shows in the reader's fonts."""

import contextlib
import itertools
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sertk.scoring.metrics_file import Metrics

STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sertk",
    "text.parse_math": False,
    "font.size": 9,
}
MOST_LABELS_WITH_COUNTS = 20
WIDTH = 4.2  # inches, which a phone can show with its labels readable
MARKERS = "os^vDPX*<>"  # so that no colour has to be told from another


class Chart(NamedTuple):
    x_label: str
    y_label: str
    lines: Mapping[str, Sequence[tuple[float | str, float]]]


@contextlib.contextmanager
def canvas(
    path: Path, title: str, size: tuple[float, float], rows: int = 1
) -> Iterator[list[Axes]]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # only its width is needed
        figure = Figure(figsize=size, layout="constrained")
        figure.suptitle(title, wrap=True)
        yield list(figure.subplots(rows, squeeze=False).flat)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_lines(path: Path, title: str, chart: Chart) -> None:
    legend_rows = math.ceil(len(chart.lines) / 2)
    with canvas(path, title, (WIDTH, 3 + 0.2 * legend_rows)) as (axes,):
        for points, marker in zip(chart.lines.values(), itertools.cycle(MARKERS)):
            axes.plot(*zip(*points), marker=marker, markersize=4)
        axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
        if not axes.xaxis.have_units():
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        axes.grid(alpha=0.3)
        axes.figure.legend(axes.lines, chart.lines, loc="outside lower center", ncols=2)


def draw_intervals(path: Path, title: str, systems: Mapping[str, Metrics]) -> None:
    with canvas(path, title, (WIDTH, 1 + 0.3 * len(systems))) as (axes,):
        for name, metrics in systems.items():
            if metrics.interval_95:
                axes.plot(metrics.interval_95["ua"], [name, name], color="C0")
            axes.plot([metrics.ua], [name], "o", color="C0")
        axes.axvline(metrics.majority.ua, color="grey", linestyle="--")
        axes.set(xlabel="UA (%)", xlim=(0, 101), ylim=(len(systems) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)


def draw_ratings(path: Path, title: str, points: Sequence[tuple[float, float]]) -> None:
    references, estimates = np.transpose(points)
    ends = [np.min(points), np.max(points)]
    with canvas(path, title, (3.2, 3.3)) as (axes,):
        axes.scatter(references, estimates, s=8, alpha=0.4, linewidths=0)
        axes.plot(ends, ends, color="grey", linestyle="--")
        axes.set(xlabel="the listeners' mean", ylabel="predicted", aspect="equal")


def draw_confusion(path: Path, title: str, metrics: Metrics) -> None:
    counts = np.array(metrics.confusion)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    side = min(1.4 + 0.28 * len(counts) + 0.065 * max(map(len, metrics.labels)), 12)
    with canvas(path, title, (side, side)) as (axes,):
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(counts)), metrics.labels, rotation=45, ha="right")
        axes.set_yticks(range(len(counts)), metrics.labels)
        axes.set(xlabel="predicted", ylabel="reference")
        if len(counts) <= MOST_LABELS_WITH_COUNTS:
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if shares[row, column] > 0.5 else "black"
                axes.text(column, row, str(count), color=colour, ha="center", va="center")
