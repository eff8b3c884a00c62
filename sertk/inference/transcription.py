"""The words of clips, by a recipe's recogniser or by a pretrained Whisper."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from sertk.audio.decode import is_silent
from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.outputs import build
from sertk.core.parallel import batched, progress
from sertk.core.settings import DecodingSettings
from sertk.core.tables import write_keyed_lines
from sertk.corpora.manifests import read_shard
from sertk.features.directory import clip_samples
from sertk.systems.asr.steps import find_arpa
from sertk.systems.model_directory import CARD_NAME

CLIPS_AT_A_TIME = 8


class Transcriber(Protocol):
    @property
    def sample_rate(self) -> int: ...

    def transcribe(self, clips: Sequence[Floats]) -> list[str]: ...


class Whisper:
    def __init__(self, name: str, language: str) -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor

        from sertk.nn.pretrained import from_pretrained, pretrained_network
        from sertk.nn.weights import choose_device

        self._network = pretrained_network(WhisperForConditionalGeneration, name).to(
            choose_device()
        )
        self._processor = from_pretrained(WhisperProcessor, name)
        self.sample_rate: int = self._processor.feature_extractor.sampling_rate
        known = getattr(self._network.generation_config, "lang_to_id", None)
        self._options: dict[str, Any] = {}
        if known and language != "auto":
            if f"<|{language}|>" not in known:
                raise UserError(f"{name}: knows no language '{language}'; set cascade.language")
            self._options = {"language": language, "task": "transcribe"}

    def transcribe(self, clips: Sequence[Floats]) -> list[str]:
        is_long = max(map(len, clips)) > self._processor.feature_extractor.n_samples
        if is_long and len(clips) > 1:
            return [self.transcribe([clip])[0] for clip in clips]
        inputs = self._processor(
            list(clips),
            sampling_rate=self.sample_rate,
            truncation=False,
            padding="longest" if is_long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self._network.device)
        tokens = self._network.generate(**inputs, return_timestamps=is_long, **self._options)
        texts = self._processor.batch_decode(tokens, skip_special_tokens=True)
        return [" ".join(text.split()) for text in texts]


def load_transcriber(
    name: str, language: str, decoding: DecodingSettings | None = None, arpa: Path | None = None
) -> Transcriber:
    if not (Path(name) / CARD_NAME).is_file():
        return Whisper(name, language)
    from sertk.systems.asr.model import load

    return load(Path(name), decoding or DecodingSettings(), arpa)


def transcribe_clips(
    model: str,
    shard: Path,
    output: Path,
    language_model: Path | None,
    decoding: DecodingSettings,
    language: str,
) -> None:
    """Writes a Kaldi `text` file. Silence gets no words, though Whisper would invent some."""

    def make(partial: Path) -> None:
        transcriber = load_transcriber(model, language, decoding, find_arpa(language_model))
        clips = read_shard(shard)
        texts = dict.fromkeys(sorted(clip.id for clip in clips), "")
        sounds = progress(clip_samples(clips, transcriber.sample_rate), "clips", len(clips))
        for block in batched((s for s in sounds if not is_silent(s[1])), CLIPS_AT_A_TIME):
            names, samples = zip(*block)
            texts.update(zip(names, transcriber.transcribe(samples)))
        write_keyed_lines(partial / "text", texts.items())

    inputs = [path for path in (shard, Path(model), language_model) if path and path.exists()]
    build(output, make, inputs=inputs, settings=[Path(model).exists() or model, decoding, language])
