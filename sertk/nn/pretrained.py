"""Opens Hugging Face models, by name or from a folder, running none of their code."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import transformers
from safetensors import SafetensorError

from sertk.core.errors import Unreachable, UserError

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def from_pretrained(kind: Any, name: str | Path, **options: Any) -> Any:
    try:
        return kind.from_pretrained(str(name), trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError, EOFError, SafetensorError, UnpicklingError) as error:
        cause = str(error).strip().partition("\n")[0] or "it is cut short"
        if Path(name).exists():
            raise UserError(f"{name}: cannot be opened as a model: {cause}") from None
        raise Unreachable(
            f"{name}: is no folder here, and cannot be downloaded. Get it where there is a network,"
            f" with 'hf download {name} --local-dir DIR', and pass DIR in its place. ({cause})"
        ) from None


def pretrained_network(kind: Any, name: str | Path, **options: Any) -> Any:
    """Fails on any missing weight, which would otherwise stay random."""
    network, report = from_pretrained(
        kind, name, output_loading_info=True, dtype="float32", **options
    )
    # BERT's pooler is ours to ignore, and many checkpoints leave it out.
    missing = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
    if missing:
        raise UserError(f"{name}: not trained for this task, or damaged: it has no '{missing[0]}'")
    return network.eval()
