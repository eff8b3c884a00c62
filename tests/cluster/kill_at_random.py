"""kill -9 at 20 random moments. It takes 22 whole runs, so it runs only when it is named:

pytest -s tests/cluster/kill_at_random.py
"""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import tiny
from tests.support import ENVIRONMENT, run

KILLS_FOR_EACH_RECIPE, AT_ONCE = 10, 2


def start(command):
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, **pipes)


def stages(process):
    return (
        int(found[1]) for line in process.stderr if (found := re.search(r" stage (\d+):", line))
    )


def kill(command, stage, seconds):
    """Kills a run and all its jobs, `seconds` after `stage` began. False if it ended first."""
    with start(command) as process:
        assert stage in stages(process)
        time.sleep(seconds)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode in (0, -signal.SIGKILL)
    return bool(process.returncode)


@pytest.mark.parametrize("recipe", tiny.RECIPES)
def test_a_rerun_after_a_kill_gives_an_unbroken_runs_bytes(recipe, tmp_path):
    base, draw = tiny.write_inputs(tmp_path), random.Random(recipe)
    with start(tiny.command(recipe, base, base / "unbroken")) as process:
        began = {stage: time.monotonic() for stage in stages(process)}
    first, last = min(began.values()), time.monotonic()
    assert process.returncode == 0

    def trial(share):
        """The moment counts from its stage's start, so that the machine's load moves it little."""
        work, moment = base / f"{share:.4f}", first + share * (last - first)
        stage = max(stage for stage in began if began[stage] <= moment)
        seconds = moment - began[stage]
        while not kill(tiny.command(recipe, base, work), stage, seconds):
            seconds /= 2
            shutil.rmtree(work)
        run(*tiny.command(recipe, base, work))
        differences = tiny.differences(work, base / "unbroken")
        print(
            f"{recipe}: killed {seconds:.1f} s after stage {stage} began: {differences or 'same'}"
        )
        return differences

    # One moment falls in each tenth of the run.
    shares = [(n + draw.random()) / KILLS_FOR_EACH_RECIPE for n in range(KILLS_FOR_EACH_RECIPE)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        assert list(pool.map(trial, shares)) == [[]] * KILLS_FOR_EACH_RECIPE
