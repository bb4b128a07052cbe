"""SwiGLU, the gate of a transformer's feed-forward block, in one pass over memory."""

from typing import Any

import torch
from torch import Tensor

from fused import _ops  # noqa: F401 (Importing it registers the operators.)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    """`silu(gate) * up`, for float32 or float64 tensors of one shape."""
    return torch.ops.fused.swiglu(gate, up)


@torch.library.register_fake("fused::swiglu")
def _fake_forward(gate: Tensor, up: Tensor) -> Tensor:
    torch._check(gate.shape == up.shape)
    return gate.new_empty(gate.shape)


@torch.library.register_fake("fused::swiglu_backward")
def _fake_backward(_grad: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    return gate.new_empty(gate.shape), up.new_empty(up.shape)


def _save(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
    return torch.ops.fused.swiglu_backward(grad, *ctx.saved_tensors)


torch.library.register_autograd("fused::swiglu", _backward, setup_context=_save)
