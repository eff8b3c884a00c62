"""How much of an encoder is tuned, and for how long: the paper's way, or a CPU's lighter one."""

from typing import NamedTuple

from sertk.core.cpu_config import SENTIMENT_RECIPE, cpu_settings
from sertk.core.settings import ErnieSettings


class EncoderSchedule(NamedTuple):
    tuned_layers: int | None  # None tunes the embeddings too
    epochs: int
    encoder_learning_rate: float
    noisy_copies: int


PAPERS_SCHEDULE = EncoderSchedule(None, epochs=10, encoder_learning_rate=2e-5, noisy_copies=5)


def encoder_schedule(settings: ErnieSettings, on_gpu: bool) -> EncoderSchedule:
    schedule = PAPERS_SCHEDULE
    for chosen in [settings] if on_gpu else [cpu_settings(SENTIMENT_RECIPE).ernie, settings]:
        for name in schedule._fields:
            if getattr(chosen, name) is not None:
                schedule = schedule._replace(**{name: getattr(chosen, name)})
    return schedule


def schedules_by_device(settings: ErnieSettings) -> dict[str, dict[str, object]]:
    schedules = {}
    for device in "cpu", "gpu":
        schedule = encoder_schedule(settings, device == "gpu")
        schedules[device] = {f"ernie.{name}": value for name, value in schedule._asdict().items()}
    return schedules
