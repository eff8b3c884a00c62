"""The emotion systems. A new one is a module with `fit` and `load`, and a row here."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sertk.core.errors import UserError, suggest
from sertk.core.settings import Settings
from sertk.emotion.fcn_options import fcn_build_options


class System(NamedTuple):
    """Modules go by name, so that a system's libraries load only when it is used."""

    model: str  # the module whose load(directory) opens a trained model
    trainer: str = ""  # the module whose fit(job) train-system calls; others have their own steps
    features: str = ""  # what it trains on: a --kind of dump-feats, or `corpus` for the manifests
    section: str = ""  # of the settings that its trainer reads, if not the one of its name
    has_ridge_head: bool = False
    is_fusion: bool = False
    borrows_encoder: bool = False  # its load(directory, encoder) needs the built-in model's Whisper
    build_options: Callable[[Settings], dict[str, Any]] | None = None  # more for outputs.build


FROZEN_ENCODER = System(
    "sertk.emotion.encoder_system", "sertk.emotion.encoder_system", "encoder", has_ridge_head=True
)
# In the order of the results, with the paper's three first.
SYSTEMS = {
    "asm": System("sertk.asm.asm_model", features="mfcc"),
    "fcn": System(
        "sertk.emotion.fcn_model",
        "sertk.emotion.train_fcn",
        "spectrogram",
        build_options=fcn_build_options,
    ),
    "fusion": System("sertk.emotion.fusion_model", is_fusion=True),
    "asm_plus": System("sertk.asm.asm_plus", "sertk.asm.asm_plus", "prosody", has_ridge_head=True),
    "encoder": FROZEN_ENCODER,
    "large_encoder": FROZEN_ENCODER,
    "turbo_encoder": FROZEN_ENCODER,
    "tuned_encoder": System(
        "sertk.emotion.tuned_model",
        "sertk.emotion.train_tuned",
        "frames",
        section="tuning",
        build_options=lambda _: {"resumable": True},
    ),
    "words": System(
        "sertk.emotion.words_system", "sertk.emotion.words_system", "corpus", has_ridge_head=True
    ),
    "best": System("sertk.emotion.fusion_model", is_fusion=True),
    "portable": System("sertk.emotion.portable_model", borrows_encoder=True),
    "adapted": System("sertk.emotion.adapted_model", borrows_encoder=True),
}
RECIPE_SYSTEMS = [name for name, system in SYSTEMS.items() if not system.borrows_encoder]
FUSION_MEMBERS = [name for name in RECIPE_SYSTEMS if not SYSTEMS[name].is_fusion]


def find_system(name: str) -> System:
    if name not in SYSTEMS:
        raise UserError(f"unknown system '{name}'; {suggest(name, SYSTEMS)}")
    return SYSTEMS[name]


def in_table_order(names: Iterable[str]) -> list[str]:
    systems = {name: find_system(name) for name in names}
    return [name for name in SYSTEMS if name in systems]


def members_of(name: str, settings: Settings) -> list[str]:
    """Empty for a system that is no fusion."""
    if not find_system(name).is_fusion:
        return []
    members = list(dict.fromkeys(getattr(settings, name).members))
    for member in members:
        if member not in FUSION_MEMBERS:
            advice = suggest(member, FUSION_MEMBERS)
            raise UserError(f"{name}.members: '{member}' cannot be one; {advice}")
    return members
