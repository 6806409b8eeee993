"""Computing the gradient of a shared tensor once for all time steps.

For a tensor that T steps use, autograd computes and sums T small gradients; one large matmul is
several times faster. Each step therefore depends on an empty `gradient_handle` instead of the
tensor, and its backward pass only stores its input and output gradient. Autograd visits
`gradient_handle` after all steps, and a callback then computes the gradient.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

GradientCallback = Callable[[], tuple[Tensor | None, ...]]


def defer_gradients(compute_gradients: GradientCallback, *tensors: Tensor | None) -> Tensor:
    """Return the handle that each time step takes as an input.

    Args:
        compute_gradients: Returns one gradient for each of `tensors`. It must not reference the
            handle, because the garbage collector cannot free that cycle.
        tensors: The tensors that the steps share. The first must not be None.
    """
    return _GradientHandle.apply(compute_gradients, *tensors)


def concat_and_clear(parts: list[Tensor], dim: int = 0) -> Tensor:
    """Concatenate `parts` along `dim`, and empty the list to release them."""
    result = parts[0] if len(parts) == 1 else torch.cat(parts, dim)
    parts.clear()
    return result


class _GradientHandle(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, compute_gradients: GradientCallback, *tensors: Tensor) -> Tensor:
        ctx.compute_gradients = compute_gradients
        return tensors[0].new_empty(0)

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.compute_gradients()
