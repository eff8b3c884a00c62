"""Someone else's emotion model: a Hugging Face audio classifier."""

import math
import threading
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
from transformers import AutoConfig, AutoFeatureExtractor, AutoModelForAudioClassification

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import Unreachable, UserError
from sertk.nn.dnn import softmax
from sertk.nn.pretrained import from_pretrained, pretrained_network
from sertk.nn.weights import choose_device

# Whisper's extractor cuts off what is longer, and the others' attention grows with its square.
WINDOW_SECONDS = 30
AST_FRAME_SECONDS = 0.01
HUB_SECONDS = 10


class PretrainedClassifier:
    def __init__(self, name: str) -> None:
        config = read_config(name)
        self.labels = labels_of(config)
        # Many checkpoints lack SpecAugment's embedding, which only training uses.
        config.update({"mask_time_prob": 0.0, "mask_feature_prob": 0.0})
        network = pretrained_network(AutoModelForAudioClassification, name, config=config)
        self._network = network.to(choose_device())
        self._extractor = from_pretrained(AutoFeatureExtractor, name)
        self.sample_rate: int = self._extractor.sampling_rate
        seconds = getattr(self._extractor, "chunk_length", WINDOW_SECONDS)
        if config.model_type == "audio-spectrogram-transformer":
            seconds = self._extractor.max_length * AST_FRAME_SECONDS
        self._window = round(seconds * self.sample_rate)
        self._lock = threading.Lock()  # torch spreads one call over the cores

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        """Long speech is read in equal windows, whose logits are averaged."""
        logits = []
        for window in np.array_split(samples, math.ceil(len(samples) / self._window)):
            inputs = self._extractor(window, sampling_rate=self.sample_rate, return_tensors="pt")
            with self._lock, torch.inference_mode():
                outputs = self._network(**inputs.to(self._network.device))
            logits.append(outputs.logits[0].double().cpu().numpy())
        return softmax(np.mean(logits, axis=0))

    def save(self, directory: Path) -> None:
        self._network.save_pretrained(directory)
        self._extractor.save_pretrained(directory)


def read_config(name: str) -> Any:
    if not Path(name).exists():
        _require_on_hub(name)
    config = from_pretrained(AutoConfig, name)
    if config.num_labels < 2 or config.problem_type == "regression":
        raise UserError(f"{name}: gives scores, not probabilities of labels")
    if len(set(labels_of(config))) < config.num_labels:
        raise UserError(f"{name}: two of its labels have one name: {', '.join(labels_of(config))}")
    return config


def labels_of(config: Any) -> list[str]:
    return [str(label).lower() for _, label in sorted(config.id2label.items())]


def _require_on_hub(name: str) -> None:
    """Asks once, as the name may be a mistyped path, and a download would retry for minutes."""
    try:
        if not isinstance(huggingface_hub.try_to_load_from_cache(name, "config.json"), str):
            url = huggingface_hub.hf_hub_url(name, "config.json")
            huggingface_hub.get_hf_file_metadata(url, timeout=HUB_SECONDS)
    except Exception as error:  # the hub passes on its HTTP client's, which change with its version
        cause = str(error).strip().partition("\n")[0]
        raise Unreachable(
            f"{name}: no such directory, nor a Hugging Face model that can be downloaded. With no"
            f" network here, run 'hf download {name} --local-dir DIR' elsewhere. ({cause})"
        ) from None
