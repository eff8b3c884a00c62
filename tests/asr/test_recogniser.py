import copy
import gzip
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sertk.asr import ctc, k2_support
from sertk.asr.arpa import arpa_lines, copy_arpa
from sertk.asr.best_path import greedy
from sertk.asr.cnn_bigru import Block, CnnBiGru
from sertk.asr.tokens import BLANK, Tokens
from sertk.asr.train_tokens import learn_tokens
from sertk.core.errors import UserError
from sertk.core.settings import AsrSettings, DecodingSettings, TokenSettings
from sertk.nn.products import fast_products
from sertk.nn.spec_augment import spec_augment
from tests.support import word_log10


def test_the_default_is_the_papers_network():
    network = CnnBiGru(AsrSettings(), 39, 4335)
    kernels = [tuple(block.convolution.weight.shape[::2]) for block in network.blocks]
    assert kernels == [(64, 3), (64, 2), (64, 2)]
    assert (len(network.grus), network.output.weight.shape) == (1, (4335, 2 * 768))


def test_a_block_equals_the_papers_order_of_plain_layers():
    torch.manual_seed(0)
    block, batch = Block(3, 4, frames=2, time_pooling=2), torch.randn(2, 9, 7, 3)
    padded = torch.nn.functional.pad(batch.permute(0, 3, 1, 2), (1, 1, 0, 1))
    normal = copy.deepcopy(block.norm)(torch.nn.functional.conv2d(padded, block.convolution.weight))
    expected = torch.nn.functional.max_pool2d(normal.relu(), 2, ceil_mode=True)
    torch.testing.assert_close(block(batch, torch.tensor([9, 9]))[0], expected.permute(0, 2, 3, 1))


@pytest.mark.parametrize(("blocks", "gru_layers"), [(0, 1), (2, 0), (3, 1), (5, 2)])
def test_padding_changes_nothing(blocks, gru_layers):
    torch.manual_seed(0)
    network = CnnBiGru(AsrSettings(blocks, 4, gru_layers, 8, dropout=0), 39, 6)
    network.mean += 3
    batch, lengths = torch.randn(4, 40, 39), torch.tensor([23, 1, 6, 21])
    twin = copy.deepcopy(network)
    network(batch, lengths), twin(batch[:, :23], lengths)
    torch.testing.assert_close(network.state_dict(), twin.state_dict())
    together, sizes = network.eval()(batch, lengths)
    assert sizes.tolist() == [math.ceil(n / network.subsampling) for n in lengths.tolist()]
    assert network.subsampling == (4 if blocks else 1)
    for row, length in enumerate(lengths):
        single, _ = network(batch[row, None, :length], length[None])
        torch.testing.assert_close(together[row, : sizes[row]], single[0])


def test_a_cpus_fast_products_give_nearly_the_same_gradients():
    torch.manual_seed(0)
    network = CnnBiGru(AsrSettings(2, 4, 1, 128, dropout=0), 39, 6)
    batch, lengths = torch.randn(4, 40, 39), torch.tensor([23, 40, 16, 21])

    def gradients(width):
        with fast_products(torch.device("cpu"), width):
            log_probs, sizes = network(batch, lengths)
        loss = ctc.torch_loss(log_probs, sizes, [[1, 2]] * 4)
        return torch.autograd.grad(loss, list(network.parameters()))

    for single, fast in zip(gradients(1), gradients(256)):
        assert torch.cosine_similarity(single.flatten(), fast.flatten(), dim=0) > 0.98


@given(st.lists(st.integers(1, 3), min_size=2, max_size=8))
def test_the_frames_needed_are_the_fewest_with_a_finite_loss(target):
    log_probs, needed = torch.zeros(1, 20, 4).log_softmax(2), ctc.frames_needed(target)
    losses = [ctc.torch_loss(log_probs, torch.tensor([n]), [target]) for n in (needed - 1, needed)]
    assert [math.isfinite(loss) for loss in losses] == [False, True]


def test_greedy_decoding_merges_repeats_and_ignores_padding():
    log_probs = torch.eye(3)[torch.tensor([[1, 1, 0, 1, 2, 2, 1]])]
    assert greedy(log_probs, torch.tensor([6])) == [[1, 1, 2]]


def test_what_needs_k2_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setattr(k2_support, "has_k2", lambda: False)
    with pytest.raises(UserError, match=r"needs k2.*Install the wheel"):
        ctc.choose_loss("k2")
    with pytest.raises(UserError, match="lattice decoding needs k2"):
        ctc.choose_decoder(None, DecodingSettings(method="lattice"), tmp_path)


@pytest.mark.parametrize(
    ("texts", "unit", "kind", "size"),
    [
        (["今天天气", "天真"], "character", "char", 5),
        (["one two", "two one one"], "word", "word", 3),
        (["a cat sat", "the dog's hat"], "word", "bpe", None),
    ],
)
def test_tokens_suit_the_text_and_spell_it_back(texts, unit, kind, size, tmp_path):
    assert learn_tokens(texts, unit, TokenSettings(), tmp_path / "t") == kind
    tokens = Tokens(tmp_path / "t")
    assert size in (None, len(tokens))
    assert [tokens.decode(tokens.encode(text)) for text in texts] == texts
    assert BLANK in tokens.encode("雨")


@pytest.mark.parametrize(("frames", "time_share"), [(400, 0.1), (400, 0), (9, 0.1), (101, 0.5)])
def test_masks_keep_to_their_shares(frames, time_share):
    torch.manual_seed(0)
    features = torch.randn(frames, 40)
    masks = [spec_augment(features, time_share, 0.2) != features for _ in range(50)]
    most_frames = max(mask.all(dim=1).sum() for mask in masks)
    assert int(time_share * frames) // 2 <= most_frames <= time_share * frames
    assert 4 < max(mask.all(dim=0).sum() for mask in masks) <= 8


@given(
    st.lists(st.text("abc", min_size=1, max_size=6), min_size=1, max_size=8),
    st.integers(1, 4),
    st.text("abc", max_size=3),
)
def test_the_language_models_probabilities_sum_to_one(sentences, order, history):
    arpa, words = (
        "\n".join(arpa_lines(sentences, order, "ad")),
        {*"".join(sentences), *"ad", "</s>"},
    )
    total = sum(10 ** word_log10(arpa, ("<s>", *history), word) for word in words)
    assert total == pytest.approx(1, abs=1e-4)


ARPA = "\n".join(arpa_lines(["ab", "b"], 2))


@pytest.mark.parametrize(
    "saved",
    [
        ARPA.replace("\n", "\r\n"),
        "\ufeff" + ARPA.replace("\t", "  ").replace("\n", " \n "),
        "As CMU's toolkit writes it:\nngram 1=7\n\\1-grams:\np_1 wd_1\n\n" + ARPA,
        ARPA.replace("a b", "a b\t-0.5"),
    ],
)
def test_an_arpa_file_reads_alike_however_it_was_saved(saved, tmp_path):
    (tmp_path / "clean").write_text(ARPA)
    (tmp_path / "saved.gz").write_bytes(gzip.compress(saved.encode()))
    assert list(copy_arpa(tmp_path / "clean", tmp_path / "1")) == ["<s>", "</s>", "a", "b"]
    copy_arpa(tmp_path / "saved.gz", tmp_path / "2")
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


@pytest.mark.parametrize(
    "faulty",
    [
        "",
        ARPA[:-30],
        ARPA.replace("ngram 1=4", "ngram 1=5"),
        ARPA.replace("ngram 1=4", "ngram 1=3"),
        ARPA.replace("ngram 1=4", "ngram 1=50000001"),
        ARPA.replace("\ta b", ""),
        ARPA.replace("</s>", "c"),
        ARPA.replace("<s>", "c"),
        ARPA.replace("a\t", "#0\t"),
        ARPA.replace("a\t", "a\tx"),
        ARPA.replace("\\2-", "\\3-"),
    ],
)
def test_a_faulty_arpa_file_is_refused(faulty, tmp_path):
    (tmp_path / "lm.arpa").write_text(faulty)
    with pytest.raises(UserError, match=r"lm\.arpa.*ARPA"):
        copy_arpa(tmp_path / "lm.arpa", tmp_path / "copy")
