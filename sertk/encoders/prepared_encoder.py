"""A prepared encoder on disk: only the layers in use, so that no job needs the network."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec

from sertk.core.errors import UserError
from sertk.core.files import read_json, write_json
from sertk.core.outputs import build
from sertk.core.settings import EmotionEncoderSettings, EncoderSettings
from sertk.features.front_ends import FrontEnd

if TYPE_CHECKING:
    from sertk.encoders.wav2vec2 import Wav2Vec2
    from sertk.encoders.whisper import Whisper

DESCRIPTION_FILE = "encoder.json"
GENERATED = "generated"
SHARE_FOR_EMOTION = 2 / 3  # of the layers; those above are given over to the words
Family = Literal["whisper", "wav2vec2"]


class Description(msgspec.Struct, omit_defaults=True):
    family: Family
    source: str
    layers: int
    width: int
    lower_layers: int = 0  # those below the top ones, which alone are pooled or tuned


def prepare_encoder(settings: EncoderSettings, output: Path, for_words: bool = False) -> None:
    def make(partial: Path) -> None:
        export_encoder(settings, partial, 1 if for_words else SHARE_FOR_EMOTION)

    local = [Path(settings.name)] if Path(settings.name).is_dir() else []
    origin = [_source(settings.name), settings.layers or ("all" if for_words else None)]
    if top := _top_layers(settings):
        origin.append(top)
    build(output, make, inputs=local, settings=origin)


def export_encoder(
    settings: EncoderSettings, directory: Path, share: float = SHARE_FOR_EMOTION
) -> Description:
    """Keeps that `share` of the layers, unless the settings give their number."""
    from transformers import AutoConfig

    from sertk.encoders import wav2vec2, whisper_export
    from sertk.nn.pretrained import from_pretrained

    name, generated = settings.name, settings.name == GENERATED
    shape = whisper_export.tiny_shape() if generated else from_pretrained(AutoConfig, name)
    if shape.model_type != "whisper" and not hasattr(shape, "conv_stride"):
        raise UserError(f"{name}: is neither a Whisper nor of the wav2vec 2.0 family")
    layers = settings.layers or max(1, round(share * shape.num_hidden_layers))
    if layers > shape.num_hidden_layers:
        raise UserError(f"{name}: has {shape.num_hidden_layers} layers, not {layers}")
    family: Family = "whisper" if shape.model_type == "whisper" else "wav2vec2"
    if family == "whisper":
        whisper_export.export(None if generated else name, layers, directory)
    else:
        wav2vec2.export(name, layers, directory)
    lower_layers = max(layers - (_top_layers(settings) or layers), 0)
    description = Description(family, _source(name), layers, shape.hidden_size, lower_layers)
    write_json(directory / DESCRIPTION_FILE, description)
    return description


def _top_layers(settings: EncoderSettings) -> int | None:
    return settings.top_layers if isinstance(settings, EmotionEncoderSettings) else None


def _source(name: str) -> str:
    """A model that is passed on names no private path."""
    return Path(name).name if Path(name).is_dir() else name


def load_encoder(directory: Path, levelled: bool = True) -> FrontEnd:
    """Gives one matrix of statistics for an utterance."""
    from sertk.encoders.pooled_encoders import PlainEncoder, levelled_front_end

    encoder, unpooled = _open(directory), read_description(directory).lower_layers
    return levelled_front_end(encoder, unpooled) if levelled else PlainEncoder(encoder)


def load_states(directory: Path) -> FrontEnd:
    """Gives a row for each frame."""
    from sertk.encoders.frame_states import states_front_end

    return states_front_end(_open(directory))


def load_frames(directory: Path) -> FrontEnd:
    """Gives the input of the layers that are tuned."""
    from sertk.encoders.frame_states import frames_front_end
    from sertk.encoders.whisper import Whisper

    description = read_description(directory)
    if description.family != "whisper" or not description.lower_layers:
        raise UserError(
            f"{description.source}: tuning needs a Whisper, and tuned_encoder.top_layers"
            f" below its {description.layers} layers in use"
        )
    return frames_front_end(Whisper.open(directory, description.lower_layers))


def read_description(directory: Path) -> Description:
    return read_json(directory / DESCRIPTION_FILE, Description)


def _open(directory: Path) -> "Whisper | Wav2Vec2":
    from sertk.encoders.wav2vec2 import Wav2Vec2
    from sertk.encoders.whisper import Whisper

    description = read_description(directory)
    family = Whisper.open if description.family == "whisper" else Wav2Vec2
    return family(directory, description.layers)
