"""From recordings to their stretches' emotions, words and sentiment."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from sertk.audio.audio_error import AudioError
from sertk.core.arrays import Doubles
from sertk.core.errors import UserError
from sertk.core.parallel import ordered_map
from sertk.emotion.emotion_model import BUILT_IN
from sertk.emotion.named_model import describe_model, open_model
from sertk.emotion.portable_model import PortableModel
from sertk.emotion.priors import EQUAL, Priors, apply_priors, resolve_priors
from sertk.emotion.speaker_normalisation import (
    Evidence,
    gather_evidence,
    is_per_speaker,
    normalised_outputs,
)
from sertk.predict.arguments import check_speakers, require
from sertk.predict.pipeline import PathLike, Pipeline
from sertk.predict.stretches import NO_SPEECH, UNCERTAIN, UNLABELLED, Stretch, summary_of
from sertk.predict.utterances import SpeakerCount, Utterance
from sertk.scoring.predictions import most_probable, rounded

# Up to these seconds, a whole recording is one utterance, as in training. A longer one gets the
# mean of its stretches.
LONGEST_UTTERANCE, LONGEST_PORTABLE_UTTERANCE = 300, 20


class Predictor(Pipeline):
    """Loads its models once. Its methods may be called from several threads.

    `model`, `asr` and `sentiment` are each a model directory, or a Hugging Face model by name or
    folder; `model` is by default the built-in one. `encoder` is a folder with the built-in model's
    Whisper, for machines with no network. `priors` is "everyday", "equal", "LABEL=P,..." or a
    mapping like that; by default, the model's. `speakers` is how many share a channel, or "auto".
    Bad input raises `UserError`.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        encoder: PathLike | None = None,
        asr: PathLike | None = None,
        language: str = "auto",
        sentiment: PathLike | None = None,
        min_confidence: float = 0.0,
        priors: Priors | None = None,
        speakers: SpeakerCount | None = None,
    ) -> None:
        models = {"model": model, "encoder": encoder, "asr": asr, "sentiment": sentiment}
        for name, value in models.items():
            require(name, value, str | os.PathLike | None, "a path or a name")
        require("language", language, str, "a code, such as 'en', or 'auto'")
        require("min_confidence", min_confidence, Real, "a number from 0 to 1")
        require("priors", priors, str | Mapping | None, "'everyday', 'equal' or a dict of labels")
        check_speakers(speakers)
        if not 0 <= min_confidence <= 1:
            raise UserError(f"the least confidence is a number from 0 to 1, not {min_confidence}")
        name = os.fspath(model or BUILT_IN)
        self._model = open_model(name, Path(encoder) if encoder else None)
        self._description = describe_model(name)
        is_portable = isinstance(self._model, PortableModel)
        longest = LONGEST_PORTABLE_UTTERANCE if is_portable else LONGEST_UTTERANCE
        everyday = self._model.everyday_priors if isinstance(self._model, PortableModel) else None
        self._priors = resolve_priors(priors, self._model.labels, everyday)
        self._min_confidence = min_confidence
        words = self._judge = None
        if asr:
            from sertk.predict.words import WordFinder

            words = WordFinder(os.fspath(asr), language)
        super().__init__(self._model.sample_rate, longest, words, speakers)
        if sentiment:
            from sertk.predict.polarity import PolarityJudge

            self._judge = PolarityJudge(os.fspath(sentiment))

    @property
    def labels(self) -> list[str]:
        return list(self._model.labels)

    def _label(self, utterances: Iterable[Utterance], is_live: bool) -> Iterator[Stretch]:
        map_utterances: Callable[..., Iterator[Any]] = map if is_live else ordered_map
        if is_per_speaker(self._model) and not is_live:
            stretches = self._by_speaker(list(map_utterances(self._with_evidence, utterances)))
        else:
            stretches = map_utterances(self._with_emotion, utterances)
        return map(self._judge, stretches) if self._judge else stretches

    def _label_whole(self, whole: Stretch, parts: Sequence[Stretch]) -> Stretch:
        mean = summary_of(whole.file, parts)
        emotion = self._answer(mean.probs) if mean.stretches else NO_SPEECH
        ratings = {name: getattr(mean, name) for name in self._description.dimensions}
        stretch = replace(whole, emotion=emotion, probs=mean.probs, **ratings)
        return self._judge(stretch) if self._judge else stretch

    def _with_emotion(self, utterance: Utterance) -> Stretch:
        stretch, samples, _ = utterance
        words = self._words_of(stretch)
        if samples is None:
            return stretch
        if not isinstance(self._model, PortableModel):
            return self._with_outputs(stretch, self._model.outputs(samples, words))
        probs, *ratings = self._model.estimate(self._model.vector(samples, words), EQUAL)
        return self._with_outputs(stretch, np.append(probs, [r for r in ratings if r is not None]))

    def _with_evidence(self, utterance: Utterance) -> tuple[Stretch, Evidence | None]:
        stretch, samples, _ = utterance
        words = self._words_of(stretch)
        return stretch, None if samples is None else gather_evidence(self._model, samples, words)

    def _by_speaker(self, heard: list[tuple[Stretch, Evidence | None]]) -> Iterator[Stretch]:
        spoken = [evidence for _, evidence in heard if evidence]
        speakers = [stretch.speaker for stretch, evidence in heard if evidence]
        outputs = iter(normalised_outputs(self._model, spoken, speakers))
        for stretch, evidence in heard:
            yield self._with_outputs(stretch, next(outputs)) if evidence else stretch

    def _words_of(self, stretch: Stretch) -> str:
        if self._description.system == "words" and stretch.text is None:
            raise AudioError(stretch.file, "this model only reads; give it words, or a recogniser")
        return stretch.text or ""

    def _with_outputs(self, stretch: Stretch, outputs: Doubles) -> Stretch:
        equal, values = np.split(outputs, [len(self._model.labels)])
        probs = dict(zip(self._model.labels, apply_priors(equal, self._priors).tolist()))
        ratings = rounded(dict(zip(self._description.dimensions, values.tolist())))
        return replace(stretch, emotion=self._answer(probs), probs=rounded(probs), **ratings)

    def _answer(self, probs: Mapping[str, float]) -> str:
        if not probs:
            return UNLABELLED
        return most_probable(probs) if max(probs.values()) >= self._min_confidence else UNCERTAIN
