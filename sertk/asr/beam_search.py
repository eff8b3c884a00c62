"""Beam search with an n-gram model: Kaldi's decoder on an HLG graph, by kaldifst."""

from collections import Counter
from pathlib import Path

import kaldi_decoder
import kaldifst
import numpy as np
import torch

from sertk.asr.best_path import Run
from sertk.asr.lang import Lang, read_lang
from sertk.asr.tokens import BLANK, Tokens
from sertk.core.arrays import Floats
from sertk.core.settings import DecodingSettings

EPSILON = 0  # so an FST's label for a token or a column is its number plus 1
MAX_ACTIVE = 7000


class BeamSearch:
    def __init__(self, tokens: Tokens, settings: DecodingSettings, arpa: Path) -> None:
        self._size, self._acoustic_scale = len(tokens), 1 / settings.lm_weight
        lang = read_lang(arpa, tokens)
        self._graph = compile_hlg(lang, len(tokens))
        self._blank_penalty = lang.blank_penalty(settings)
        beam = settings.beam * self._acoustic_scale
        # CTC often leaves few paths in the beam. A least number would then open it to every token.
        self._options = kaldi_decoder.FasterDecoderOptions(beam, MAX_ACTIVE, min_active=0)

    def __call__(self, log_probs: torch.Tensor, lengths: torch.Tensor) -> list[list[int]]:
        return [[run.token for run in runs] for runs in self.best_paths(log_probs, lengths)]

    def best_paths(self, log_probs: torch.Tensor, lengths: torch.Tensor) -> list[list[Run]]:
        scores = (log_probs * self._acoustic_scale).cpu().numpy()
        scores[..., BLANK] -= self._blank_penalty * self._acoustic_scale
        return [self._best_path(rows[:length]) for rows, length in zip(scores, lengths.tolist())]

    def _best_path(self, scores: Floats) -> list[Run]:
        """If the speech ends inside a word, the path does too."""
        decoder = kaldi_decoder.FasterDecoder(self._graph, self._options)
        decoder.decode(kaldi_decoder.DecodableCtc(np.tile(scores, 2)))  # see `_topology`
        _, labels, *_ = kaldifst.get_linear_symbol_sequence(decoder.get_best_path()[1])
        runs: list[Run] = []
        for frame, label in enumerate(labels):
            is_held, token = divmod(label - 1, self._size)
            if is_held:
                runs[-1] = runs[-1]._replace(end=frame + 1)
            elif token != BLANK:
                runs.append(Run(token, frame, frame + 1))
        return runs


def compile_hlg(lang: Lang, size: int) -> kaldifst.StdVectorFst:
    """H ∘ min(det(L ∘ G)), for `size` tokens."""
    lexicon, disambiguators = _lexicon(lang, size)
    grammar = kaldifst.compile(lang.grammar)
    kaldifst.arcsort(lexicon, "olabel")
    kaldifst.arcsort(grammar, "ilabel")
    lg = kaldifst.compose(lexicon, grammar, match_side="right")
    kaldifst.determinize_star(lg)
    kaldifst.minimize_encoded(lg)
    topology = _topology(size, disambiguators)
    kaldifst.arcsort(topology, "olabel")
    kaldifst.arcsort(lg, "ilabel")
    return kaldifst.compose(topology, lg, match_side="right")


def _lexicon(lang: Lang, size: int) -> tuple[kaldifst.StdVectorFst, range]:
    """L, from tokens to words, and its disambiguation symbols, of which the first is #0."""
    spellings = list(map(tuple, lang.spellings))
    prefixes = {spelling[:end] for spelling in spellings for end in range(1, len(spelling))}
    copies, seen = Counter(spellings), Counter[tuple[int, ...]]()
    back_off, states = size + 1, 0
    arcs = [(0, 0, back_off, lang.back_off)]
    for word, spelling in enumerate(spellings, 1):
        labels = [token + 1 for token in spelling]
        if spelling in prefixes or copies[spelling] > 1:  # or L ∘ G could not be determinised
            seen[spelling] += 1
            labels.append(back_off + seen[spelling])
        path = [0, *range(states + 1, states + len(labels)), 0]
        states += len(labels) - 1
        arcs += zip(path, path[1:], labels, [word] + [EPSILON] * (len(labels) - 1))
    return _looping_fst(arcs), range(back_off, back_off + max(seen.values(), default=0) + 1)


def _topology(size: int, disambiguators: range) -> kaldifst.StdVectorFst:
    """H, the compact CTC topology (Laptev et al. 2022), which grows only as the tokens do.

    A held token reads a second copy of the scores, so that a path's labels tell where each begins.
    """
    arcs = [(0, 0, BLANK + 1, EPSILON), *((0, 0, EPSILON, symbol) for symbol in disambiguators)]
    for token in range(1, size):
        arcs.append((0, token, token + 1, token + 1))
        arcs.append((token, token, size + token + 1, EPSILON))
        arcs.append((token, 0, EPSILON, EPSILON))
    return _looping_fst(arcs)


def _looping_fst(arcs: list[tuple[int, int, int, int]]) -> kaldifst.StdVectorFst:
    """From (source, target, input, output). State 0 is both the start and the end."""
    return kaldifst.compile("".join("{} {} {} {}\n".format(*arc) for arc in arcs) + "0\n")
