"""What the FCN's training depends on, kept free of torch so that a skipped step ends quickly."""

from pathlib import Path
from typing import Any

from sertk.core.cpu_config import EMOTION_RECIPE, cpu_settings
from sertk.core.settings import FcnSettings, Settings


def fcn_width(settings: FcnSettings, on_gpu: bool) -> float:
    if settings.width:
        return settings.width
    if on_gpu or settings.initial_weights:
        return 1
    return cpu_settings(EMOTION_RECIPE).fcn.width or 1


def fcn_build_options(settings: Settings) -> dict[str, Any]:
    fcn = settings.fcn
    widths = {device: {"fcn.width": fcn_width(fcn, device == "gpu")} for device in ("cpu", "gpu")}
    inputs = [Path(fcn.initial_weights)] if fcn.initial_weights else []
    return {"inputs": inputs, "resumable": True, "by_device": widths}
