"""Finds the people who speak in two corpora, by the means of their embeddings."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.parallel import ordered_map, progress
from sertk.core.tables import folded
from sertk.data.corpus import Utterance
from sertk.data.manifests import UtteranceAudio
from sertk.data.merge_corpora import Link, Speaker
from sertk.data.utterance_audio import read_utterance_audio
from sertk.features.front_ends import SAMPLE_RATE
from sertk.speakers.speaker_encoder import speaker_encoder
from sertk.speakers.voice_features import voice_features

UTTERANCES_PER_SPEAKER, LONGEST_SECONDS = 12, 5
# Cosine similarities; docs/several-corpora.md has their errors. A shared name needs less.
SAME_VOICE, SAME_VOICE_AND_NAME = 0.92, 0.85


def match_voices(utterances: Sequence[Utterance]) -> Iterator[Link]:
    """Two voices must each be the other's nearest, or else share a name."""
    try:
        speaker_encoder()
    except UserError as error:
        raise UserError(f"{error}; or set corpus.match_voices to false, to go by names") from None
    corpora: dict[str, dict[str, Floats]] = defaultdict(dict)
    for (corpus, name), voice in mean_voices(utterances).items():
        corpora[corpus][name] = voice
    for corpus, other in itertools.combinations(corpora, 2):
        ours, theirs = corpora[corpus], corpora[other]
        namesakes = {folded(name): name for name in theirs}
        forth, back = _nearest(ours, theirs), _nearest(theirs, ours)
        for name, nearest in forth.items():
            tests = [(nearest, SAME_VOICE, "the voice")] if back[nearest] == name else []
            if namesake := namesakes.get(folded(name)):
                tests.append((namesake, SAME_VOICE_AND_NAME, "the name and the voice"))
            for match, threshold, evidence in tests:
                if (similarity := ours[name] @ theirs[match]) >= threshold:
                    yield (corpus, name), (other, match), f"{evidence}: {similarity:.2f}"


def _nearest(voices: dict[str, Floats], candidates: dict[str, Floats]) -> dict[str, str]:
    from sklearn.metrics import pairwise_distances_argmin

    names = list(candidates)
    indices = pairwise_distances_argmin(list(voices.values()), list(candidates.values()))
    return {name: names[index] for name, index in zip(voices, indices)}


def mean_voices(utterances: Sequence[Utterance]) -> dict[Speaker, Floats]:
    """Unit vectors, each from a sample of a speaker's utterances."""
    spoken = defaultdict(list)
    for u in sorted(utterances, key=lambda u: u.audio_hash):  # which is as good as at random
        spoken[u.corpus, u.speaker].append(u)
    sample = [u for own in spoken.values() for u in own[:UTTERANCES_PER_SPEAKER]]
    sample.sort(key=lambda u: u.path)

    def embed(item: tuple[str, Floats]) -> Floats:
        embeddings = voice_features(item[1][: LONGEST_SECONDS * SAMPLE_RATE]).embeddings
        return np.asarray(embeddings.mean(axis=0))

    audio = read_utterance_audio([UtteranceAudio.of(u) for u in sample], SAMPLE_RATE)
    vectors = defaultdict(list)
    for u, vector in zip(sample, progress(ordered_map(embed, audio), "voices", len(sample))):
        vectors[u.corpus, u.speaker].append(vector)
    sums = {speaker: np.sum(own, axis=0) for speaker, own in vectors.items()}
    return {speaker: total / np.linalg.norm(total) for speaker, total in sums.items()}
