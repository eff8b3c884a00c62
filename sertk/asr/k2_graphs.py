"""All that touches k2: the CTC loss on graphs, and lattice decoding with an n-gram model."""

import logging
from collections.abc import Sequence
from pathlib import Path

import k2
import torch

from sertk.asr.lang import Lang, read_lang
from sertk.asr.tokens import BLANK, Tokens
from sertk.core.settings import DecodingSettings

log = logging.getLogger(__name__)
UNPRUNED = 1e4  # a beam that keeps every path of any weight, so that the loss is exact
MIN_STATES, MAX_STATES = 30, 10_000
# The modified topology lets a held token count twice at no cost; this breaks that tie.
TOKEN_PENALTY = 1e-3


def _dense(log_probs: torch.Tensor, lengths: torch.Tensor) -> tuple[k2.DenseFsaVec, list[int]]:
    """k2 wants the longest first; the list gives the utterances in that order."""
    lengths, order = lengths.cpu().sort(descending=True, stable=True)
    segments = torch.stack([order, torch.zeros_like(order), lengths], dim=1).int()
    return k2.DenseFsaVec(log_probs, segments), order.tolist()


def k2_loss(
    log_probs: torch.Tensor, lengths: torch.Tensor, targets: Sequence[list[int]]
) -> torch.Tensor:
    dense, order = _dense(log_probs, lengths)
    graphs = k2.ctc_graph([targets[index] for index in order], device=log_probs.device)
    loss: torch.Tensor = k2.ctc_loss(graphs, dense, output_beam=UNPRUNED, reduction="sum")
    return loss


class LatticeDecoder:
    """Prunes a token lattice out of the network's output, then rescores it with L and G.

    Composing the model with each lattice, and not with the topology, keeps the graphs small.
    """

    def __init__(self, tokens: Tokens, settings: DecodingSettings, arpa: Path | None) -> None:
        self._settings = settings
        # The standard topology has an arc for every pair of tokens: 19 million for AISHELL-1.
        topology = k2.ctc_topo(len(tokens) - 1, modified=True)
        topology.scores -= TOKEN_PENALTY * (topology.aux_labels > 0)
        self._topology = k2.create_fsa_vec([k2.arc_sort(topology)])
        self._language, self._blank_penalty = None, 0.0
        if arpa:
            lang = read_lang(arpa, tokens)
            self._language = _language_graphs(lang, settings.lm_weight)
            self._blank_penalty = lang.blank_penalty(settings)

    def __call__(self, log_probs: torch.Tensor, lengths: torch.Tensor) -> list[list[int]]:
        kept = min(self._settings.tokens_per_frame, log_probs.shape[2])
        lowest = log_probs.topk(kept, dim=2).values[..., -1:]
        pruned = log_probs.masked_fill(log_probs < lowest, -torch.inf)
        pruned[..., BLANK] -= self._blank_penalty
        self._topology = self._topology.to(pruned.device)
        return [self._decode(row[None], length[None]) for row, length in zip(pruned, lengths)]

    def _decode(self, log_probs: torch.Tensor, length: torch.Tensor) -> list[int]:
        beam = self._settings.beam
        dense, _ = _dense(log_probs, length)
        lattice = k2.intersect_dense_pruned(
            self._topology, dense, beam, beam, MIN_STATES, MAX_STATES
        ).to("cpu")  # k2 composes with epsilons only there
        lattice.tokens = lattice.aux_labels.clone()
        if self._language:
            rescored = lattice
            for graph in self._language:
                rescored = k2.connect(k2.intersect(_outputs(rescored), graph))
            if rescored.num_arcs:
                lattice = k2.top_sort(rescored)
            else:
                log.warning("no path spells the language model's words; decoding without it")
        best = k2.shortest_path(lattice, use_double_scores=True)
        return [token for token in best.tokens.tolist() if token > BLANK]


def _outputs(lattice: k2.Fsa) -> k2.Fsa:
    """An acceptor of the lattice's output labels, which keeps its scores and its tokens."""
    acceptor = k2.invert(lattice)
    del acceptor.aux_labels
    return k2.arc_sort(acceptor)


def _language_graphs(lang: Lang, weight: float) -> tuple[k2.Fsa, k2.Fsa]:
    """The lexicon L, from tokens to the model's words, and the grammar G over those."""
    # The output side has no back-off symbols, so it is the acceptor wanted.
    grammar = k2.invert(k2.Fsa.from_openfst(lang.grammar, acceptor=False))
    del grammar.aux_labels
    grammar.scores *= weight
    lexicon = _lexicon(lang.spellings)
    return k2.arc_sort(k2.create_fsa_vec([lexicon])), k2.arc_sort(k2.create_fsa_vec([grammar]))


def _lexicon(spellings: Sequence[list[int]]) -> k2.Fsa:
    """A prefix tree, whose last arcs name the word and lead back to its root."""
    children: dict[tuple[int, int], int] = {}
    arcs = []
    for word, (*prefix, last) in enumerate(spellings, 1):
        state = 0
        for token in prefix:
            state = children.setdefault((state, token), len(children) + 1)
        arcs.append((state, 0, last, word))
    final = len(children) + 1
    arcs += [(state, child, token, 0) for (state, token), child in children.items()]
    lines = [" ".join(map(str, (*arc, 0))) for arc in sorted([*arcs, (0, final, -1, -1)])]
    return k2.Fsa.from_str("\n".join([*lines, str(final)]), acceptor=False)
