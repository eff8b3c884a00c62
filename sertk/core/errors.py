"""The errors that a user can put right."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A fault in the input. Its message names the file, the cause and the remedy."""


def describe(error: UserError | OSError) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: the near one, or else all of them."""
    known = list(known)
    near = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean '{near[0]}'?" if near else f"choose from {', '.join(known)}"


def listing(heading: str, problems: Iterable[str]) -> str:
    return "\n  ".join([heading, *problems])
