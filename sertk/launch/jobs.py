"""Reads the command line of Kaldi's run.pl into jobs."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sertk.core.errors import UserError

JOB_RANGE = re.compile(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?")
MAX_JOBS = 1_000_000
SWITCHES = ("--slurm", "--exclusive", "--requeue", "--no-requeue", "-V")  # others take a value


@dataclass(frozen=True)
class Job:
    log: Path
    command: str  # for bash


@dataclass(frozen=True)
class JobArray:
    options: dict[str, str]  # by their names, without the dashes
    flags: list[str]  # switches and short options, as they were given
    variable: str | None
    numbers: range
    log: str
    command: str

    def job(self, number: int | str) -> Job:
        def filled(text: str) -> str:
            return text.replace(self.variable, str(number)) if self.variable else text

        return Job(Path(filled(self.log)), filled(self.command))

    def count_option(self, name: str) -> int:
        """0 where the option is not given."""
        value = self.options.get(name, "0")
        if not value.isdecimal():
            raise UserError(f"--{name} takes a whole number, not '{value}'")
        return int(value)


def parse_jobs(arguments: Sequence[str]) -> JobArray:
    rest = list(arguments)
    options: dict[str, str] = {}
    flags: list[str] = []
    variable, numbers = None, range(1, 2)
    while len(rest) > 1:
        if rest[0] in SWITCHES:
            flags.append(rest.pop(0))
        elif re.fullmatch(r"-[A-Za-z]", rest[0]):
            flags += rest.pop(0), rest.pop(0)
        elif rest[0].startswith("-"):
            name, equals, value = rest.pop(0).lstrip("-").partition("=")
            name, value = name.replace("_", "-"), value if equals else rest.pop(0)
            if name == "mem":  # a stage's own request must not lower that of --cmd
                value = max(value, options.get(name, value), key=_megabytes)
            options[name] = value
        elif variable is None and (match := JOB_RANGE.fullmatch(rest[0])):
            variable, numbers = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
            if not 1 <= numbers.start < numbers.stop <= numbers.start + MAX_JOBS:
                raise UserError(
                    f"{rest[0]}: a range runs up from 1 or above, for {MAX_JOBS:,} at most"
                )
            rest.pop(0)
        elif re.fullmatch(r"\w+=[^/]*:[^/]*", rest[0]):
            raise UserError(f"{rest[0]}: not a range of jobs such as JOB=1:4")
        else:
            break
    if len(rest) < 2:
        raise UserError("usage: sertk launch [OPTIONS] [JOB=1:N] LOG COMMAND...")
    log, *words = rest
    if variable and len(numbers) > 1 and variable not in log:
        raise UserError(f"{log}: several jobs would share this log; put {variable} in its name")
    return JobArray(options, flags, variable, numbers, log, " ".join(map(_requoted, words)))


def _megabytes(size: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGT]?)B?", size.upper())
    return float(match[1]) * 1024.0 ** ("KMGT".index(match[2] or "M") - 1) if match else 0


def _requoted(word: str) -> str:
    """As in run.pl, bash sees `|` and `>`, but a word with spaces stays one word."""
    return word if re.fullmatch(r"\S+", word) else shlex.quote(word)
