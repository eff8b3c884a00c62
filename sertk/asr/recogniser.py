"""A finished recogniser, from features or samples to text."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import torch

from sertk.asr.asr_features import AsrFeatures, frame_seconds
from sertk.asr.attach_lm import attached_lm, require_recogniser
from sertk.asr.best_path import best_paths
from sertk.asr.cnn_bigru import CnnBiGru
from sertk.asr.ctc import Decoder, choose_decoder
from sertk.asr.tokens import TOKENS_FILE, Tokens
from sertk.asr.word_times import Timed, Transcript, timed_words
from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.model_card import (
    FIRST_FORMAT,
    STATES_FORMAT,
    read_card,
    require_fitting_parts,
    write_card,
)
from sertk.core.parallel import ordered_map
from sertk.core.settings import AsrSettings, DecodingSettings, MfccSettings
from sertk.encoders.prepared_encoder import load_states, read_description
from sertk.features.front_ends import SAMPLE_RATE, FixedFrontEnd, FrontEnd
from sertk.features.mfcc import Mfcc
from sertk.nn.batching import pad, sorted_batches
from sertk.nn.weights import choose_device, load_weights

T = TypeVar("T")
NETWORK_FILE, ENCODER_FOLDER = "network.safetensors", "encoder"
FRAMES_PER_BATCH = 12_000


class Shape(msgspec.Struct, kw_only=True, omit_defaults=True):
    """As model.json holds it. A model has one of the two kinds of features."""

    mfcc: MfccSettings | None = None
    states: FixedFrontEnd | None = None
    architecture: AsrSettings


def write_shape(directory: Path, features: AsrFeatures, architecture: AsrSettings) -> None:
    if isinstance(features, MfccSettings):
        shape = Shape(mfcc=features, architecture=architecture)
    else:
        shape = Shape(states=features, architecture=architecture)
    is_first = shape.mfcc and architecture.blocks >= 2
    write_card(directory, "asr", [], shape, FIRST_FORMAT if is_first else STATES_FORMAT)


def run_network(network: CnnBiGru, matrices: Sequence[Floats]) -> tuple[torch.Tensor, torch.Tensor]:
    batch = pad([torch.from_numpy(matrix) for matrix in matrices])
    log_probs, lengths = network(*(part.to(network.mean.device) for part in batch))
    return log_probs, lengths


@dataclass(frozen=True)
class Recogniser:
    directory: Path
    features: AsrFeatures
    network: CnnBiGru
    tokens: Tokens
    decoder: Decoder

    @property
    def sample_rate(self) -> int:
        return self.features.sample_rate if isinstance(self.features, MfccSettings) else SAMPLE_RATE

    def transcribe(self, segments: Sequence[Floats]) -> list[str]:
        return self.transcribe_features(list(ordered_map(self._front_end, segments)))

    def transcribe_features(self, matrices: Sequence[Floats]) -> list[str]:
        return [self.tokens.decode(numbers) for numbers in self._decode(matrices, self.decoder)]

    def transcribe_with_times(self, segments: Sequence[Floats]) -> list[Transcript]:
        """By beam search's own paths, or with no language model, by the greedy ones."""
        transcripts, step = [], self.network.subsampling * frame_seconds(self.features)
        matrices = list(ordered_map(self._front_end, segments))
        paths = self._decode(matrices, getattr(self.decoder, "best_paths", best_paths))
        for samples, runs in zip(segments, paths):
            text = self.tokens.decode([run.token for run in runs])
            timed = [Timed(self.tokens.spelling(t), a * step, b * step) for t, a, b in runs]
            transcripts.append(
                Transcript(text, timed_words(text, timed, samples, self.sample_rate))
            )
        return transcripts

    @functools.cached_property
    def _front_end(self) -> FrontEnd:
        """On first use, as dumped features need no encoder."""
        if isinstance(self.features, MfccSettings):
            return Mfcc(self.features)
        with require_fitting_parts(self.directory):
            front_end = load_states(self.directory / ENCODER_FOLDER)
            run_network(self.network, [front_end(np.zeros(SAMPLE_RATE // 4, np.float32))])
        return front_end

    @torch.no_grad()
    def _decode(
        self, matrices: Sequence[Floats], decoder: Callable[[torch.Tensor, torch.Tensor], list[T]]
    ) -> list[T]:
        found: dict[int, T] = {}
        for batch in sorted_batches([len(matrix) for matrix in matrices], FRAMES_PER_BATCH):
            outputs = run_network(self.network, [matrices[n] for n in batch])
            found.update(zip(batch, decoder(*outputs)))
        return [found[index] for index in range(len(matrices))]


def load(directory: Path, decoding: DecodingSettings, arpa: Path | None = None) -> Recogniser:
    """With no `arpa`, a model that has a language model attached decodes with that."""
    require_recogniser(directory)
    shape = read_card(directory, Shape).front_end
    features = shape.mfcc or shape.states
    if features is None:
        raise UserError(f"{directory}: damaged: its card names no features")
    width = (
        shape.mfcc.dimension if shape.mfcc else read_description(directory / ENCODER_FOLDER).width
    )
    tokens = Tokens(directory / TOKENS_FILE)
    network = CnnBiGru(shape.architecture, width, len(tokens))
    load_weights(network, directory / NETWORK_FILE)
    if arpa is None and (attached := attached_lm(directory)):
        decoding, arpa = attached
    decoder = choose_decoder(tokens, decoding, arpa)
    return Recogniser(directory, features, network.to(choose_device()).eval(), tokens, decoder)
