"""The installed operator against torch's own result, on the device that DEVICE names."""

import os

import fused
import pytest
import torch

DEVICE = os.environ["DEVICE"]


def inputs(*shape, dtype=torch.float32):
    torch.manual_seed(0)
    return [(4 * torch.randn(shape, dtype=dtype, device=DEVICE)).requires_grad_() for _ in range(2)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (5, 7), (300, 1001)])
@pytest.mark.parametrize("view", [lambda x: x, torch.t], ids=["contiguous", "transposed"])
def test_values_and_gradients_are_torch_s(shape, dtype, view):
    leaves = inputs(*shape, dtype=dtype)
    gate, up = map(view, leaves)
    ours, theirs = fused.swiglu(gate, up), torch.nn.functional.silu(gate) * up
    torch.testing.assert_close(ours, theirs)
    grad = torch.rand_like(theirs)
    gradients = [torch.autograd.grad(out, leaves, grad) for out in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_gradients_agree_with_finite_differences():
    assert torch.autograd.gradcheck(fused.swiglu, inputs(3, 4, dtype=torch.float64))


@pytest.mark.parametrize("view", [lambda x: x, torch.t], ids=["contiguous", "transposed"])
def test_opcheck(view):
    arguments = [view(tensor.detach()).requires_grad_() for tensor in inputs(5, 7)]
    results = torch.library.opcheck(torch.ops.fused.swiglu.default, arguments)
    assert set(results.values()) == {"SUCCESS"}


def test_unlike_tensors_are_refused():
    with pytest.raises(RuntimeError, match="one shape, dtype and device"):
        fused.swiglu(inputs(2)[0], inputs(3)[0])
