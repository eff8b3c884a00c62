"""A recipe's conf/cpu.yaml: the lighter values that unset settings take where there is no GPU."""

from typing import Any

from sertk.core.config import flatten, load_settings
from sertk.core.recipes import RECIPES
from sertk.core.settings import Settings

CPU_CONFIG = "conf/cpu.yaml"
EMOTION_RECIPE, SENTIMENT_RECIPE = "iemocap_asm", "aishell_sentiment"


def cpu_settings(recipe: str) -> Settings:
    return load_settings([RECIPES / recipe / CPU_CONFIG])


def cpu_values(recipe: str) -> dict[str, Any]:
    """Only what the file sets, by dotted name."""
    defaults, values = flatten(Settings()), flatten(cpu_settings(recipe))
    return {name: value for name, value in values.items() if value != defaults[name]}
