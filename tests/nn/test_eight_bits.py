import threading

import pytest
import torch

from sertk.nn.eight_bits import EightBitLinear, infer_each, quantise_linear_layers


@pytest.mark.parametrize("has_bias", [True, False])
@torch.no_grad()
def test_rows_of_any_size_keep_their_precision_and_ignore_their_batch(has_bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 300, has_bias)
    layer.weight[0] = 0
    rows = torch.randn(5, 256) * torch.tensor([0, 1e-3, 1, 1, 1e4])[:, None]
    rows[3] = -rows[3].abs()
    quantised = EightBitLinear(layer)
    expected, found = layer(rows), quantised(rows)
    assert ((found - expected).norm(dim=1) <= 0.02 * expected.norm(dim=1)).all()
    assert torch.equal(torch.cat([quantised(row[None, None])[0] for row in rows]), found)


def test_only_wide_layers_are_quantised():
    network = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.Linear(256, 2))
    quantise_linear_layers(network)
    assert list(map(type, network)) == [EightBitLinear, torch.nn.Linear]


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
