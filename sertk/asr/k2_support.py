"""Whether k2 is here."""

import importlib.util

from sertk.core.errors import UserError

K2_GUIDE = "https://k2-fsa.github.io/k2/installation/from_wheels.html"


def has_k2() -> bool:
    return importlib.util.find_spec("k2") is not None


def require_k2(purpose: str) -> None:
    if not has_k2():
        raise UserError(
            f"{purpose} needs k2, which is not installed. Install the wheel for your torch and CUDA"
            f" from {K2_GUIDE}; a bare 'pip install k2' downgrades torch"
        )
