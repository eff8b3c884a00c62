"""kill -9 at 20 random moments. It takes 21 runs' time, so it runs only when it is named:

pytest -n 2 -s tests/cluster/kill_at_random.py
"""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.cluster import tiny
from tests.support import ENVIRONMENT, run

KILLS_FOR_EACH_RECIPE = 10


def killed_after(seconds, command):
    """The stage that was running, or None if the run ended first."""
    with subprocess.Popen(
        command,
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return ["the start", *re.findall(r"stage \d+", process.communicate()[1])][-1]
    assert process.returncode == 0
    return None


@pytest.mark.parametrize("recipe", tiny.RECIPES)
def test_a_rerun_after_a_kill_gives_an_unbroken_runs_bytes(recipe, tmp_path):
    base, work, draw = tiny.write_inputs(tmp_path), tmp_path / "work", random.Random(recipe)
    started = time.monotonic()
    run(*tiny.command(recipe, base, tmp_path / "unbroken"))
    whole = time.monotonic() - started
    for number in range(KILLS_FOR_EACH_RECIPE):
        share = (number + draw.random()) / KILLS_FOR_EACH_RECIPE  # one in each tenth of the run
        while not (stage := killed_after(share * whole, tiny.command(recipe, base, work))):
            whole *= 0.8
            shutil.rmtree(work)
        run(*tiny.command(recipe, base, work))
        assert tiny.differences(work, tmp_path / "unbroken") == [], stage
        print(f"{recipe}: killed at {share:.0%}, in {stage}; the same bytes", file=sys.stderr)
        shutil.rmtree(work)
