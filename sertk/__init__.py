"""sertk tells how a speaker feels.

>>> predictor = sertk.Predictor()  # doctest: +SKIP
>>> predictor.timeline("call.wav")  # doctest: +SKIP
"""

import importlib
import os

# Recordings may be private. Both libraries read these as they load, and child processes inherit
# them. Unless told, onnxruntime keeps a device id, and the hub connects even for cached models.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Mirrors ask for a timeout of years. The hub's HTTP client overflows on one of over 24 days.
if len(os.environ.get("HF_HUB_ETAG_TIMEOUT", "")) > 6:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "999999"

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    from sertk.audio.segments import Segment
    from sertk.core.errors import UserError
    from sertk.emotion.adapt_model import adapt
    from sertk.predict.predictor import Predictor
    from sertk.predict.stretches import Stretch, Summary, Word, summarise
    from sertk.predict.transcriber import Transcriber

__version__ = "0.6.0"
__all__ = [
    "Predictor",
    "Segment",
    "Stretch",
    "Summary",
    "Transcriber",
    "UserError",
    "Word",
    "adapt",
    "summarise",
]

_MODULES = {
    "Predictor": "predict.predictor",
    "Segment": "audio.segments",
    "Transcriber": "predict.transcriber",
    "UserError": "core.errors",
    "adapt": "emotion.adapt_model",
    **dict.fromkeys(["Stretch", "Summary", "Word", "summarise"], "predict.stretches"),
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'sertk' has no attribute '{name}'")
    return getattr(importlib.import_module(f"sertk.{_MODULES[name]}"), name)
