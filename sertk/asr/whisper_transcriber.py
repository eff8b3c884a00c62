"""Words by a pretrained Whisper, with its padding to thirty seconds thinned out."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor

from sertk.asr.language_choice import Channel, LanguageVotes
from sertk.asr.whisper_alignment import Aligner
from sertk.asr.whisper_decoder import DecoderBatch
from sertk.asr.whisper_encoder import PaddedStates, PaddedWhisper
from sertk.asr.whisper_rules import allowed_languages, completed_rules
from sertk.asr.word_times import Timed, Transcript, timed_words
from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.parallel import usable_cores
from sertk.encoders.whisper import SAMPLES_PER_STATE
from sertk.nn.batching import sorted_batches
from sertk.nn.eight_bits import infer_each, quantise_linear_layers
from sertk.nn.pretrained import from_pretrained, pretrained_network
from sertk.nn.weights import choose_device
from sertk.text.normal_form import simplified_characters

STATES_AT_A_TIME, FEWEST_BATCH_STATES = 12_000, 2000  # in the decoder: on all cores; on one
# A loop is more tokens than this that end in repeats. Some scripts take more without any loop.
TOKENS_PER_SECOND, SPARE_TOKENS, LOOP_REPEATS = 14, 12, 4
CHINESE = "zh", "yue"
TIMESTAMP_ERROR = 0.2  # seconds
ANY_TEXT = 13, 40, 50  # tokens
R = TypeVar("R")


class _Decoded(NamedTuple):
    tokens: list[int]
    queries: torch.Tensor  # from the one that chose the first token
    encoded: PaddedStates


class _Passage(NamedTuple):
    """A part of a long segment, between two of Whisper's timestamps."""

    start: float
    end: float
    tokens: list[int]


class WhisperTranscriber:
    def __init__(self, name: str, language: str) -> None:
        if from_pretrained(AutoConfig, name).model_type != "whisper":
            raise UserError(f"{name}: is neither a Whisper nor a recipe's recogniser")
        network = pretrained_network(WhisperForConditionalGeneration, name)
        self._network = network.to(choose_device())
        self._processor = from_pretrained(WhisperProcessor, name)
        self._rules = completed_rules(network, self._processor.tokenizer)
        self._languages = allowed_languages(self._rules, language, name)
        extractor, shape = self._processor.feature_extractor, network.config
        if extractor.feature_size != shape.num_mel_bins:
            raise UserError(
                f"{name}: takes {shape.num_mel_bins} mel bands, but its preprocessor's config"
                f" makes {extractor.feature_size}"
            )
        self.sample_rate: int = extractor.sampling_rate
        self._window: int = shape.max_source_positions * SAMPLES_PER_STATE
        self._aligner = Aligner(network, self._processor.tokenizer)
        filters = torch.from_numpy(extractor.mel_filters.T).float()
        self._encoder = PaddedWhisper(network.model.encoder, filters)
        quantise_linear_layers(network, self._probe)

    def transcribe(
        self, segments: Sequence[Floats], channels: Sequence[Channel] | None = None
    ) -> list[str]:
        """Segments of one channel get one language. With no `channels`, each gets its likeliest."""
        return [found.text for found in self._transcripts(segments, channels, with_times=False)]

    def transcribe_with_times(
        self, segments: Sequence[Floats], channels: Sequence[Channel] | None = None
    ) -> list[Transcript]:
        return self._transcripts(segments, channels, with_times=True)

    @torch.inference_mode()
    def _transcripts(
        self, segments: Sequence[Floats], channels: Sequence[Channel] | None, with_times: bool
    ) -> list[Transcript]:
        channels = channels or [Channel(LanguageVotes(), 0) for _ in segments]
        short = [n for n, samples in enumerate(segments) if self._fits(samples)]
        states = infer_each(self._encode, [segments[n] for n in short], self._network.device)
        encoded = dict(zip(short, list(states)))
        languages = self._choose_languages(segments, channels, encoded)

        def decode(batch: list[int]) -> list[_Decoded]:
            prompts = [self._prompt(languages[n]) for n in batch]
            usual = [self._most_usual_tokens(segments[n]) for n in batch]
            return self._decode([encoded[n] for n in batch], prompts, usual)

        decoded = self._in_batches(decode, encoded)
        transcripts = []
        for number, (samples, language) in enumerate(zip(segments, languages)):
            timed: list[Timed] = []
            if self._fits(samples):
                found = self._without_loop(decoded[number], samples, language)
                tokens = found.tokens
                if with_times:
                    timed = self._aligner.timed_tokens(*found, len(samples) / self.sample_rate)
            else:
                passages = self._decode_long(samples, language)
                tokens = [token for passage in passages for token in passage.tokens]
                for passage in passages if with_times else []:
                    timed += self._align(passage, samples, language)
            text = " ".join(self._processor.decode(tokens, skip_special_tokens=True).split())
            text = simplified_characters(text) if language in CHINESE else text
            transcripts.append(
                Transcript(text, timed_words(text, timed, samples, self.sample_rate))
            )
        return transcripts

    def _probe(self) -> None:
        """Runs every layer once, alike for every choice of language."""
        noise = np.random.default_rng(0).normal(0, 0.1, self.sample_rate).astype(np.float32)
        tokens = [self._rules.decoder_start_token_id, self._rules.no_timestamps_token_id, *ANY_TEXT]
        DecoderBatch(self._network, [self._encode(noise)]).step([tokens])

    def _fits(self, samples: Floats) -> bool:
        return len(samples) <= self._window

    def _most_usual_tokens(self, samples: Floats) -> int:
        return int(TOKENS_PER_SECOND * len(samples) / self.sample_rate) + SPARE_TOKENS

    def _encode(self, samples: Floats) -> PaddedStates:
        return self._encoder.encode_with_padding(samples)

    def _in_batches(
        self, work: Callable[[list[int]], list[R]], encoded: dict[int, PaddedStates]
    ) -> dict[int, R]:
        """`work` takes segments' numbers. Those of like length go together, and end together."""
        numbers, lengths = list(encoded), [len(item.states) for item in encoded.values()]
        device = self._network.device
        cores = usable_cores() if device.type == "cpu" else 1
        share = max(STATES_AT_A_TIME / cores, FEWEST_BATCH_STATES)
        batches = [[numbers[n] for n in batch] for batch in sorted_batches(lengths, share)]
        results = list(infer_each(work, batches, device))
        return dict(zip(itertools.chain(*batches), itertools.chain(*results)))

    def _choose_languages(
        self,
        segments: Sequence[Floats],
        channels: Sequence[Channel],
        encoded: dict[int, PaddedStates],
    ) -> list[str]:
        if len(self._languages) == 1:
            return self._languages * len(segments)
        found = self._in_batches(lambda batch: self._detect([encoded[n] for n in batch]), encoded)
        for n, posteriors in found.items():
            seconds = len(segments[n]) / self.sample_rate
            channels[n].votes.add(channels[n].number, posteriors, seconds)
        for samples, channel in zip(segments, channels):
            if self._fits(samples):
                continue
            for start in range(0, len(samples), self._window):
                window = samples[start : start + self._window]
                (posteriors,) = self._detect([self._encode(window)])
                channel.votes.add(channel.number, posteriors, len(window) / self.sample_rate)
        return [channel.votes.winner(channel.number) for channel in channels]

    def _detect(self, encoded: Sequence[PaddedStates]) -> list[dict[str, float]]:
        """Each segment's language posteriors."""
        start = [[self._rules.decoder_start_token_id]] * len(encoded)
        scores = DecoderBatch(self._network, encoded).step(start)
        tokens = [self._rules.lang_to_id[f"<|{code}|>"] for code in self._languages]
        return [dict(zip(self._languages, row)) for row in scores[:, tokens].softmax(1).tolist()]

    def _prompt(self, language: str) -> list[int]:
        rules = self._rules
        prompt = [rules.decoder_start_token_id]
        if rules.is_multilingual:
            prompt += rules.lang_to_id[f"<|{language}|>"], rules.task_to_id["transcribe"]
        return [*prompt, rules.no_timestamps_token_id]

    def _decode(
        self, encoded: Sequence[PaddedStates], prompts: list[list[int]], usual: Sequence[int]
    ) -> list[_Decoded]:
        """Greedily. A segment leaves the batch at its end token, in a loop, or when out of room."""
        decoder = DecoderBatch(self._network, encoded, self._aligner.heads)
        end = self._processor.tokenizer.eos_token_id
        room = self._network.config.max_target_positions - len(prompts[0])
        suppressed = [token for token in self._rules.suppress_tokens or [] if token <= end]
        suppressed_first = [
            token for token in self._rules.begin_suppress_tokens or [] if token <= end
        ]
        tokens: list[list[int]] = [[] for _ in prompts]
        rows = list(range(len(prompts)))
        scores = decoder.step(prompts)
        scores[:, suppressed_first] = -math.inf
        while True:
            scores[:, suppressed] = -math.inf
            active = []
            for position, best in enumerate(scores[:, : end + 1].argmax(dim=1).tolist()):
                row = rows[position]
                if best == end:
                    continue
                tokens[row].append(best)
                if len(tokens[row]) < room and not _loop_period(tokens[row], usual[row]):
                    active.append(position)
            if not active:
                queries = [
                    decoder.queries(n)[len(prompt) - 1 :] for n, prompt in enumerate(prompts)
                ]
                return list(map(_Decoded, tokens, queries, encoded))
            if len(active) < len(rows):
                rows = [rows[position] for position in active]
                decoder.keep(active)
            scores = decoder.step([tokens[row][-1:] for row in rows])

    def _without_loop(self, decoded: _Decoded, samples: Floats, language: str) -> _Decoded:
        """Decodes a loop again with all its padding, and keeps one round of a loop that stays."""
        usual = self._most_usual_tokens(samples)
        if not _loop_period(decoded.tokens, usual):
            return decoded
        padded = self._encoder.encode_with_padding(samples, self._window // SAMPLES_PER_STATE)
        (decoded,) = self._decode([padded], [self._prompt(language)], [usual])
        tokens = decoded.tokens
        if period := _loop_period(tokens, usual):
            while len(tokens) > period and tokens[-1] == tokens[-1 - period]:
                tokens.pop()
        return decoded

    def _decode_long(self, samples: Floats, language: str) -> list[_Passage]:
        """By transformers, which moves a window along by Whisper's timestamps."""
        inputs = self._processor(
            samples,
            sampling_rate=self.sample_rate,
            truncation=False,
            padding="longest",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self._network.device)
        options = {}
        if self._rules.is_multilingual:
            options = {"language": f"<|{language}|>", "task": "transcribe"}
        generate, end = self._network.generate, self._processor.tokenizer.eos_token_id
        found = generate(**inputs, return_timestamps=True, return_segments=True, **options)
        passages = []
        for part in found["segments"][0]:
            tokens = [token for token in part["tokens"].tolist() if token < end]
            passages.append(_Passage(float(part["start"]), float(part["end"]), tokens))
        return passages

    def _align(self, passage: _Passage, samples: Floats, language: str) -> list[Timed]:
        start = max(passage.start - TIMESTAMP_ERROR, 0)
        first, last = (round(t * self.sample_rate) for t in (start, passage.end + TIMESTAMP_ERROR))
        excerpt = samples[first:last][: self._window]
        encoded, seconds = self._encode(excerpt), len(excerpt) / self.sample_rate
        timed = self._aligner.force(self._prompt(language), passage.tokens, encoded, seconds)
        return [Timed(text, start + begin, start + end) for text, begin, end in timed]


def _loop_period(tokens: list[int], most_usual: int) -> int | None:
    if len(tokens) <= most_usual:
        return None
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        if tokens[-period * LOOP_REPEATS :] == tokens[-period:] * LOOP_REPEATS:
            return period
    return None
