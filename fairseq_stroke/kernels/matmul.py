"""Matrix multiplication by a fixed weight, in plain torch, and its autograd function.

Precision applies to these multiplications only: weights, states and attention stay in fp32.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from fairseq_stroke.kernels.deferred_gradients import defer_gradients


class MatmulKernel:
    """Computes x Wᵀ + b on any device. Backends subclass it to use a faster weight layout."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        """
        Args:
            weight: Shape (out_features, in_features).
            bias: Shape (out_features,), or None.
            dtype: The type in which the multiplication runs.
        """
        self.dtype = dtype
        self.weight = weight.detach().to(dtype)
        self.bias = None if bias is None else bias.detach().to(dtype)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Map `inputs`, shape (rows, in_features), to shape (rows, out_features)."""
        return unpad_and_cast(self.compute_output(self.prepare_input(inputs)), inputs)

    def prepare_input(self, *parts: Tensor) -> Tensor:
        """Concatenate the rows of `parts` and cast them. A subclass may append zero rows."""
        matrix = parts[0] if len(parts) == 1 else torch.cat(parts)
        return matrix if matrix.dtype == self.dtype else matrix.to(self.dtype)

    def compute_output(self, inputs: Tensor) -> Tensor:
        """Map prepared `inputs`, shape (rows, in_features), to shape (rows, out_features)."""
        return torch.nn.functional.linear(inputs, self.weight, self.bias)

    def compute_input_gradient(self, gradient: Tensor) -> Tensor:
        """Map a prepared output `gradient`, shape (rows, out_features), to (rows, in_features)."""
        return gradient @ self.weight

    def compute_weight_gradient(self, gradient: Tensor, inputs: Tensor) -> Tensor:
        """Return the weight's gradient, from the prepared output `gradient` and `inputs`."""
        return gradient.t() @ inputs


def unpad_and_cast(result: Tensor, original: Tensor) -> Tensor:
    """Undo `prepare_input`: give `result` the row count and the dtype of `original`."""
    row_count = original.shape[0]
    result = result if result.shape[0] == row_count else result[:row_count]
    return result if result.dtype == original.dtype else result.to(original.dtype)


def bind_matmul(
    kernel: MatmulKernel, weight: Tensor, bias: Tensor | None
) -> Callable[[Tensor], Tensor]:
    """Return `kernel` as a differentiable function, to call at each step of one forward pass.

    Args:
        kernel: The kernel that was built from `weight` and `bias`.
        weight: The parameter that receives one gradient for all steps.
        bias: Likewise, or None.
    """
    if not torch.is_grad_enabled():
        return kernel
    accumulator = _GradientAccumulator(kernel, weight.dtype)
    gradient_handle = defer_gradients(accumulator.compute_deferred_gradients, weight, bias)
    return lambda inputs: _MatmulStep.apply(inputs, gradient_handle, accumulator)


class _GradientAccumulator:
    def __init__(self, kernel: MatmulKernel, dtype: torch.dtype) -> None:
        self.kernel = kernel
        self.dtype = dtype
        self.inputs: list[Tensor] = []
        self.gradients: list[Tensor] = []

    def compute_deferred_gradients(self) -> tuple[Tensor, Tensor | None]:
        gradient = self.kernel.prepare_input(*self.gradients)
        inputs = self.kernel.prepare_input(*self.inputs)
        self.gradients, self.inputs = [], []
        weight_gradient = self.kernel.compute_weight_gradient(gradient, inputs).to(self.dtype)
        return weight_gradient, None if self.kernel.bias is None else gradient.sum(0).to(self.dtype)


class _MatmulStep(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, gradient_handle: Tensor, accumulator: _GradientAccumulator
    ) -> Tensor:
        prepared = accumulator.kernel.prepare_input(inputs)
        ctx.save_for_backward(prepared)
        ctx.accumulator = accumulator
        return unpad_and_cast(accumulator.kernel.compute_output(prepared), inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        accumulator: _GradientAccumulator = ctx.accumulator
        prepared = accumulator.kernel.prepare_input(gradient)
        accumulator.inputs.append(ctx.saved_tensors[0])
        accumulator.gradients.append(prepared)
        input_gradient = accumulator.kernel.compute_input_gradient(prepared)
        return unpad_and_cast(input_gradient, gradient), None, None
