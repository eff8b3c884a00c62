"""The script that a queue runs for each job, with the log of Kaldi's slurm.pl."""

import os
import re
import shlex
from pathlib import Path

from sertk.launch.jobs import JobArray
from sertk.launch.local import THREAD_VARIABLES
from sertk.launch.logs import read_tail

SCRIPT = """#!/usr/bin/env bash
cd {directory} || exit
log={log} command={command} variable={variable}
if [[ -n $variable ]]; then
  number=$((SLURM_ARRAY_TASK_ID + {offset}))
  log=${{log//$variable/$number}} command=${{command//$variable/$number}}
fi
exec >>"$log" 2>&1
echo "# Running on $HOSTNAME, as Slurm job $SLURM_JOB_ID"
echo "# Started at $(date)"
sed 's/^/# /' <<<"$command"
(
  readonly sertk_command=$command threads_granted=${{SLURM_CPUS_PER_TASK:-{threads}}}
  [[ ! -f path.sh ]] || . ./path.sh
  export {thread_variables}
  exec bash -o pipefail -c "$sertk_command"
) </dev/null
status=$?
echo "# Accounting: time=$SECONDS threads=${{SLURM_CPUS_PER_TASK:-{threads}}}"
echo "# Finished at $(date) with status $status"
exit $status
"""


def job_script(array: JobArray, offset: int) -> str:
    """A job's number is its index in Slurm's array plus `offset`."""
    return SCRIPT.format(
        directory=shlex.quote(os.getcwd()),
        log=shlex.quote(array.log),
        command=shlex.quote(array.command),
        variable=array.variable or "",
        offset=offset,
        threads=array.count_option("num-threads") or 1,
        thread_variables=" ".join(f"{name}=$threads_granted" for name in THREAD_VARIABLES),
    )


def logged_status(log: Path) -> int | None:
    match = re.search(r"# Finished at .* with status (\d+)\n\Z", read_tail(log))
    return int(match[1]) if match else None
