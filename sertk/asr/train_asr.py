"""Trains the recogniser, and writes it as a model directory."""

import dataclasses
import functools
import logging
import shutil
from pathlib import Path

from sertk.asr.asr_features import read_asr_features
from sertk.asr.compute_cmvn import CMVN_FILE
from sertk.asr.tokens import TOKENS_FILE, Tokens
from sertk.core.errors import UserError
from sertk.core.files import share_tree, write_json
from sertk.core.outputs import build
from sertk.core.records import RECORD_NAME
from sertk.core.settings import MfccSettings, Settings
from sertk.core.tables import write_table
from sertk.core.tensors import StoredTensors
from sertk.data.speech_splits import read_split, read_transcribed
from sertk.features.feature_directory import require_front_end
from sertk.scoring.training_history import HISTORY_FILE

log = logging.getLogger(__name__)
TOO_SHORT = "too few frames for its tokens"


def train_asr(
    features: Path,
    splits: Path,
    cmvn: Path,
    token_dir: Path,
    output: Path,
    settings: Settings,
    encoder: Path | None = None,
) -> None:
    """With the `encoder` whose states the features are, only a head is trained."""

    def make(partial: Path) -> None:
        import torch

        from sertk.asr import ctc_training
        from sertk.asr.cnn_bigru import CnnBiGru
        from sertk.asr.recogniser import ENCODER_FOLDER, NETWORK_FILE, write_shape
        from sertk.features.feature_reader import read_features
        from sertk.nn.distributed import training_device
        from sertk.nn.weights import write_weights

        kind = read_asr_features(features)
        if encoder:
            require_front_end(features, "states", encoder)
        elif not isinstance(kind, MfccSettings):
            raise UserError(f"{features}: holds an encoder's states; name it with --encoder DIR")
        torch.manual_seed(settings.seed)
        tokens, statistics = Tokens(token_dir / TOKENS_FILE), StoredTensors(cmvn / CMVN_FILE)
        width = next(read_features(features))[1].shape[1]
        if len(statistics["mean"]) != width:
            raise UserError(f"{cmvn}: computed on other features than {features}")
        network = CnnBiGru(architecture, width, len(tokens))
        for name in "mean", "deviation":
            network.get_buffer(name).copy_(torch.from_numpy(statistics[name]))
        network.to(training_device())
        log.info("training on the %s", network.mean.device)

        texts = read_transcribed(splits, "train")
        speech = ctc_training.Speech.read(features, texts, training.speeds)
        usable = ctc_training.alignable(network, speech, tokens)  # (utterance, speed)
        excluded = [(name, TOO_SHORT) for name, fits in zip(texts, usable) if not fits.any()]
        write_table(partial / "excluded.tsv", ("item", "reason"), excluded)
        if excluded:
            message = "left out, and listed in %s/excluded.tsv: %d with %s"
            log.warning(message, output, len(excluded), TOO_SHORT)

        task = ctc_training.training_task(network, tokens, speech, training, settings.seed)
        if valid_texts := read_transcribed(splits, "valid"):
            valid = ctc_training.Speech.read(features, valid_texts, speeds=())
            unit = read_split(splits).unit
            validate = functools.partial(ctc_training.validate, network, tokens, valid, unit)
            task = dataclasses.replace(task, validate=validate)
        write_json(partial / HISTORY_FILE, ctc_training.fit(network, task, training, partial))
        write_weights(partial / NETWORK_FILE, network.state_dict())
        shutil.copyfile(token_dir / TOKENS_FILE, partial / TOKENS_FILE)
        if encoder:
            share_tree(encoder, partial / ENCODER_FOLDER, leaving_out=[RECORD_NAME])
        write_shape(partial, kind, architecture)

    architecture, training = settings.asr, settings.asr_training
    inputs = [features, splits, cmvn, token_dir]
    if encoder:
        architecture, training = settings.asr_head, settings.asr_head_training
        inputs.append(encoder)
    used = [architecture, training, settings.seed]
    build(output, make, inputs=inputs, settings=used, resumable=True)
