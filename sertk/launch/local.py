"""Runs an array of jobs on this machine, with run.pl's logs."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections import deque
from collections.abc import Sequence

from sertk.core.errors import UserError
from sertk.core.parallel import SECONDS_BETWEEN_LOG_LINES, usable_cores
from sertk.launch.endings import exit_on_signals, pause
from sertk.launch.jobs import JobArray
from sertk.launch.logs import commented, date, raise_failures, report_progress, write_log

POLL_SECONDS = 0.01
SECONDS_TO_END = 5
THREAD_VARIABLES = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"


class RunningJob:
    def __init__(self, array: JobArray, number: int, threads: int, gpus: str) -> None:
        job = array.job(number)
        self.number, self.log, self.threads, self.gpus = number, job.log, threads, gpus
        self.started = time.monotonic()
        job.log.parent.mkdir(parents=True, exist_ok=True)
        write_log(job.log, f"{commented(job.command)}\n# Started at {date()}\n#\n", "w")
        grant = dict.fromkeys(THREAD_VARIABLES, str(threads))
        with job.log.open("ab") as output:
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", job.command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | grant | ({"CUDA_VISIBLE_DEVICES": gpus} if gpus else {}),
            )

    def close_log(self) -> None:
        code, seconds = self.process.wait(), round(time.monotonic() - self.started)
        ending = (
            f"# Accounting: time={seconds} threads={self.threads}\n"
            f"# Ended (code {code if code >= 0 else 128 - code}) at {date()},"
            f" elapsed time {seconds} seconds\n"
        )
        write_log(self.log, ending, "a")


def run_locally(array: JobArray) -> None:
    """Runs every job, even after one has failed, so that a rerun has less to do."""
    cores, asked_threads = usable_cores(), array.count_option("num-threads")
    gpu_sets = _gpu_sets(array.count_option("gpu"))
    room = min(max(1, cores // (asked_threads or 1)), len(gpu_sets) or cores)
    at_once = min(array.count_option("max-jobs-run") or room, len(array.numbers))
    threads = asked_threads or max(1, cores // at_once)
    waiting = deque(array.numbers)
    running: list[RunningJob] = []
    failed: dict[int, str] = {}
    exit_on_signals()
    last_report = time.monotonic()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                least_used = min(gpu_sets, key=[job.gpus for job in running].count, default="")
                running.append(RunningJob(array, waiting.popleft(), threads, least_used))
            pause(POLL_SECONDS)
            for ended in [job for job in running if job.process.poll() is not None]:
                running.remove(ended)
                ended.close_log()
                if code := ended.process.returncode:
                    failed[ended.number] = _cause(code)
            if running and time.monotonic() - last_report > SECONDS_BETWEEN_LOG_LINES:
                last_report = time.monotonic()
                report_progress(array, len(waiting) + len(running), running[0].log)
    finally:
        if running:
            _stop(running)
    raise_failures(array, failed)


def _cause(code: int) -> str:
    if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "killed, perhaps for want of memory; try fewer jobs at once"
    return f"ended by signal {-code}" if code < 0 else ""


def _gpu_sets(per_job: int) -> list[str]:
    """This machine's GPUs, dealt into values for CUDA_VISIBLE_DEVICES."""
    if not per_job:
        return []
    gpus = [gpu for gpu in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if gpu]
    if "CUDA_VISIBLE_DEVICES" not in os.environ and shutil.which("nvidia-smi"):
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout
        gpus = [str(n) for n in range(sum(row.startswith(b"GPU") for row in listed.splitlines()))]
    if gpus == ["-1"]:
        return []
    return [",".join(gpus[n : n + per_job]) for n in range(0, len(gpus) - per_job + 1, per_job)]


def _stop(jobs: Sequence[RunningJob]) -> None:
    """Jobs share our process group, so that a signal to it reaches them; hence the walk."""
    import psutil

    def is_alive(process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    processes = []
    for job in jobs:
        with contextlib.suppress(psutil.NoSuchProcess):
            shell = psutil.Process(job.process.pid)
            processes += [shell, *shell.children(recursive=True)]
    for ending in signal.SIGTERM, signal.SIGKILL:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(ending)
        deadline = time.monotonic() + SECONDS_TO_END
        while any(map(is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
    for job in jobs:
        with contextlib.suppress(UserError):
            job.close_log()
