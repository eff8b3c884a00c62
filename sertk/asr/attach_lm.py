"""A recogniser and its language model as one model directory, which is enough to deploy."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from sertk.asr.train_lm import ARPA_FILE, find_arpa
from sertk.core.errors import UserError
from sertk.core.files import read_json, share_tree, write_json
from sertk.core.model_card import read_header
from sertk.core.outputs import build
from sertk.core.records import RECORD_NAME
from sertk.core.settings import DecodingSettings

DECODING_FILE = "decoding.json"


def attach_lm(model: Path, language_model: Path, output: Path, settings: DecodingSettings) -> None:
    def make(partial: Path) -> None:
        require_recogniser(model)
        if not (arpa := find_arpa(language_model)):
            raise UserError(f"{language_model}: has no {ARPA_FILE}; set decoding.lm_order or arpa")
        share_tree(model, partial, leaving_out=[RECORD_NAME, ARPA_FILE, DECODING_FILE])
        shutil.copyfile(arpa, partial / ARPA_FILE)
        # Every install has beam search, and it gives the words' times.
        write_json(partial / DECODING_FILE, replace(settings, method="beam", arpa=""))

    build(output, make, inputs=[model, language_model], settings=settings)


def attached_lm(model: Path) -> tuple[DecodingSettings, Path] | None:
    if not ((model / DECODING_FILE).exists() or (model / ARPA_FILE).exists()):
        return None
    return read_json(model / DECODING_FILE, DecodingSettings), model / ARPA_FILE


def require_recogniser(model: Path) -> None:
    if (system := read_header(model).system) != "asr":
        raise UserError(f"{model}: a model of '{system}', not a recogniser")
