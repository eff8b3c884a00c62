"""egs/common, through a recipe of one stage."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from tests.support import ENVIRONMENT, ROOT, run

RUN_SH = """#!/usr/bin/env bash
set -euo pipefail
recipe=$(dirname "$0")
. "$recipe/../common/recipe.sh"
corpus=demo systems=any known_systems=(any)
parse_options "$@"
begin_run
run_stages
"""


@pytest.fixture
def recipe(tmp_path):
    def with_stage(stage):
        (tmp_path / "egs/one/stages/01_only.sh").write_text(f"#\n# The stage\n{stage}\n")
        return [write_script(tmp_path / "egs/one/run.sh", RUN_SH), "--work-dir", tmp_path / "work"]

    (tmp_path / "egs/one/stages").mkdir(parents=True)
    shutil.copytree(ROOT / "egs/common", tmp_path / "egs/common")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sertk").symlink_to(ROOT / "bin/sertk")
    return with_stage


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("send", "ending"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]
)
def test_a_second_run_is_told_and_the_end_of_the_first_frees_all(send, ending, recipe, tmp_path):
    command = recipe('launch x.log touch started \\; sleep "${SLEEP:-0}"')
    with subprocess.Popen(
        command,
        env=ENVIRONMENT | {"SLEEP": "60"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        while not (tmp_path / "work/started").exists():
            assert first.poll() is None
            time.sleep(0.02)
        errors = run(*command, fails=True).stderr
        children = psutil.Process(first.pid).children(recursive=True)
        send(first.pid, ending)
    assert f"work: in use by another run (process {first.pid} on " in errors
    run(*command)
    deadline = time.monotonic() + 10
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_kaldi_queue_finds_its_config_and_sertk_with_no_variables(recipe, tmp_path):
    queue = '#!/bin/sh\necho "$@"\nenv -i NSLOTS=3 bash -c ". ./path.sh; sertk --version; env"'
    write_script(tmp_path / "queue.pl", queue)
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/queue.conf").touch()
    command = recipe("launch --mem 2G JOB=1:2 x.JOB.log true")
    lines = run(*command, "--cmd", "./queue.pl", "--nj", "9", cwd=tmp_path).stdout.splitlines()
    options = f"--config {tmp_path}/conf/queue.conf --mem 2G --max-jobs-run 9"
    assert lines[0] == f"{options} JOB=1:2 x.JOB.log true"
    assert lines[1].startswith("sertk, version")
    assert "OMP_NUM_THREADS=3" in lines


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--num-gpus 0 --num-threads 1", "--num-threads 1 --mem 8G x.log sertk train-asr"),
        (
            "--num-gpus 2 --num-threads 4",
            "--gpu 2 --num-threads 4 --mem 4096M x.log"
            " sertk torchrun --num-gpus 2 --num-nodes 1 train-asr",
        ),
    ],
)
def test_a_training_job_asks_for_what_its_ranks_need(options, expected, recipe):
    command = recipe('launch_training "${network_job[@]}" x.log sertk train-asr')
    assert run(*command, "--cmd", "echo", *options.split()).stdout == expected + "\n"
