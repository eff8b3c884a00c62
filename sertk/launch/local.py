"""Runs an array of jobs on this machine, with run.pl's logs."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

from sertk.core.errors import UserError, listing
from sertk.core.parallel import SECONDS_BETWEEN_LOG_LINES, usable_cores
from sertk.launch.jobs import Job, JobArray

log = logging.getLogger(__name__)
POLL_SECONDS = 0.02
QUOTED_LOG_LINES = 8
TAIL_BYTES = 8192


class RunningJob:
    def __init__(self, job: Job, threads: int) -> None:
        self.job, self.threads, self.started = job, threads, time.monotonic()
        job.log.parent.mkdir(parents=True, exist_ok=True)
        header = "# " + job.command.replace("\n", "\n# ") + f"\n# Started at {_date()}\n#\n"
        job.log.write_bytes(os.fsencode(header))
        with job.log.open("ab") as output:
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", job.command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | {"OMP_NUM_THREADS": str(threads)},
            )

    def close_log(self) -> None:
        seconds, code = round(time.monotonic() - self.started), self.process.wait()
        with self.job.log.open("a") as output:
            print(f"# Accounting: time={seconds} threads={self.threads}", file=output)
            print(
                f"# Ended (code {code if code >= 0 else 128 - code}) at {_date()},"
                f" elapsed time {seconds} seconds",
                file=output,
            )

    def stop(self) -> None:
        """Jobs share our process group, so that a signal to it reaches them; hence the walk."""
        import psutil

        with contextlib.suppress(psutil.NoSuchProcess):
            shell = psutil.Process(self.process.pid)
            for process in [shell, *shell.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.terminate()
        self.close_log()


def run_locally(array: JobArray) -> None:
    """Runs every job, even after one has failed, so that a rerun has less to do."""
    cores, asked_threads = usable_cores(), array.count_option("num-threads")
    at_once = array.count_option("max-jobs-run") or max(1, cores // (asked_threads or 1))
    at_once = min(at_once, len(array.numbers))
    threads = asked_threads or max(1, cores // at_once)
    waiting = deque(array.numbers)
    running: list[RunningJob] = []
    failed: list[Job] = []
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    last_report = time.monotonic()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                running.append(RunningJob(array.job(waiting.popleft()), threads))
            time.sleep(POLL_SECONDS)
            for ended in [job for job in running if job.process.poll() is not None]:
                running.remove(ended)
                ended.close_log()
                if ended.process.returncode:
                    failed.append(ended.job)
            if running and time.monotonic() - last_report > SECONDS_BETWEEN_LOG_LINES:
                last_report = time.monotonic()
                done, oldest = len(array.numbers) - len(waiting) - len(running), running[0].job.log
                latest = "".join(last_lines(oldest)[-1:]) or "started"
                log.info("%d of %d jobs done; %s: %s", done, len(array.numbers), oldest, latest)
    finally:
        for job in running:
            job.stop()
    if failed:
        raise UserError(describe_failure(array, failed))


def describe_failure(array: JobArray, failed: list[Job]) -> str:
    first = failed[0].log
    if len(array.numbers) == 1:
        heading = f"job failed, log is in {first}"
    else:
        heading = f"{len(failed)} / {len(array.numbers)} failed, log is in {array.job('*').log}"
    return listing(heading, (f"{first}: {line}" for line in last_lines(first) or ["no output"]))


def last_lines(path: Path) -> list[str]:
    """The end of what a job wrote."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")][-QUOTED_LOG_LINES:]


def _date() -> str:
    return time.strftime("%a %b %d %H:%M:%S %Z %Y")
