"""Needs k2: `make test-k2` builds an environment, or run `pytest tests/k2` in one of yours."""

import numpy as np
import pytest
import torch

from sertk.asr import ctc
from sertk.asr.arpa import arpa_lines
from sertk.asr.beam_search import BeamSearch
from sertk.asr.best_path import greedy
from sertk.asr.k2_graphs import LatticeDecoder, k2_loss
from sertk.asr.tokens import Tokens
from sertk.asr.train_tokens import learn_tokens
from sertk.core.settings import DecodingSettings, TokenSettings
from sertk.nn.weights import choose_device
from tests.support import ROOT, brute_force_decode, config, read_json, run


@pytest.mark.parametrize(("seed", "vocabulary"), [(0, 3), (1, 6), (2, 40), (3, 4335)])
def test_loss_and_gradients_equal_torchs(seed, vocabulary):
    random = np.random.default_rng(seed)
    targets = [random.integers(1, vocabulary, random.integers(1, 9)).tolist() for _ in range(5)]
    spare_frames = [0, 7, 1, 30, 4]
    lengths = torch.tensor([ctc.frames_needed(t) + n for t, n in zip(targets, spare_frames)])
    values = random.normal(scale=3, size=(5, lengths.max(), vocabulary))
    logits = torch.tensor(values, dtype=torch.float32, device=choose_device(), requires_grad=True)
    ours, theirs = (
        loss(logits.log_softmax(2), lengths, targets) for loss in (k2_loss, ctc.torch_loss)
    )
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)
    gradients = [torch.autograd.grad(loss, logits)[0] for loss in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=5e-4, rtol=0)


@pytest.fixture
def tokens(tmp_path):
    learn_tokens(["天天气", "田"], "character", TokenSettings(), tmp_path / "tokens.model")
    return Tokens(tmp_path / "tokens.model")


def decoder(tokens, tmp_path, sentences, **settings):
    (tmp_path / "lm.arpa").write_text("\n".join(arpa_lines(sentences, 2)) + "\n", "utf-8")
    return LatticeDecoder(tokens, DecodingSettings(**settings), tmp_path / "lm.arpa")


def test_with_no_model_a_lattices_best_path_is_the_greedy_one(tokens):
    torch.manual_seed(0)
    log_probs, lengths = (
        (3 * torch.randn(6, 30, 4)).log_softmax(2),
        torch.tensor([1, 30, 9, 2, 17, 30]),
    )
    decoded = LatticeDecoder(tokens, DecodingSettings(), None)(
        log_probs.to(choose_device()), lengths
    )
    assert decoded == greedy(log_probs, lengths)


@pytest.mark.parametrize("seed", range(8))
def test_with_a_model_the_best_path_is_the_one_that_brute_force_finds(seed, tokens, tmp_path):
    decode = decoder(
        tokens, tmp_path, ["天气", "天气", "田", "天天气"], lm_weight=0.8, beam=50, blank_penalty=0
    )
    torch.manual_seed(seed)
    log_probs, arpa = (
        (2 * torch.randn(1, 5, 4)).log_softmax(2),
        (tmp_path / "lm.arpa").read_text("utf-8"),
    )

    best = brute_force_decode(log_probs[0], tokens, arpa, 0.8)
    assert decode(log_probs, torch.tensor([5])) == [best]


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_k2_and_beam_search_agree(seed, order, tokens, tmp_path):
    """On words of several tokens, some of which begin others."""
    random = np.random.default_rng(seed)
    words = ["天", "气", "田", "天气", "天气田", "田天", "气气"]
    sentences = [random.choice(words, random.integers(1, 6)).tolist() for _ in range(40)]
    (tmp_path / "lm.arpa").write_text("\n".join(arpa_lines(sentences, order)) + "\n", "utf-8")
    options = tokens, DecodingSettings(lm_weight=0.8, beam=30), tmp_path / "lm.arpa"
    torch.manual_seed(seed)
    log_probs = (3 * torch.randn(6, 25, 4)).log_softmax(2).to(choose_device())
    lengths = torch.tensor([25, 1, 9, 2, 17, 25])
    assert LatticeDecoder(*options)(log_probs, lengths) == BeamSearch(*options)(log_probs, lengths)


def test_a_model_of_whole_words_settles_a_sound_alike(tokens, tmp_path, caplog):
    wrong, right, air = (tokens.encode(character)[0] for character in "田天气")
    probs = torch.full((1, 2, 4), 1e-9)
    probs[0, 0, wrong], probs[0, 0, right], probs[0, 1, air] = 0.6, 0.4, 1
    decode = decoder(tokens, tmp_path, [["天气"], ["晴天", "田"]])
    assert greedy(probs.log(), torch.tensor([2])) == [[wrong, air]]
    assert decode(probs.log(), torch.tensor([2])) == [[right, air]]
    assert decode(probs.log()[:, 1:], torch.tensor([1])) == [[air]]
    assert "decoding without it" in caplog.text


def test_the_recipe_trains_and_decodes_through_k2(tmp_path):
    recipe = ROOT / "egs/aishell_sentiment/run.sh", "--corpus", "demo", "--systems", "asr"
    options = "--work-dir", tmp_path, "--stop-stage", "6"
    run(*recipe, *options)
    plain = read_json(tmp_path / "exp/asr/metrics.json")["error_rate"]
    assert "CTC loss: k2's" in (tmp_path / "exp/log/train_asr.log").read_text()
    assert plain < 30

    run(*recipe, *options, "--config", config(tmp_path, decoding={"lm_order": 3}))
    assert "up to date" in (tmp_path / "exp/log/train_asr.log").read_text()
    assert (
        "k2 lattices, with data/lm/lm.arpa" in (tmp_path / "exp/log/decode_asr.1.log").read_text()
    )
    assert read_json(tmp_path / "exp/asr/metrics.json")["error_rate"] <= plain
