"""Line charts as image files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sertk.core.files import whole_file


class Chart(NamedTuple):
    across: str
    up: str
    lines: Mapping[str, Sequence[tuple[float, float]]]


def draw(path: Path, title: str, charts: Sequence[Chart]) -> None:
    figure = Figure(figsize=(1 + 4.5 * len(charts), 3.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts):
        for name, points in chart.lines.items():
            axes.plot(*zip(*points), marker="o", markersize=3, label=name)
        axes.set(xlabel=chart.across, ylabel=chart.up)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    figure.axes[0].legend(fontsize="small")
    with whole_file(path) as partial:
        figure.savefig(partial, format="png", dpi=130)
