"""Outputs that are whole or absent, and that know what they were made from.

An output replaces only an earlier output of the same step, and never an input. A directory keeps
that rule through `build`, and a single file through `claim_file`.
"""

import contextlib
import logging
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from sertk.core import disks
from sertk.core.devices import has_gpu
from sertk.core.errors import UserError
from sertk.core.files import write_json
from sertk.core.locks import locked
from sertk.core.ranks import current_rank
from sertk.core.records import (
    NO_STAGE,
    RECORD_NAME,
    Record,
    digest,
    hash_file,
    hash_value,
    is_altered,
    read_file_record,
    read_record,
    record_beside,
    require_current,
)
from sertk.core.running_step import Step, current_step
from sertk.core.signatures import HEAD_BYTES
from sertk.core.stages import stage_that_makes

log = logging.getLogger(__name__)
# With this variable set, a step that has work to do fails at once. A submit host sets it to "gpu"
# for a job that may get one.
CHECK_ONLY = "SERTK_CHECK_ONLY"
# Changing this outdates every output, so it moves only when steps write something else than before.
REVISION = "0.1.0"
# Other ways to make the same output, each with the step that it stands for.
SAME_STEP = {
    "merge-units": "decode-units",
    "merge-transcripts": "decode-asr",
    "transcribe-clips": "decode-asr",
    "import-feats": "merge-feats",
    "sweep": "report-results",
}
SHARE_OF_NAMES = 0.75  # of an output's files, those that its step writes under any settings


def build(
    output: Path,
    make: Callable[[Path], object],
    *,
    inputs: Iterable[Path],
    settings: object,
    resumable: bool = False,
    by_device: Mapping[str, Mapping[str, object]] | None = None,
) -> None:
    """Has `make` fill a directory that then becomes `output`, unless `output` is current.

    `inputs` are the earlier outputs that `make` reads; `settings` is all else that it depends on.
    If `resumable`, `make` finds what an unfinished call with the same origin had left. Such a
    `make` may be a training under torchrun, of which only the first rank's files are kept.
    `by_device` has, under `cpu` and `gpu`, the settings that `make` chooses by where it runs.
    """
    path, inputs, step = output.resolve(), list(inputs), current_step()
    step.inputs += inputs
    step.add_output(output)
    require_current(inputs)
    wanted = _new_record(path, inputs, settings, step)
    if by_device and by_device["cpu"] != by_device["gpu"]:
        wanted.device = "gpu" if has_gpu() else "cpu"
        wanted.device_settings = dict(by_device[wanted.device])
    if _is_current(output, wanted):
        return
    if os.environ.get(CHECK_ONLY):
        sys.exit(os.EX_TEMPFAIL)
    if resumable and current_rank().number:
        logging.getLogger("sertk").setLevel(logging.ERROR)
        with disks.scratch_directory() as scratch:
            make(scratch)
        return

    partial, retired = path.with_name(f".{path.name}.partial"), path.with_name(f".{path.name}.old")
    with locked(path):
        _undo_half_a_swap(path, partial, retired)
        if _is_current(output, wanted):
            return
        _refuse_to_replace_gpu_model(output, partial, wanted)
        try:
            _fill(partial, make, wanted, resumable)
            if old := read_record(path):
                _require_like_files(output, old, wanted)
                _keep_users_files(output, old, partial)
                shutil.rmtree(retired, ignore_errors=True)
                path.rename(retired)
            partial.replace(path)
        except Exception as error:
            if disks.is_full(path.parent, error):
                raise UserError(f"{output}: not written, as {disks.FULL}") from error
            raise
        finally:
            _undo_half_a_swap(path, partial, retired)
            if not resumable:
                shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(retired, ignore_errors=True)
    log.info("wrote %s", output)


def claim_directory(output: Path, step_name: str) -> Record | None:
    """Refuses what the step may not replace, and returns the record of an earlier output."""
    if output.exists() and not output.is_dir():
        raise UserError(f"{output}: is a file; name a directory for the output")
    old = read_record(output)
    if old is None and output.exists() and any(output.iterdir()):
        raise UserError(f"{output}: holds files that sertk did not write; name another directory")
    if old and old.step and step_name and not _is_same_step(old.step, step_name):
        raise UserError(f"{output}: is the output of {old.step}; name another, or delete it first")
    return old


def claim_file(output: Path, signature: re.Pattern[bytes] | None, inputs: Iterable[Path]) -> None:
    """Refuses a file that the step may not replace. Call it before the work.

    An earlier output is known by its `signature`. With none, `record_file` must have seen it.
    """
    step = current_step()
    step.inputs += [*inputs, *step.config_files]
    if output.is_dir():
        raise UserError(f"{output}: is a directory; name a file for the output")
    if output.exists() and not output.is_file():
        return  # a device or a pipe holds nothing to lose
    path = output.resolve()
    if path in step.outputs:
        raise UserError(f"{output}: is named for two outputs; give each its own name")
    step.add_output(output)
    if not output.exists() or not output.stat().st_size:
        return
    _require_outside_outputs(output)
    if signature:
        with output.open("rb") as file:
            is_earlier = bool(signature.match(file.read(HEAD_BYTES)))
    else:
        record = read_file_record(path)
        is_earlier = record is not None and record.step == step.name
    if not is_earlier:
        raise UserError(
            f"{output}: exists, and is no earlier output of this command;"
            " name another file, or delete it first"
        )


def _require_outside_outputs(file: Path) -> None:
    path = file.resolve()
    for directory in path.parents:
        try:
            record = read_record(directory)
        except UserError:  # another program's fingerprint.json
            continue
        if record and path.relative_to(directory).as_posix() in record.files:
            whole = os.path.relpath(directory)
            raise UserError(f"{file}: is a part of the output {whole}; name another file")


def record_file(output: Path, inputs: Iterable[Path]) -> None:
    """Gives a finished file a hidden record, so that `require_current` can follow it back."""
    if output.is_file():
        path = output.resolve()
        lasting = [source for source in inputs if source.is_file() or source.is_dir()]
        record = _new_record(path, lasting, None, current_step())
        record.files[path.name] = hash_file(path)
        write_json(record_beside(path), record)


def _new_record(path: Path, inputs: Iterable[Path], settings: object, step: Step) -> Record:
    def relative(source: Path) -> str:
        return os.path.relpath(source.resolve(), path)

    # A pipe cannot be read again, and the other files alone would give other settings.
    files = step.config_files if all(map(Path.is_file, step.config_files)) else ()
    stage = stage_that_makes(path)
    return Record(
        step=step.name,
        made_by=f"stage {stage}" if stage else NO_STAGE,
        config_files=[relative(file) for file in files],
        changes=list(step.changes),
        used_settings=_used_settings(step, settings),
        settings=hash_value([REVISION, settings]),
        inputs={relative(source): digest(source) for source in inputs},
    )


def _used_settings(step: Step, settings: object) -> dict[str, object]:
    """By dotted name: each section that is in `settings`, and what the step names besides."""
    if step.settings is None:
        return {}
    from sertk.core.config import flatten

    names, given = set(step.used), list(_structs(settings))
    for name, section in msgspec.structs.asdict(step.settings).items():
        if any(section is struct for struct in given):
            names.add(name)
    values = flatten(step.settings)
    return {key: values[key] for key in values if key in names or key.partition(".")[0] in names}


def _structs(value: object) -> Iterator[msgspec.Struct]:
    if isinstance(value, msgspec.Struct):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _structs(item)


def _is_same_step(first: str, second: str) -> bool:
    return SAME_STEP.get(first, first) == SAME_STEP.get(second, second)


def _is_current(output: Path, wanted: Record) -> bool:
    old = claim_directory(output, wanted.step)
    if not old or (old.settings, old.inputs) != (wanted.settings, wanted.inputs):
        return False
    may_get_gpu = wanted.device and "gpu" in (wanted.device, os.environ.get(CHECK_ONLY))
    if (may_get_gpu and old.device != "gpu") or is_altered(output, old):
        return False
    if old.device == wanted.device and old.device_settings != wanted.device_settings:
        return False
    # The same settings may now come from other files, which later steps must then consult.
    kept = {"files": old.files, "device": old.device, "device_settings": old.device_settings}
    renewed = msgspec.structs.replace(wanted, **kept)
    if wanted.step and renewed != old:
        with contextlib.suppress(OSError):  # what is up to date may be read-only
            write_json(output / RECORD_NAME, renewed)
    log.info("%s is up to date", output)
    return True


def _refuse_to_replace_gpu_model(output: Path, partial: Path, wanted: Record) -> None:
    if wanted.device != "cpu":
        return
    old = read_record(output)
    is_begun = any(partial.glob(".origin-*gpu"))
    if is_begun or (old and old.device == "gpu"):
        raise UserError(
            f"{output}: was trained on a GPU, and with none here a lighter model would replace it;"
            f" run this with a GPU, or delete {partial if is_begun else output} first"
        )


def _undo_half_a_swap(path: Path, partial: Path, retired: Path) -> None:
    """After an end between the two renames, the user's own files are only in the retired copy."""
    if (partial / RECORD_NAME).exists() and retired.exists() and not path.exists():
        retired.rename(path)


def _fill(partial: Path, make: Callable[[Path], object], record: Record, resumable: bool) -> None:
    origin = partial / f".origin-{hash_value([record.settings, record.inputs])}{record.device}"
    if not (resumable and origin.exists()):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        origin.touch()
    make(partial)
    leftovers = {path for path in partial.glob(".*") if path.is_file()}
    for path in sorted(partial.rglob("*")):
        if path.is_file() and path not in leftovers:
            record.files[path.relative_to(partial).as_posix()] = hash_file(path)
    for leftover in leftovers:  # only now, as a checkpoint among them may hold days of work
        leftover.unlink()
    write_json(partial / RECORD_NAME, record)


def _require_like_files(output: Path, old: Record, new: Record) -> None:
    """Where a record names no step, its stage, its inputs or its files must be the new one's."""
    same_stage = old.made_by == new.made_by and "SERTK_RECIPE_PID" in os.environ
    if (old.step and new.step) or same_stage or (old.inputs and set(old.inputs) == set(new.inputs)):
        return
    before = {Path(name).parts[0] for name in old.files}
    after = {Path(name).parts[0] for name in new.files}
    if len(before & after) < SHARE_OF_NAMES * len(before):
        raise UserError(f"{output}: is another step's output; name another, or delete it first")


def _keep_users_files(output: Path, record: Record, successor: Path) -> None:
    for path in output.rglob("*"):
        name = path.relative_to(output).as_posix()
        if name in record.files or name == RECORD_NAME or not (path.is_file() or path.is_symlink()):
            continue
        if (successor / name).is_file():
            raise UserError(f"{path}: sertk did not write it, and needs its name; move it away")
        if not (successor / name).exists():
            (successor / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, successor / name, follow_symlinks=False)
