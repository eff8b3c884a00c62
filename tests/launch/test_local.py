import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support import ENVIRONMENT, SERTK, run, sertk


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_jobs_get_their_number_pipes_and_run_pls_log(tmp_path):
    command = "echo", "n=N", "a  $HOME 'b'", "", "|", "tr", "a", "A"
    run(SERTK, "launch", "--mem", "2G", "N=2:3", "--gpu", "0", "log/x.N.log", *command)
    assert sorted(path.name for path in (tmp_path / "log").iterdir()) == ["x.2.log", "x.3.log"]
    assert re.fullmatch(
        r"# echo n=3 .*\n# Started at .*\n#\nn=3 A  \$HOME 'b' \n"
        r"# Accounting: time=\d+ threads=\d+\n"
        r"# Ended \(code 0\) at .*, elapsed time \d+ seconds\n",
        (tmp_path / "log/x.3.log").read_text(),
    )


def test_lists_and_two_variables_give_a_job_for_each_pair(tmp_path):
    run(SERTK, "launch", "FOLD=1,held/1,all", "JOB=1:2", "x.FOLD.JOB", "echo", "exp/FOLD/JOB")
    assert len(list(tmp_path.iterdir())) == 6
    assert "\nexp/held/1/2\n" in (tmp_path / "x.held.1.2").read_text()


def test_small_jobs_share_a_process_and_keep_their_logs_and_statuses(tmp_path):
    counting = tmp_path / "bin/sertk"
    counting.parent.mkdir()
    counting.write_text(f'#!/bin/sh\necho started >>starts\nexec "{SERTK}" "$@"')
    counting.chmod(0o755)
    for seed in 1, 2, 4:
        (tmp_path / f"{seed}.yaml").write_text(f"seed: {seed}")
    command = "JOB=1:4", "x.JOB", "sertk", "merge-config", "--config", "JOB.yaml"
    path = {"PATH": f"{counting.parent}:{os.environ['PATH']}"}
    errors = run(SERTK, "launch", "--max-jobs-run", "1", *command, env=path, fails=True).stderr
    assert "1 / 4 failed, log is in x.*\n  x.3: sertk merge-config: 3.yaml" in errors
    for seed in 1, 2, 4:
        log = (tmp_path / f"x.{seed}").read_text()
        assert log.startswith(f"# sertk merge-config --config {seed}.yaml\n")
        assert re.findall(r"seed: (\d)|code (\d)", log) == [(str(seed), ""), ("", "0")]
    assert len((tmp_path / "starts").read_text().split()) == 2  # a failure ends a process


def test_a_failure_names_the_log_and_quotes_it():
    command = "bash", "-c", "echo reason JOB; exit $((JOB % 2))"
    errors = run(SERTK, "launch", "JOB=1:4", "x.JOB.log", *command, fails=True).stderr
    assert "2 / 4 failed, log is in x.*.log\n  x.1.log: reason 1" in errors
    errors = run(SERTK, "launch", "one.log", "false", "|", "cat", fails=True).stderr
    assert "job failed, log is in one.log" in errors


def test_the_cap_holds_and_the_cores_are_shared_out(tmp_path):
    alone = "bash", "-c", "mkdir lock && sleep 0.05 && rmdir lock && echo got $OMP_NUM_THREADS"
    cores = {"OMP_NUM_THREADS": "6"}
    run(SERTK, "launch", "--max-jobs-run", "1", "JOB=1:3", "a.JOB", *alone, env=cores)
    run(SERTK, "launch", "JOB=1:3", "b.JOB", "printenv", "OMP_NUM_THREADS", env=cores)
    assert "\ngot 6\n" in (tmp_path / "a.3").read_text()
    assert "\n2\n" in (tmp_path / "b.3").read_text()


def test_each_running_job_has_gpus_of_its_own(tmp_path):
    alone = "mkdir $CUDA_VISIBLE_DEVICES && sleep 0.1 && rmdir -v $CUDA_VISIBLE_DEVICES"
    machine = {"OMP_NUM_THREADS": "8", "CUDA_VISIBLE_DEVICES": "4,5,6,7,8"}
    run(SERTK, "launch", "--gpu", "2", "JOB=1:5", "x.JOB", "bash", "-c", alone, env=machine)
    logs = "".join(path.read_text() for path in tmp_path.glob("x.*"))
    assert set(re.findall(r"\d,\d", logs)) == {"4,5", "6,7"}


def test_a_killed_job_is_explained():
    errors = run(SERTK, "launch", "x.log", "kill", "-9", "$$", fails=True).stderr
    assert "x.log: killed, perhaps for want of memory" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("JOB=0:2 x.JOB true", "from 1"),
        ("JOB=3:2 x.JOB true", "from 1"),
        ("JOB=1: x.JOB true", "not a range"),
        ("JOB=1:2 x.log true", "put JOB in its name"),
        ("JOB=1:2 x.JOB", "usage"),
        ("--max-jobs-run many x.log true", "whole number"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, message):
    assert message in sertk("launch", *arguments.split(), fails=True).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ending_the_launcher_ends_its_jobs(ending):
    command = [SERTK, "launch", "x.log", "sleep", "60", "|", "sleep", "60"]
    with subprocess.Popen(
        command, env=ENVIRONMENT, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)
    ) as launcher:
        while len(jobs := psutil.Process(launcher.pid).children(recursive=True)) < 3:
            time.sleep(0.02)
        time.sleep(0.2)
        launcher.send_signal(ending)
    assert launcher.returncode != 0
    _, alive = psutil.wait_procs(jobs, timeout=3)
    assert all(job.status() == psutil.STATUS_ZOMBIE for job in alive)


@pytest.mark.parametrize("arguments", [["--help"], ["launch", "x.log", "true"]])
def test_starting_loads_no_heavy_library(arguments):
    imports = run(
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "sertk",
        *arguments,
        env={"PYTHONPATH": str(SERTK.parent.parent)},
    ).stderr
    assert "click" in imports
    assert not re.search(r"\b(torch|lhotse|numpy|numba)\b", imports)


@pytest.mark.parametrize(
    ("given", "spins"),
    [({}, "300"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, "unset")],
)
def test_threads_spin_briefly_unless_the_user_chose(given, spins, tmp_path):
    run(SERTK, "launch", "x.log", "echo", "spins=${GOMP_SPINCOUNT:-unset}", env=given)
    assert f"\nspins={spins}\n" in (tmp_path / "x.log").read_text()
