"""The settings that each step uses apart from whole sections, which `build` sees for itself."""

from collections.abc import Mapping
from typing import Any

from sertk.core.settings import Settings

ALWAYS_USED = {
    "init-units": ["seed"],
    "train-dnn": ["seed"],
    "train-asr": ["seed"],
    "train-lm": ["decoding.lm_order", "decoding.arpa"],
    "prepare-text": ["corpus.encoding", "text.validation_share"],
    "train-text": ["text.max_tokens", "text.batch_size", "text.training_error_rate", "seed"],
    "measure-robustness": ["text.test_error_rates", "seed"],
    "sample-clips": ["cascade.clips_per_class", "cascade.positive", "cascade.negative", "seed"],
    "transcribe-clips": ["cascade.recogniser", "cascade.language"],
}


def settings_used(step: str, arguments: Mapping[str, Any], settings: Settings) -> list[str]:
    """Dotted names of settings, or names of sections."""
    match step:
        case "make-folds" if settings.folds.shuffle_labels:
            return ["seed"]
        case "dump-feats" if arguments["corpus"]:
            return ["head.speeds", "head.small_corpus"]
        case "dump-feats" if arguments["perturb"]:
            is_head = arguments["kind"] == "states"
            return ["asr_head_training.speeds" if is_head else "asr_training.speeds"]
        case "import-feats" if arguments["kind"] == "mfcc":
            return ["mfcc"]
        case "prepare-encoder" | "train-fusion":
            return [arguments["system"]]
        case "train-system" if arguments["system"] in ("fcn", "tuned_encoder"):
            return ["seed"]
        case "train-system" if not arguments["encoder"] and hasattr(settings, arguments["system"]):
            return ["seed", "head.per_speaker"]
        case "train-system":
            return ["head.per_speaker"]
    return ALWAYS_USED.get(step, [])
