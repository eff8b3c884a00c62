import itertools

import pytest
import torch

from sertk.asr.arpa import arpa_lines
from sertk.asr.beam_search import BeamSearch
from sertk.asr.best_path import Run, best_paths, greedy
from sertk.asr.tokens import Tokens
from sertk.asr.train_tokens import learn_tokens
from sertk.core.errors import UserError
from sertk.core.files import write_json
from sertk.core.settings import DecodingSettings, TokenSettings
from sertk.data.speech_splits import Split
from tests.support import brute_force_decode, sertk


@pytest.fixture
def tokens(tmp_path):
    learn_tokens(["天天气", "田"], "character", TokenSettings(), tmp_path / "tokens.model")
    return Tokens(tmp_path / "tokens.model")


@pytest.fixture
def search(tmp_path):
    def with_model(tokens, sentences, **settings):
        (tmp_path / "lm.arpa").write_text("\n".join(arpa_lines(sentences, 2)) + "\n", "utf-8")
        return BeamSearch(tokens, DecodingSettings(**settings), tmp_path / "lm.arpa")

    return with_model


def spoken(tokens, *frames):
    """Log probabilities of one utterance, from each frame's likely pieces."""
    probs = torch.full((1, len(frames), len(tokens)), 1e-9)
    for time, pieces in enumerate(frames):
        for piece, probability in pieces.items():
            probs[0, time, tokens.number(piece)] = probability
    return probs.log(), torch.tensor([len(frames)])


@pytest.mark.parametrize("seed", range(8))
def test_the_best_path_is_the_one_that_brute_force_finds(seed, tokens, search, tmp_path):
    decode = search(
        tokens, ["天气", "天气", "田", "天天气"], lm_weight=0.8, beam=50, blank_penalty=0
    )
    torch.manual_seed(seed)
    log_probs = (2 * torch.randn(1, 7, 4)).log_softmax(2)
    arpa = (tmp_path / "lm.arpa").read_text("utf-8")
    best = brute_force_decode(log_probs[0, :5].tolist(), tokens, arpa, 0.8)
    assert decode(log_probs, torch.tensor([5])) == [best]


def test_a_model_of_no_weight_leaves_the_greedy_path_and_its_times(tokens, search):
    decode = search(tokens, ["天气田"], lm_weight=1e-3)
    torch.manual_seed(0)
    log_probs, lengths = (3 * torch.randn(4, 30, 4)).log_softmax(2), torch.tensor([1, 30, 9, 2])
    assert decode.best_paths(log_probs, lengths) == best_paths(log_probs, lengths)


def test_a_model_of_whole_words_settles_a_sound_alike(tokens, search):
    decode = search(tokens, [["天气"], ["晴天", "田"]])
    speech = spoken(tokens, {"田": 0.6, "天": 0.4}, {"气": 1}, {"气": 1})
    assert tokens.decode(greedy(*speech)[0]) == "田气"
    assert decode.best_paths(*speech) == [
        [Run(tokens.number("天"), 0, 1), Run(tokens.number("气"), 1, 3)]
    ]


def test_the_models_cost_deletes_no_token_unless_the_blank_goes_free(tokens, search):
    speech = spoken(tokens, {"天": 0.6, "<unk>": 0.4}, {"气": 0.6, "<unk>": 0.4})
    sentences = ["".join(sentence) for sentence in itertools.product("天气田", repeat=6)]
    assert tokens.decode(search(tokens, sentences, lm_weight=0.4)(*speech)[0]) == "天气"
    assert search(tokens, sentences, lm_weight=0.4, blank_penalty=0)(*speech) != greedy(*speech)


def test_words_in_capitals_and_words_that_begin_others(search, tmp_path):
    learn_tokens(["an ant", "a tan"], "word", TokenSettings(kind="char"), tmp_path / "letters")
    tokens = Tokens(tmp_path / "letters")
    decode = search(tokens, [["AN", "ANT"], ["A", "an", "<UNK>", "zoo"]])
    frames = [{piece: 1} for piece in tokens.pieces("a an")] + [{"▁": 1}, {"a": 1}]
    speech = spoken(tokens, *frames, {"t": 0.6, "n": 0.4}, {"t": 1})
    assert tokens.decode(greedy(*speech)[0]) == "a an at"
    assert tokens.decode(decode(*speech)[0]) == "a an ant"


def test_a_model_of_another_language_is_refused(tokens, search):
    with pytest.raises(UserError, match=r"lm\.arpa: the recogniser's tokens spell none"):
        search(tokens, [["hello"]])


def test_a_model_of_the_transcripts_lets_unseen_words_through(tmp_path):
    splits, token_dir, lm = (tmp_path / name for name in ("splits", "tokens", "lm"))
    splits.mkdir()
    write_json(splits / "split.json", Split("typed", "word", True, []))
    (splits / "train.txt").write_text("1 the cat sat\n2 the dog sang\n3 a cat and a dog\n")
    sertk("train-tokens", "--set", "tokens.bpe_size=20", splits, token_dir)
    sertk("train-lm", "--set", "decoding.lm_order=2", "--tokens", token_dir, splits, lm)
    tokens = Tokens(token_dir / "tokens.model")
    frames = [frame for p in tokens.pieces("the cats") for frame in ({p: 1}, {"<unk>": 1})]
    decode = BeamSearch(tokens, DecodingSettings(), lm / "lm.arpa")
    assert tokens.decode(decode(*spoken(tokens, *frames))[0]) == "the cats"
