"""Words by a pretrained Whisper, at the cost of each clip's length and not of thirty seconds."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import (
    AutoConfig,
    DynamicCache,
    EncoderDecoderCache,
    WhisperForConditionalGeneration,
    WhisperProcessor,
)

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.parallel import batched
from sertk.features.encoders.whisper import Whisper
from sertk.nn.pretrained import from_pretrained, pretrained_network
from sertk.nn.products import freeze_linear_layers, linear
from sertk.nn.weights import choose_device

SAMPLES_PER_STATE = 320
LONGEST_UNPADDED_SECONDS = 20
# A clip's states are followed by some of real silence, and then by thinned-out padding, up to a
# round length. That length depends on the clip alone, so no other clip changes what it is given.
SILENT_STATES, FEWEST_THINNED_STATES, LENGTH_STEP = 25, 75, 150
STATES_PER_BATCH = 12_000
# More tokens than this are a loop, and the clip is then decoded with all its padding.
TOKENS_PER_SECOND, SPARE_TOKENS = 14, 12


class WhisperTranscriber:
    def __init__(self, name: str, language: str) -> None:
        if from_pretrained(AutoConfig, name).model_type != "whisper":
            raise UserError(f"{name}: is neither a Whisper nor a recipe's recogniser")
        network = pretrained_network(WhisperForConditionalGeneration, name)
        self._network, self._rules = network.to(choose_device()), network.generation_config
        self._processor = from_pretrained(WhisperProcessor, name)
        self.sample_rate: int = self._processor.feature_extractor.sampling_rate
        self._languages: dict[str, int] = getattr(self._rules, "lang_to_id", None) or {}
        if self._languages and language.lower() != "auto":
            token = f"<|{language.lower()}|>"
            if token not in self._languages:
                raise UserError(f"{name}: knows no language '{language}'; give a code, such as en")
            self._languages = {token: self._languages[token]}
        freeze_linear_layers(network.model.decoder, torch.float32)
        filters = torch.from_numpy(self._processor.feature_extractor.mel_filters.T).float()
        weights, shape = (
            network.model.encoder.state_dict() | {"mel_filters": filters},
            network.config,
        )
        self._encoder = Whisper(weights, shape.encoder_layers, shape.encoder_attention_heads)

    @torch.inference_mode()
    def transcribe(self, clips: Sequence[Floats]) -> list[str]:
        seconds = [len(clip) / self.sample_rate for clip in clips]
        short = [n for n, own in enumerate(seconds) if own <= LONGEST_UNPADDED_SECONDS]
        short.sort(key=seconds.__getitem__)
        found: dict[int, list[int] | None] = {}
        for length, group in itertools.groupby(short, lambda n: _length(clips[n])):
            for numbers in batched(group, STATES_PER_BATCH // length):
                states = torch.stack([self._encode(clips[number]) for number in numbers])
                limits = [self._most_tokens(clips[number]) for number in numbers]
                found.update(zip(numbers, self._decode(states, limits)))
        tokens = (found.get(number) or self._padded(clip) for number, clip in enumerate(clips))
        texts = (self._processor.decode(own, skip_special_tokens=True) for own in tokens)
        return [" ".join(text.split()) for text in texts]

    def _most_tokens(self, clip: Floats) -> int:
        return int(TOKENS_PER_SECOND * len(clip) / self.sample_rate) + SPARE_TOKENS

    def _encode(self, clip: Floats) -> torch.Tensor:
        samples = torch.from_numpy(np.pad(clip, (0, SILENT_STATES * SAMPLES_PER_STATE)))
        states = self._encoder.encode_with_padding(samples, _length(clip))
        return torch.as_tensor(self._network.model.encoder.layer_norm(states))

    def _decode(self, states: torch.Tensor, limits: Sequence[int]) -> list[list[int] | None]:
        """Greedily, with each clip leaving the batch as it ends. One that never does gets None."""
        rules, cache = self._rules, EncoderDecoderCache(DynamicCache(), DynamicCache())

        def step(*columns: torch.Tensor | int) -> torch.Tensor:
            inputs = [torch.as_tensor(own).to(states.device).expand(len(states)) for own in columns]
            # The cache goes by position, as its name changes within transformers 5.
            output = self._network.model.decoder(torch.stack(inputs, 1), None, states, cache)
            last = output.last_hidden_state[:, -1]
            return linear(last, self._network.proj_out.weight)

        prompt: list[Any] = [rules.decoder_start_token_id]
        if self._languages:
            known = torch.tensor(list(self._languages.values()), device=states.device)
            prompt = [known[step(*prompt)[:, known].argmax(dim=1)], rules.task_to_id["transcribe"]]
        scores = step(*prompt, rules.no_timestamps_token_id)
        scores[:, rules.begin_suppress_tokens or []] = -math.inf
        tokens: list[list[int]] = [[] for _ in limits]
        rows, end = list(range(len(limits))), self._processor.tokenizer.eos_token_id
        while True:
            scores[:, rules.suppress_tokens or []] = -math.inf
            best = scores[:, : end + 1].argmax(dim=1)
            for row, token in zip(rows, best.tolist()):
                tokens[row].append(token)
            going = [
                n for n, r in enumerate(rows) if tokens[r][-1] != end and len(tokens[r]) < limits[r]
            ]
            if not going:
                return [own if own[-1] == end else None for own in tokens]
            if len(going) < len(rows):
                rows, states, best = [rows[n] for n in going], states[going], best[going]
                cache.batch_select_indices(torch.tensor(going, device=states.device))
            scores = step(best)

    def _padded(self, clip: Floats) -> list[int]:
        """By transformers' own way, which also takes a clip of any length."""
        is_long = len(clip) > self._processor.feature_extractor.n_samples
        inputs = self._processor(
            clip,
            sampling_rate=self.sample_rate,
            truncation=False,
            padding="longest" if is_long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self._network.device)
        options: dict[str, Any] = {"task": "transcribe"} if self._languages else {}
        if not is_long:
            options["max_new_tokens"] = self._most_tokens(clip)
        if len(self._languages) == 1:
            options["language"] = next(iter(self._languages))
        return list(self._network.generate(**inputs, return_timestamps=is_long, **options)[0])


def _length(clip: Floats) -> int:
    needed = len(clip) / SAMPLES_PER_STATE + SILENT_STATES + FEWEST_THINNED_STATES
    return math.ceil(needed / LENGTH_STEP) * LENGTH_STEP
