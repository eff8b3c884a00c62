import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sertk.nn.batching import bucket, length_mask
from sertk.nn.recurrent import Bidirectional


@pytest.mark.parametrize("kind", [torch.nn.GRU, torch.nn.LSTM])
def test_outputs_and_gradients_equal_torchs_packed_layer(kind):
    torch.manual_seed(0)
    ours, theirs = Bidirectional(kind, 5, 7).double(), kind(5, 7, bidirectional=True).double()
    for own, other in zip(ours.parameters(), theirs.parameters()):
        other.data.copy_(own.data)
    batch, lengths = torch.randn(4, 9, 5).double().requires_grad_(), torch.tensor([3, 9, 1, 6])
    packed = pack_padded_sequence(batch, lengths, batch_first=True, enforce_sorted=False)
    expected = pad_packed_sequence(theirs(packed)[0], batch_first=True)[0]
    found = ours(batch, lengths) * length_mask(lengths, 9)[..., None]
    torch.testing.assert_close(found, expected)
    weights = torch.randn_like(found)
    torch.testing.assert_close(
        torch.autograd.grad(found, [batch, *ours.parameters()], weights),
        torch.autograd.grad(expected, [batch, *theirs.parameters()], weights),
    )


@given(st.lists(st.integers(1, 90), max_size=60), st.integers(0, 99))
def test_batches_hold_each_item_once_and_keep_to_their_limits(lengths, seed):
    batches = bucket(lengths, max_items=5, max_padded=80, random=np.random.default_rng(seed))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) <= 5
        assert len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= 80
