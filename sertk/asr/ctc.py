"""Chooses the CTC loss and the decoder: k2's where it is installed, and otherwise others."""

import itertools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from sertk.asr.best_path import greedy
from sertk.asr.k2_support import has_k2, require_k2
from sertk.asr.tokens import BLANK, Tokens
from sertk.core.errors import UserError
from sertk.core.settings import DecodingSettings

log = logging.getLogger(__name__)
# Both take log probabilities (batch, time, token) and their lengths.
Loss = Callable[[torch.Tensor, torch.Tensor, Sequence[list[int]]], torch.Tensor]
Decoder = Callable[[torch.Tensor, torch.Tensor], list[list[int]]]


def frames_needed(target: Sequence[int]) -> int:
    """A blank must stand between two equal tokens."""
    return len(target) + sum(a == b for a, b in itertools.pairwise(target))


def torch_loss(
    log_probs: torch.Tensor, lengths: torch.Tensor, targets: Sequence[list[int]]
) -> torch.Tensor:
    joined = torch.tensor([token for target in targets for token in target], dtype=torch.long)
    sizes = torch.tensor([len(target) for target in targets])
    return torch.nn.functional.ctc_loss(
        log_probs.transpose(0, 1), joined.to(log_probs.device), lengths, sizes, BLANK, "sum"
    )


def choose_loss(wanted: str) -> Loss:
    if wanted == "torch" or (wanted == "auto" and not has_k2()):
        log.info("CTC loss: torch's%s", "" if has_k2() else ", as k2 is not installed")
        return torch_loss
    require_k2("asr_training.loss 'k2'")
    from sertk.asr.k2_graphs import k2_loss

    log.info("CTC loss: k2's")
    return k2_loss


def choose_decoder(tokens: Tokens, settings: DecodingSettings, arpa: Path | None) -> Decoder:
    if arpa and settings.method == "greedy":
        raise UserError("decoding.method is 'greedy', which cannot use a language model")
    if settings.method == "lattice" or (settings.method == "auto" and has_k2()):
        require_k2("lattice decoding")
        from sertk.asr.k2_graphs import LatticeDecoder

        log.info("decoding: k2 lattices, with %s", arpa or "no language model")
        return LatticeDecoder(tokens, settings, arpa)
    if arpa:
        from sertk.asr.beam_search import BeamSearch

        log.info("decoding: beam search, with %s", arpa)
        return BeamSearch(tokens, settings, arpa)
    log.info("decoding: greedy")  # with no language model, a beam would find the same path
    return greedy
