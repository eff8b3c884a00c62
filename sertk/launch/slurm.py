"""Runs an array of jobs through sbatch, and waits until Slurm has ended each one."""

import hashlib
import itertools
import logging
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from sertk.core.errors import UserError, listing
from sertk.launch.endings import exit_on_signals, pause
from sertk.launch.job_script import job_script, logged_status
from sertk.launch.jobs import JobArray
from sertk.launch.logs import raise_failures, report_progress
from sertk.launch.queue_config import read_site_config
from sertk.launch.reruns import stale_jobs

log = logging.getLogger(__name__)
LARGEST_ARRAY = 1000  # under Slurm's default MaxArraySize
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.3, 15
SECONDS_BETWEEN_REPORTS = 60
SECONDS_FOR_A_LATE_LOG = 30  # a network file system may show it late
SECONDS_WITH_NO_CONTROLLER = 900
# A user's SQUEUE_PARTITION would hide our jobs, and an enclosing job's grant would pass for theirs.
WITHHELD_VARIABLES = "SQUEUE_", "SCANCEL_", "SLURM_CPUS_PER_TASK", "SLURM_MEM_PER_"
CAUSES = {
    "FAILED": "",
    "TIMEOUT": "timed out; give it more with --time",
    "DEADLINE": "timed out, at its deadline",
    "CANCELLED": "cancelled",
    "PREEMPTED": "pre-empted by another job; run this again",
    "OUT_OF_MEMORY": "out of memory; give it more with --mem",
    "NODE_FAIL": "its node failed; run this again",
    "BOOT_FAIL": "its node did not boot; run this again",
}


def run_on_slurm(array: JobArray) -> None:
    sbatch = _sbatch_command(array)
    # Only a launcher with the same logs has this name, so what bears it was left by a killed one.
    place = hashlib.sha256(os.fsencode(os.path.abspath(array.log))).hexdigest()[:12]
    name = re.sub(r"[^\w-]", "_", Path(array.log).name.partition(".")[0]) + f".{place}"
    by_name = ["scancel", f"--user={os.getuid()}", f"--name={name}"]
    if not any(word.startswith(("-J", "--job-name")) for word in sbatch):
        sbatch.append(f"--job-name={name}")
    exit_on_signals()
    _call(by_name)
    stale = stale_jobs(array)
    if len(stale) < len(array.numbers):
        current = len(array.numbers) - len(stale)
        log.info("%s: %d of %d up to date", array.job("*").log, current, len(array.numbers))
    failed: dict[int, str] = {}
    unsubmitted = len(stale)
    for block, own in itertools.groupby(stale, lambda number: (number - 1) // LARGEST_ARRAY):
        offset, numbers, cancel = block * LARGEST_ARRAY, list(own), by_name
        unsubmitted -= len(numbers)
        try:
            job_id = _submit(sbatch, array, numbers, offset)
            cancel = ["scancel", job_id]
            failed |= _wait(job_id, array, numbers, offset, unsubmitted)
        except BaseException:
            _call(cancel)
            raise
    raise_failures(array, failed)


def _sbatch_command(array: JobArray) -> list[str]:
    options = {k: v for k, v in array.options.items() if k not in ("config", "max-jobs-run")}
    site = read_site_config(array.options.get("config"))
    config = site.with_built_in()
    for program in config.command[0], "squeue", "scancel":
        if not shutil.which(program):
            raise UserError(f"--slurm: there is no command '{program}'; run this on a submit host")
    if array.count_option("gpu") and "gpu" not in site.rules and _has_no_gpus():
        log.info("%s: this cluster lists no GPU, so none is asked for", array.job("*").log)
        del options["gpu"]
    flags = [flag for flag in array.flags if flag not in ("--slurm", "-V")]
    return [*config.arguments(options), *flags]


def _has_no_gpus() -> bool:
    if not shutil.which("sinfo"):
        return False
    answer = _call(["sinfo", "--noheader", "--format=%G"])
    return bool(answer.stdout) and "gpu" not in answer.stdout


def _submit(sbatch: Sequence[str], array: JobArray, numbers: Sequence[int], offset: int) -> str:
    for number in numbers:
        path = array.job(number).log
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # its status is of an earlier run
    command = [*sbatch, "--parsable", "--output=/dev/null"]
    if array.variable:
        cap = array.count_option("max-jobs-run")
        indices = ",".join(_ranges([number - offset for number in numbers]))
        command.append(f"--array={indices}" + (f"%{cap}" if cap else ""))
    answer = _call(command, job_script(array, offset))
    job_id = re.search(r"^(?:Submitted batch job )?(\d+)(?:;(.+))?$", answer.stdout, re.M)
    if answer.returncode or not job_id:
        heading = f"{array.job('*').log}: Slurm refused `{' '.join(command)}`"
        raise UserError(listing(heading, (answer.stderr or answer.stdout).splitlines()))
    if job_id[2]:
        os.environ["SLURM_CLUSTERS"] = job_id[2]  # where squeue and scancel must look
    return job_id[1]


def _ranges(numbers: Sequence[int]) -> Iterator[str]:
    for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def _wait(
    job_id: str, array: JobArray, numbers: Sequence[int], offset: int, unsubmitted: int
) -> dict[int, str]:
    """The jobs that failed, with the causes."""
    started = last_report = time.monotonic()
    last_seen = dict.fromkeys(numbers, started)  # of those that have not ended
    failed: dict[int, str] = {}
    while last_seen:
        # Short jobs are noticed soon, and long ones cost the controller little.
        pause(min(max(FIRST_POLL_SECONDS, (time.monotonic() - started) / 20), LAST_POLL_SECONDS))
        states, now = _states(job_id), time.monotonic()
        for number in list(last_seen):
            state = states.get(number - offset)
            if state is None:  # Slurm forgets a job soon after its end
                status = logged_status(array.job(number).log)
                if status is None and now - last_seen[number] < SECONDS_FOR_A_LATE_LOG:
                    continue
                if status != 0:
                    failed[number] = "" if status else "left Slurm's queue with no exit status"
            elif state in CAUSES:
                failed[number] = CAUSES[state]
                if state == "FAILED" and not array.job(number).log.exists():
                    failed[number] = "never written; do the nodes share this directory?"
            elif state != "COMPLETED":
                last_seen[number] = now
                continue
            del last_seen[number]
        if last_seen and now - last_report > SECONDS_BETWEEN_REPORTS:
            last_report = now
            oldest = array.job(min(last_seen)).log
            report_progress(array, len(last_seen) + unsubmitted, oldest, _why_waiting(job_id))
    return failed


def _why_waiting(job_id: str) -> str:
    reasons = _call(["squeue", "--noheader", "--states=pending", "--format=%r", "--jobs", job_id])
    return f"queued as job {job_id} ({', '.join(sorted(set(reasons.stdout.splitlines())))})"


def _states(job_id: str) -> dict[int, str]:
    """By index in the array. Jobs outlive a restart of the controller, so we wait for one."""
    query = ["squeue", "--noheader", "--array", "--states=all", "--format=%K %T", "--jobs", job_id]
    started = time.monotonic()
    while (answer := _call(query)).returncode and "Invalid job id" not in answer.stderr:
        if time.monotonic() - started > SECONDS_WITH_NO_CONTROLLER:
            raise UserError(f"lost sight of Slurm job {job_id}: {answer.stderr.strip()}")
        log.warning("asking again about Slurm job %s: %s", job_id, answer.stderr.strip())
        pause(LAST_POLL_SECONDS)
    rows = re.findall(r"^(\d+|N/A) (\w+)", answer.stdout, re.M)
    return {1 if index == "N/A" else int(index): state for index, state in rows}


def _call(command: Sequence[str], script: str = "") -> subprocess.CompletedProcess[str]:
    """In a session of its own, sbatch is not cut off by Ctrl-C, nor scancel by a second one."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(WITHHELD_VARIABLES)}
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="surrogateescape",
        env=kept,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(script)
        finally:
            process.wait()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)
