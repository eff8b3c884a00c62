"""An epoch of the paper's recogniser, on sentences of 2 to 15 seconds and 4,335 tokens."""

import logging
import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speech import RATE, clips
from benchmarks.timing import Case, Trial
from sertk.core.arrays import Floats
from sertk.core.files import write_json
from sertk.core.settings import AsrSettings, AsrTrainingSettings, MfccSettings, TokenSettings
from sertk.core.specifiers import WriteTarget
from sertk.core.tables import write_keyed_lines
from sertk.features import feature_directory
from sertk.features.archives import write_archive
from sertk.features.mfcc import Mfcc

BATCHES, SENTENCES_PER_BATCH = 24, 8
CHARACTERS = [chr(0x4E00 + number) for number in range(4334)]
CHARACTERS_PER_SECOND = 3
MFCC = MfccSettings(frame_length_ms=25, frame_shift_ms=10, mel_bins=23, cepstra=13)


def asr_train_vs_plain(trial: Trial) -> Iterator[Case]:
    """Both sides take about as many steps. Ours also reads from disk and applies SpecAugment."""
    import torch

    from sertk.asr import ctc_training
    from sertk.asr.cnn_bigru import CnnBiGru
    from sertk.asr.tokens import Tokens
    from sertk.asr.train_tokens import learn_tokens

    logging.disable(logging.INFO)
    random = np.random.default_rng(0)
    seconds = random.uniform(2, 15, math.ceil(BATCHES * trial.scale) * SENTENCES_PER_BATCH)
    samples = np.concatenate(clips(trial.audio, seconds.sum()))
    cuts = np.split(samples, np.cumsum(seconds * RATE).astype(int))[:-1]
    features = {f"s{number:03}": Mfcc(MFCC)(cut) for number, cut in enumerate(cuts)}
    sizes = (seconds * CHARACTERS_PER_SECOND).astype(int)
    texts = {name: "".join(random.choice(CHARACTERS, n)) for name, n in zip(features, sizes)}
    batch_seconds = SENTENCES_PER_BATCH * seconds.mean()
    settings = AsrTrainingSettings(epochs=1, batch_seconds=batch_seconds, speeds=(), loss="torch")
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        _dump(features, directory)
        learn_tokens(CHARACTERS, "character", TokenSettings(), directory / "tokens")
        tokens, speech = (
            Tokens(directory / "tokens"),
            ctc_training.Speech.read(directory, texts, ()),
        )
        network = CnnBiGru(AsrSettings(), MFCC.dimension, len(tokens))
        task = ctc_training.training_task(network, tokens, speech, settings, seed=0)
        examples = [
            (torch.from_numpy(features[name]), torch.tensor(tokens.encode(text)))
            for name, text in texts.items()
        ]
        plain = _plain_network(len(tokens))
        _plain_epoch(plain, examples[:SENTENCES_PER_BATCH])
        first = task.batches(1)[:1]
        ctc_training.fit(network, replace(task, batches=lambda _: first), settings, None)
        timing = trial.race(
            lambda: _plain_epoch(plain, examples),
            lambda: ctc_training.fit(network, task, settings, None),
            agree=lambda *_: _size(plain) == _size(network),
            rounds=1,
        )
    yield Case("sentences", seconds.sum(), "seconds of audio", timing)


def _dump(features: dict[str, Floats], directory: Path) -> None:
    write_archive(
        WriteTarget(str(directory / "ark"), str(directory / feature_directory.INDEX)),
        features.items(),
    )
    write_keyed_lines(
        directory / feature_directory.FRAME_COUNTS, ((k, len(m)) for k, m in features.items())
    )
    write_json(directory / feature_directory.SETTINGS, MFCC)


def _size(network: Any) -> int:
    return sum(weight.numel() for weight in network.parameters())


def _plain_network(outputs: int) -> Any:
    from torch import nn

    blocks = [
        nn.Sequential(
            nn.Conv2d(maps, 64, (frames, 3), padding="same", bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.MaxPool2d((pooling, 2), ceil_mode=True),
        )
        for maps, frames, pooling in ((1, 3, 2), (64, 2, 2), (64, 2, 1))
    ]
    gru = nn.GRU(64 * 5, 768, batch_first=True, bidirectional=True)
    return nn.ModuleList(
        [nn.Sequential(*blocks), gru, nn.Dropout(0.2), nn.Linear(2 * 768, outputs)]
    )


def _plain_epoch(network: Any, examples: list[Any]) -> None:
    """Padded batches of like length, through torch's own layers."""
    import torch
    from torch.nn.utils.rnn import pad_sequence

    cnn, gru, dropout, output = network
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    buckets = np.argsort([len(matrix) for matrix, _ in examples]).reshape(-1, SENTENCES_PER_BATCH)
    for rows in np.random.default_rng(0).permutation(buckets):
        features, targets = zip(*(examples[row] for row in rows))
        maps = cnn(pad_sequence(list(features), batch_first=True)[:, None])
        states, _ = gru(dropout(maps.transpose(1, 2).flatten(2)))
        log_probs = output(dropout(states)).log_softmax(2).transpose(0, 1)
        lengths = torch.tensor([(-(-len(f) // 4), len(t)) for f, t in zip(features, targets)])
        loss: Any = torch.nn.functional.ctc_loss(log_probs, torch.cat(targets), *lengths.T)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
