"""Copies a recipe out of the package, with all that it needs to run from its new folder."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError, suggest

PACKAGE = Path(__file__).parent.parent
RECIPES = PACKAGE / "egs"  # in a checkout, a link to the folder at its top
# The same as in setup.cfg. They leave out the work directories that a checkout may hold.
PATTERNS = ("*.sh", "*.md", "conf/*", "local/*.py", "local/*.sh", "stages/*.sh")
# A copy holds common/ and bin/, which lie above a recipe in a checkout.
MOVES = {b"/../common": b"/common", b"../../bin": b"../bin"}


def copy_recipe(name: str, directory: Path) -> None:
    names = sorted(script.parent.name for script in RECIPES.glob("*/run.sh"))
    if name not in names:
        raise UserError(f"unknown recipe '{name}'; {suggest(name, names)}")
    if directory.exists() and any(directory.iterdir()):
        raise UserError(f"{directory}: is not empty; name a new folder")
    files = dict(_files(RECIPES / name))
    files |= {Path("common", path): text for path, text in _files(RECIPES / "common")}
    files[Path("bin/sertk")] = os.fsencode(_wrapper())
    for path, text in files.items():
        target = directory / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text)
        if text.startswith(b"#!"):
            mode = target.stat().st_mode
            target.chmod(mode | (mode & 0o444) >> 2)  # whoever may read it may run it


def _files(source: Path) -> Iterator[tuple[Path, bytes]]:
    for pattern in PATTERNS:
        for path in filter(Path.is_file, source.glob(pattern)):
            text = path.read_bytes()
            if path.suffix == ".md":
                text = text.replace(b"../../bin/", b"bin/")
            for old, new in MOVES.items():
                text = text.replace(old, new)
            yield path.relative_to(source), text


def _wrapper() -> str:
    """Jobs then find this sertk on any node, with no environment activated."""
    command = f'exec {shlex.quote(sys.executable)} -P -m sertk "$@"'
    if PACKAGE.parent != Path(sysconfig.get_path("purelib")):  # it is not installed
        checkout = shlex.quote(str(PACKAGE.parent))
        command = f"PYTHONPATH={checkout}${{PYTHONPATH:+:$PYTHONPATH}} {command}"
    return f"#!/bin/sh\n# Runs the sertk that wrote this recipe.\n{command}\n"
