"""Runs a recipe once for each point of some tables of settings, and gathers the scores."""

import hashlib
import itertools
import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import msgspec

from sertk.core import signatures
from sertk.core.config import apply_changes, format_settings, load_settings, nest, read_yaml
from sertk.core.errors import UserError
from sertk.core.files import read_json, share_tree, write_json
from sertk.core.locks import locked
from sertk.core.outputs import claim_file
from sertk.core.tables import align, write_table
from sertk.launch.signals import exit_on_signals
from sertk.scoring.metrics_file import (
    METRICS_FILE,
    VALIDATION_FILE,
    Metrics,
    Scores,
    Validated,
    WordMetrics,
    format_interval,
)
from sertk.scoring.training_history import HISTORY_FILE, Epoch

log = logging.getLogger(__name__)
SWEEPS_FOLDER = "sweeps"
POLL_SECONDS = 0.05
ERROR_RATE = "error rate"
Values = Annotated[list[Any], msgspec.Meta(min_length=1)]
Point = dict[str, Any]  # a value for each of some dotted names of settings


class Sweep(msgspec.Struct, forbid_unknown_fields=True):
    system: str
    tables: dict[str, dict[str, Values]]  # each holds every combination of its values


class Outcome(msgspec.Struct):
    point: Point
    measure: str
    validation: float | None
    test: float
    interval_95: tuple[float, float] | None = None  # of the test score
    per_speaker: bool = False


SweepResults = dict[str, list[Outcome]]  # by the tables' titles


def run_sweep(path: Path, directory: Path, recipe: Sequence[str], at_once: int = 1) -> str:
    """The recipe's own settings run in `directory`, and each other point in a folder of it."""
    try:
        sweep = msgspec.convert(read_yaml(path), Sweep)
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: {error}") from None
    tables = {
        title: [dict(zip(axes, values)) for values in itertools.product(*axes.values())]
        for title, axes in sweep.tables.items()
    }
    for point in itertools.chain(*tables.values()):
        apply_changes(load_settings(), nest(point), path)  # a slip should not wait for hours
    command = [*recipe, "--systems", sweep.system, "--validate"]
    folder = directory / "exp" / SWEEPS_FOLDER
    claim_file(folder / f"{path.stem}.tsv", signatures.SWEEP_TABLE, [path])
    claim_file(folder / f"{path.stem}.json", signatures.SWEEP_RESULTS, [path])

    def work_dir_of(point: Point) -> Path:
        settings = apply_changes(base, nest(point), path)
        name = hashlib.sha256(format_settings(settings).encode()).hexdigest()[:10]
        return directory if settings == base else directory / "sweep" / name

    def command_for(work_dir: Path, point: Point) -> list[str]:
        log.info("%s, in %s", _described(point), work_dir)
        _link_outputs(directory, work_dir)
        write_json(work_dir / "point.json", nest(point))
        changes = []
        for name, value in point.items():  # as the last --set, which wins over the user's
            text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            changes += ["--set", f"{name}={text}"]
        return [*command, *changes, "--work-dir", str(work_dir)]

    with locked(directory / "sweep", wait=False):
        _run_recipes([[*command, "--work-dir", str(directory)]], 1)
        base = load_settings([directory / "exp/config.yaml"])
        points = {work_dir_of(point): point for point in itertools.chain(*tables.values())}
        points.pop(directory, None)
        _run_recipes((command_for(work_dir, point) for work_dir, point in points.items()), at_once)
    results: SweepResults = {}
    rows = []
    for title, table in tables.items():
        results[title] = [_outcome(work_dir_of(p) / "exp" / sweep.system, p) for p in table]
        rows += [(title, _described(o.point), o.validation, o.test) for o in results[title]]
    write_table(folder / f"{path.stem}.tsv", ("table", "point", "validation", "test"), rows)
    write_json(folder / f"{path.stem}.json", results)
    return "\n\n".join(f"{title}\n{align(sweep_rows(results[title]))}" for title in results)


def _run_recipes(commands: Iterable[list[str]], at_once: int) -> None:
    """After a failure no more start, and those that are running may finish."""
    running: dict[str, subprocess.Popen[bytes]] = {}  # by work directory
    failed: list[str] = []

    def wait_until(count: int) -> None:
        while len(running) > count:
            time.sleep(POLL_SECONDS)
            for work_dir, run in list(running.items()):
                if run.poll() is not None:
                    del running[work_dir]
                    if run.returncode:
                        failed.append(work_dir)

    exit_on_signals()
    try:
        for command in commands:
            running[command[-1]] = subprocess.Popen(command, stdout=sys.stderr)
            wait_until(at_once - 1)
            if failed:
                break
        wait_until(0)
    finally:
        for run in running.values():
            run.terminate()
    if failed:
        raise UserError(f"the recipe failed in {', '.join(failed)}; a rerun goes on from there")


def _link_outputs(base: Path, work_dir: Path) -> None:
    """Starts a point from the base's outputs, so that it redoes only what changes.

    Logs are edited in place, so they stay behind.
    """
    if not work_dir.exists():
        partial = work_dir.with_name(f".{work_dir.name}")
        shutil.rmtree(partial, ignore_errors=True)
        for name in "data", "exp":
            share_tree(base / name, partial / name, leaving_out=["log"])
        if (base / "downloads").exists():
            (partial / "downloads").symlink_to(os.path.relpath(base / "downloads", work_dir))
        partial.rename(work_dir)


def _outcome(system: Path, point: Point) -> Outcome:
    path = system / METRICS_FILE
    fields = read_json(path, dict)
    if "ua" not in fields and "ccc" in fields:
        both = read_json(system / VALIDATION_FILE, Validated).ccc, fields["ccc"]
        validated, tested = (fmean(ccc.values()) for ccc in both)
        return Outcome(point, "mean CCC", validated, tested, None, fields["per_speaker"])
    if "error_rate" in fields:
        words = read_json(path, WordMetrics)
        rates = words.validation_error_rate, words.error_rate
        return Outcome(point, ERROR_RATE, *rates, words.interval_95)
    if (system / VALIDATION_FILE).exists():
        validation = read_json(system / VALIDATION_FILE, Scores).ua
    else:  # a text system, which keeps its best epoch
        history = read_json(system / "model" / HISTORY_FILE, list[Epoch])
        validation = max(epoch.validation_score or 0 for epoch in history)
    metrics = read_json(path, Metrics)
    interval = (metrics.interval_95 or {}).get("ua")
    return Outcome(point, "UA", validation, metrics.ua, interval, metrics.per_speaker)


def _described(point: Point) -> str:
    return ", ".join(f"{name}={_shown(value)}" for name, value in point.items())


def _shown(value: object) -> str:
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)


def sweep_rows(outcomes: Sequence[Outcome]) -> list[list[str]]:
    """Under a header. The winner is marked by its validation score, never by its test score."""
    first = outcomes[0]
    validated = [outcome.validation for outcome in outcomes if outcome.validation is not None]
    best = (min if first.measure == ERROR_RATE else max)(validated, default=None)
    rows = [
        [*first.point, f"validation {first.measure}", f"test {first.measure}", "95% interval", ""]
    ]
    for outcome in outcomes:
        shown = "-" if outcome.validation is None else f"{outcome.validation:.2f}"
        marks = ["best"] if validated and outcome.validation == best else []
        mark = ", ".join([*marks, "normalised per speaker"] if outcome.per_speaker else marks)
        test = f"{outcome.test:.2f}", format_interval(outcome.interval_95)
        rows.append([*map(_shown, outcome.point.values()), shown, *test, mark])
    return rows
