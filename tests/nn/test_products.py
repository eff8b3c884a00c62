import pytest
import torch

from sertk.nn.products import linear


@pytest.mark.parametrize("shape", [(3, 7), (9, 11, 7)])
def test_the_product_and_its_gradients_are_torchs(shape):
    torch.manual_seed(0)
    parts = [torch.randn(size, requires_grad=True) for size in (shape, (5, 7), (5,))]
    ours, theirs = linear(*parts), torch.nn.functional.linear(*parts)
    gradients = (torch.autograd.grad(output.square().sum(), parts) for output in (ours, theirs))
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-3)
