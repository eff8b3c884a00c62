"""Runs a recipe once for each point of some tables of settings, and gathers the scores."""

import hashlib
import itertools
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from sertk.core.config import apply_changes, format_settings, load_settings, nest, read_yaml
from sertk.core.errors import UserError
from sertk.core.files import read_json, write_json, write_text
from sertk.core.tables import align, write_table
from sertk.evaluation.results import Metrics, WordMetrics

log = logging.getLogger(__name__)
Point = dict[str, Any]  # a value for each of some dotted names of settings


class Sweep(msgspec.Struct, forbid_unknown_fields=True):
    system: str
    tables: dict[str, dict[str, list[Any]]]  # each holds every combination of its values


class Outcome(msgspec.Struct):
    name: str
    test: float
    validation: float | None
    lower_is_better: bool


def run_sweep(path: Path, directory: Path, recipe: Sequence[str]) -> str:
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
    command = [*recipe, "--systems", sweep.system]
    _run([*command, "--work-dir", str(directory)])
    base = load_settings([directory / "exp/config.yaml"])

    def outcome(point: Point) -> Outcome:
        settings, place = apply_changes(base, nest(point), path), directory
        if settings != base:
            text = format_settings(settings)
            place = directory / "sweep" / hashlib.sha256(text.encode()).hexdigest()[:10]
            log.info("%s, in %s", _described(point), place)
            _link_outputs(directory, place)
            write_json(place / "point.json", nest(point))
            _run([*command, "--config", str(place / "point.json"), "--work-dir", str(place)])
        return _outcome(place / "exp" / sweep.system / "metrics.json")

    results = {title: [(p, outcome(p)) for p in points] for title, points in tables.items()}
    rows = [(t, _described(p), o.validation, o.test) for t, own in results.items() for p, o in own]
    write_table(directory / f"exp/{path.stem}.tsv", ("table", "point", "validation", "test"), rows)
    text = "\n\n".join(f"{title}\n{_table(own)}" for title, own in results.items())
    write_text(directory / f"exp/{path.stem}.txt", text + "\n")
    return text


def _run(command: list[str]) -> None:
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        raise UserError(f"the recipe failed in {command[-1]}; a rerun goes on from there")


def _link_outputs(base: Path, place: Path) -> None:
    """Starts a point from hard links to the base's outputs, so that it redoes only what changes.

    This is safe as outputs are replaced and never edited. Logs are edited, so they stay behind.
    """
    if not place.exists():
        partial = place.with_name(f".{place.name}")
        shutil.rmtree(partial, ignore_errors=True)
        for folder in (path for name in ("data", "exp") if (path := base / name).exists()):
            ignore = shutil.ignore_patterns("log", ".*")
            shutil.copytree(folder, partial / folder.name, ignore=ignore, copy_function=os.link)
        if (base / "downloads").exists():
            (partial / "downloads").symlink_to(os.path.relpath(base / "downloads", place))
        partial.rename(place)


def _outcome(path: Path) -> Outcome:
    if "error_rate" in read_json(path, dict):
        words = read_json(path, WordMetrics)
        return Outcome("error rate", words.error_rate, words.validation_error_rate, True)
    return Outcome("UA", read_json(path, Metrics).ua, None, False)


def _described(point: Point) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.items())


def _table(results: list[tuple[Point, Outcome]]) -> str:
    """The winner is marked by its validation score, never by its test score."""
    first_point, first = results[0]
    validated = [outcome.validation for _, outcome in results if outcome.validation is not None]
    best = (min if first.lower_is_better else max)(validated, default=None)
    rows: list[list[object]] = [
        [*first_point, f"validation {first.name}", f"test {first.name}", ""]
    ]
    for point, outcome in results:
        shown = "-" if outcome.validation is None else f"{outcome.validation:.2f}"
        mark = "best" if validated and outcome.validation == best else ""
        rows.append([*point.values(), shown, f"{outcome.test:.2f}", mark])
    return align(rows)
