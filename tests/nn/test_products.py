import pytest
import torch

from sertk.nn.products import repeated_linear


@pytest.mark.parametrize("rows", [1, 9])
def test_the_packed_product_is_torchs(rows):
    torch.manual_seed(0)
    inputs, weight, bias = (torch.randn(size) for size in ((rows, 256), (300, 256), (300,)))
    expected = torch.nn.functional.linear(inputs, weight, bias)
    torch.testing.assert_close(
        repeated_linear(weight, bias, rows)(inputs), expected, rtol=0, atol=1e-4
    )
