"""The two recognisers, and the features that tell them apart: MFCC, or an encoder's states."""

from pathlib import Path
from typing import Any

from sertk.core.errors import UserError
from sertk.core.settings import MfccSettings
from sertk.features.feature_directory import read_feature_settings
from sertk.features.front_ends import STATE_SECONDS, FixedFrontEnd

ASR_SYSTEMS = "asr", "asr_encoder"
AsrFeatures = MfccSettings | FixedFrontEnd


def read_asr_features(directory: Path) -> AsrFeatures:
    kind = read_feature_settings(directory, dict[str, Any]).get("kind")
    if kind is None:
        return read_feature_settings(directory, MfccSettings)
    if kind != "states":
        raise UserError(f"{directory}: holds features of another kind; dump --kind mfcc or states")
    return read_feature_settings(directory, FixedFrontEnd)


def frame_seconds(features: AsrFeatures) -> float:
    return features.frame_seconds if isinstance(features, MfccSettings) else STATE_SECONDS
