"""A pretrained encoder as a front end that gives frames, for a network to train on."""

import numpy as np
import torch
from torch.nn import functional

from sertk.core.arrays import Floats
from sertk.encoders.log_mel import levelled_log_mel
from sertk.encoders.wav2vec2 import Wav2Vec2
from sertk.encoders.whisper import Whisper
from sertk.features.front_ends import SAMPLE_RATE, FrontEnd
from sertk.features.levelling import SPEECH_DEVIATION, standardise
from sertk.features.trimming import LONGEST_WINDOW, equal_windows

FEWEST_SAMPLES = SAMPLE_RATE // 10  # the convolutions need more than one frame


def states_front_end(encoder: Whisper | Wav2Vec2) -> FrontEnd:
    """For a recogniser: the last layer's states, every 40 ms.

    Each utterance runs alone and on one thread, so its bits depend on no batch.
    """

    @torch.inference_mode()
    def encode(window: Floats) -> Floats:
        torch.set_num_threads(1)
        *_, (states, _) = encoder(torch.from_numpy(window))
        normal = functional.layer_norm(states, states.shape[1:])
        # The mean of each pair halves the disk and the training, and suffices for any tokens.
        pairs: Floats = functional.avg_pool1d(normal.T, 2, ceil_mode=True).T.cpu().numpy()
        return pairs

    def front_end(samples: Floats) -> Floats:
        levelled = SPEECH_DEVIATION * standardise(samples)
        padded = np.pad(levelled, (0, max(0, FEWEST_SAMPLES - len(samples))))
        return np.concatenate([encode(window) for window in equal_windows(padded, LONGEST_WINDOW)])

    return front_end


def frames_front_end(whisper: Whisper) -> FrontEnd:
    """For tuning the layers above these: the states of the levelled speech, as they are."""

    @torch.inference_mode()
    def encode(window: Floats) -> Floats:
        torch.set_num_threads(1)
        log_mel, _ = levelled_log_mel(window, whisper.mel_filters)
        *_, (states, _) = whisper.encode(torch.from_numpy(log_mel))
        frames: Floats = states.cpu().numpy()
        return frames

    return lambda samples: np.concatenate(list(map(encode, equal_windows(samples, LONGEST_WINDOW))))
