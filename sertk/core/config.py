"""Lays YAML files over the default settings."""

import copy
import functools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import yaml

from sertk.core.errors import UserError, suggest
from sertk.core.files import read_text
from sertk.core.settings import Section, Settings

MAX_CONFIG_BYTES = 1 << 20
MAX_VALUES = 200_000
SWITCH_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
YAML_ADVICE = {
    "'\\t'": "; indent with spaces, not tabs",
    "escape": "; write a path with / or in single quotes",
}
PASTED_SPACES = re.compile(r"^[ \xa0]+|(?<=:)\xa0", re.MULTILINE)  # as from a web page
DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(?!\d{3}$)\d+")  # 1,000 could be either


class TextLoader(yaml.BaseLoader):
    """Leaves every value as text, so that its setting decides what `007` or `no` means."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return mapping

    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases of aliases can stand for billions of values, so they are counted first."""
        waiting, count = [node], 0
        while waiting:
            value = waiting.pop().value
            if isinstance(value, list):
                count += len(value)
                for child in value:  # a node, or a mapping's pair of nodes
                    waiting += child if isinstance(child, tuple) else [child]
            if count > MAX_VALUES:
                raise yaml.YAMLError(f"it stands for more than the limit of {MAX_VALUES:,} values")
        return super().construct_document(node)


def load_settings(paths: Iterable[Path] = (), changes: Iterable[str] = ()) -> Settings:
    """`changes` are laid over the files, and read `KEY=VALUE`, as after --set."""
    settings = Settings()
    for path in paths:
        settings = apply_changes(settings, read_yaml(path), path)
    # All at once, as two settings may be valid only together.
    return apply_changes(settings, nest(dict(map(_parse_change, changes))), "--set")


def _parse_change(change: str) -> tuple[str, object]:
    """A value is taken as it stands, so that any path may be one, unless it is a list or map."""
    key, equals, value = change.partition("=")
    if not equals:
        raise UserError(f"--set {change}: give KEY=VALUE, such as lsa.svd_share=0.5")
    if value[:1] + value[-1:] not in ("[]", "{}"):
        return key.strip(), value
    try:
        return key.strip(), yaml.load(value, TextLoader)
    except (yaml.YAMLError, RecursionError):
        raise UserError(f"--set {change}: not a list such as [64,64], or {{old: new}}") from None


def apply_changes(settings: Settings, changes: object, source: object) -> Settings:
    try:
        return msgspec.convert(_overlay(settings, changes, prefix=""), Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{source}: {error}".replace("`$.", "`")) from None


def nest(dotted: Mapping[str, object]) -> dict[str, Any]:
    """From names such as `asr.blocks` to the shape of a YAML file."""
    nested: dict[str, Any] = {}
    for name, value in dotted.items():
        section, _, key = name.rpartition(".")
        parent = nested.setdefault(section, {}) if section else nested
        if not isinstance(parent, dict):
            raise UserError(f"'{section}' is given a value, so '{name}' cannot be given one")
        parent[key] = value
    return nested


def flatten(settings: Settings) -> dict[str, Any]:
    """Each setting by its dotted name, as JSON would give it back."""
    flat: dict[str, Any] = {}
    for name, value in msgspec.json.decode(msgspec.json.encode(settings)).items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": setting for key, setting in value.items()}
        else:
            flat[name] = value
    return flat


def with_absolute_paths(settings: Settings) -> Settings:
    """For settings that will be read in another directory. A model's name stays as it is."""
    names = {
        "decoding.arpa": settings.decoding.arpa,
        "fcn.initial_weights": settings.fcn.initial_weights,
        "encoder.name": settings.encoder.name,
        "large_encoder.name": settings.large_encoder.name,
        "turbo_encoder.name": settings.turbo_encoder.name,
        "tuned_encoder.name": settings.tuned_encoder.name,
        "portable.name": settings.portable.name,
        "asr_encoder.name": settings.asr_encoder.name,
        "ernie.encoder": settings.ernie.encoder,
        "cascade.recogniser": settings.cascade.recogniser,
    }
    paths = {key: os.path.abspath(name) for key, name in names.items() if os.path.exists(name)}
    return apply_changes(settings, nest(paths), "the settings")


def format_settings(settings: Settings) -> str:
    plain = msgspec.json.decode(msgspec.json.encode(settings))  # with lists for tuples
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)


def read_yaml(path: Path) -> object:
    text = read_text(path, None, MAX_CONFIG_BYTES)
    text = PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), text)
    try:
        return copy.deepcopy(_parse_yaml(text))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "".join(hint for sign, hint in YAML_ADVICE.items() if sign in str(error.problem))
        raise UserError(f"{path}:{line}: not valid YAML: {error.problem}{advice}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None


@functools.lru_cache(maxsize=8)
def _parse_yaml(text: str) -> object:
    """Each job of a packed process reads the same config, and so does each check of its inputs."""
    return yaml.load(text, TextLoader)


def _overlay(base: Section, changes: object, prefix: str) -> dict[str, object]:
    changes = changes or {}
    if not isinstance(changes, dict):
        where = f"under '{prefix[:-1]}'" if prefix else "at the top"
        raise msgspec.ValidationError(f"expected 'name: value' lines {where}")
    merged, given = msgspec.structs.asdict(base), set()
    for spelling, value in changes.items():
        key = spelling.lower().replace("-", "_")
        if key in given:
            raise msgspec.ValidationError(f"'{prefix}{key}' is given twice")
        given.add(key)
        if key not in merged:
            raise msgspec.ValidationError(
                f"unknown setting '{prefix}{spelling}'; {_suggest_setting(base, key)}"
            )
        current = getattr(base, key)
        if isinstance(current, Section):
            value = _overlay(current, value, f"{prefix}{key}.")
        elif isinstance(current, bool | None) and str(value).lower() in SWITCH_WORDS:
            value = SWITCH_WORDS[value.lower()]
        elif isinstance(current, int | float | None) and isinstance(value, str):
            value = _number(value)
        merged[key] = value
    return merged


def _number(text: str) -> str | None:
    if text in ("", "~"):
        return None
    if DECIMAL_COMMA.fullmatch(text):
        return text.replace(",", ".")
    return "0" + text if text.startswith(".") else text


def _suggest_setting(base: Section, key: str) -> str:
    for name, section in msgspec.structs.asdict(base).items():
        if isinstance(section, Section) and key.rpartition(".")[2] in section.__struct_fields__:
            return f"it belongs on an indented line under '{name}:'"
    return suggest(key, base.__struct_fields__)
