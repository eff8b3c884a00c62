import threading

import numpy as np
import pytest
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from sertk.nn.eight_bits import (
    EightBitLinear,
    infer_each,
    quantise_linear_layers,
)
from sertk.sentiment.classify_text import load_sentiment_model


@pytest.mark.parametrize("has_bias", [True, False])
@torch.no_grad()
def test_rows_of_any_size_keep_their_precision_and_ignore_their_batch(has_bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 300, has_bias)
    layer.weight[0] = 0
    rows = torch.randn(5, 256) * torch.tensor([0, 1e-3, 1, 1, 1e4])[:, None]
    rows[3] = -rows[3].abs()
    quantised = EightBitLinear(layer, np.array([7, 3]))
    expected, found = layer(rows), quantised(rows)
    assert ((found - expected).norm(dim=1) <= 0.02 * expected.norm(dim=1)).all()
    assert torch.equal(torch.cat([quantised(row[None, None])[0] for row in rows]), found)


def test_only_wide_layers_are_quantised():
    network = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.Linear(256, 2))
    quantise_linear_layers(network, lambda: network(torch.ones(256)))
    assert list(map(type, network)) == [EightBitLinear, torch.nn.Linear]


@torch.no_grad()
def test_a_few_large_channels_do_not_drown_the_rest():
    torch.manual_seed(0)
    rows = torch.randn(20, 256) + 300 * (torch.arange(256) % 100 == 0)
    layer = torch.nn.Linear(256, 256)
    plain, mixed = EightBitLinear(layer, np.array([1])), torch.nn.Sequential(layer)
    quantise_linear_layers(mixed, lambda: mixed(rows[:2]))
    errors = [
        (net(rows) - layer(rows)).std() / layer(rows).std(dim=0).mean() for net in (plain, mixed)
    ]
    assert errors[0] > 0.5
    assert 0 < errors[1] < 0.02


@pytest.mark.parametrize("family", ["Roberta", "DebertaV2", "ModernBert", "T5"])
def test_a_wide_classifier_stays_near_transformers_and_ignores_other_texts(family, tmp_path):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    tokenizer = transformers.RobertaTokenizer({t: n for n, t in enumerate(tokens)}, merges=[])
    sizes = {"hidden_size": 256, "num_hidden_layers": 1, "num_attention_heads": 4}
    sizes |= (
        {"d_ff": 256, "num_decoder_layers": 1} if family == "T5" else {"intermediate_size": 256}
    )
    special = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 0}
    shape = getattr(transformers, f"{family}Config")(vocab_size=len(tokens), **sizes, **special)
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(shape).eval()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    texts, model = (
        ["good", "so bad", "poor", "well, it may do"],
        load_sentiment_model(str(tmp_path)),
    )
    logits = [network(tokenizer(text, return_tensors="pt").input_ids).logits for text in texts]
    expected, found = torch.cat(logits).softmax(1).detach().numpy(), model.probabilities(texts)
    assert 1e-7 < abs(found - expected).max() < 0.01
    assert found[2] == pytest.approx(model.probabilities(["poor"])[0], abs=1e-6)


def test_each_item_gets_one_thread_and_the_callers_threads_come_back(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    together, before = threading.Barrier(2, timeout=30), torch.get_num_threads()

    def look(item):
        together.wait()
        return item, torch.get_num_threads(), torch.is_grad_enabled()

    torch.set_num_threads(3)
    try:
        assert list(infer_each(look, "ab", torch.device("cpu"))) == [(x, 1, False) for x in "ab"]
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
