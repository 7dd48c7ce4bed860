import pytest
import torch

from shadowprice.training import kernels


@pytest.fixture(autouse=True)
def _check_again():
    kernels.has_onednn.cache_clear()
    yield
    kernels.has_onednn.cache_clear()


def assert_the_product_is_right():
    bias, weight, inputs = torch.randn(5, 1), torch.randn(5, 7), torch.randn(7, 33)
    with torch.inference_mode():
        found = kernels.affine(bias, weight, inputs)
    torch.testing.assert_close(found, bias + weight @ inputs, atol=1e-4, rtol=0)


def test_the_fast_route_is_taken_where_it_should_exist():
    """If this fails after an upgrade of torch, scoring is still right, but slower."""
    has_vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    assert kernels.has_onednn() == (has_vectors and torch.backends.mkldnn.is_available())
    assert_the_product_is_right()


@pytest.mark.parametrize(
    "changed",
    [
        lambda weight, inputs: torch.ops.mkldnn.no_such_operator(weight, inputs),
        lambda weight, inputs: torch.ops.aten.mm(weight, inputs, "another argument"),
        lambda weight, inputs: (weight @ inputs).T,
    ],
    ids=["removed", "other arguments", "other result"],
)
def test_the_plain_route_is_taken_if_the_private_operator_changes(monkeypatch, changed):
    monkeypatch.setattr(kernels, "_onednn_product", changed)
    assert not kernels.has_onednn()
    assert_the_product_is_right()
