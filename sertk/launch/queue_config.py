"""Kaldi's conf/slurm.conf, which turns a launcher's options into sbatch's."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sertk.core.errors import UserError

DEFAULT_PATH = Path("conf/slurm.conf")
# The site's file is laid over these. An option that neither describes goes to sbatch as it is.
BUILT_IN = """
command sbatch --ntasks-per-node=1 --no-requeue
option mem=* --mem-per-cpu=$0
option mem=0
option num_threads=* --cpus-per-task=$0
option num_nodes=* --nodes=$0
option gpu=* --gres=gpu:$0
option gpu=0
"""


@dataclass
class QueueConfig:
    command: list[str] = field(default_factory=list)
    rules: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by name, then value
    defaults: dict[str, str] = field(default_factory=dict)

    def arguments(self, options: Mapping[str, str]) -> list[str]:
        arguments = list(self.command)
        for name, value in {**self.defaults, **options}.items():
            rules = self.rules.get(name, {"*": [f"--{name}=$0"]})
            words = rules.get(value, rules.get("*"))
            if words is None:
                raise UserError(f"--{name} {value}: the queue's config allows {', '.join(rules)}")
            arguments += (word.replace("$0", value) for word in words)
        return arguments

    def with_built_in(self) -> "QueueConfig":
        base = parse_config(BUILT_IN, "the built-in config")
        return QueueConfig(self.command or base.command, base.rules | self.rules, self.defaults)


def read_site_config(given: str | None) -> QueueConfig:
    path = Path(given or DEFAULT_PATH)
    if not given and not path.exists():
        return QueueConfig()
    return parse_config(path.read_text("utf-8", "surrogateescape"), path)


def parse_config(text: str, source: object) -> QueueConfig:
    config = QueueConfig()
    for number, line in enumerate(text.splitlines(), 1):
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            raise UserError(f"{source}:{number}: {str(error).lower()}") from None
        match words:
            case []:
                pass
            case ["command", _, *_]:
                config.command = words[1:]
            case ["option" | "default" as kind, pair, *rest] if re.fullmatch(r"[^=]+=.+", pair):
                name, value = pair.split("=", 1)
                name = name.replace("_", "-")
                if kind == "default":
                    config.defaults[name] = value
                else:
                    config.rules.setdefault(name, {})[value] = rest
            case _:
                raise UserError(
                    f"{source}:{number}: expected 'command sbatch ...', 'option NAME=VALUE ...'"
                    " or 'default NAME=VALUE'"
                )
    return config
