"""The interface between the networks and a device, with the reference implementation.

All device-specific choices are made here. A backend is a subclass in one file that overrides the
kernels which its device can run faster.
"""

import sys
from functools import cache

import torch
from torch import Tensor

from fairseq_stroke.kernels import attention, output_loss, recurrence, top_k
from fairseq_stroke.kernels.matmul import MatmulKernel
from fairseq_stroke.registry import Registry

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "int8": torch.int8}


class Backend:
    """Kernels in plain torch, which run on any device.

    Attributes:
        priority: Of the backends that support a device, the one with the highest is used.
        block_size: The number of elements that attention and the loss process at a time.
        optimizer_block_size: The same, for an optimizer step.
        search_block_size: The same, for the logits of one search step.
        batch_scale: The size of a decoding batch, relative to a CPU's.
        benefits_from_shortlist: Whether --shortlist has an effect.
    """

    priority = 0
    block_size = optimizer_block_size = search_block_size = sys.maxsize
    batch_scale = 8
    benefits_from_shortlist = False

    bind_attention = staticmethod(attention.bind_attention)
    compute_output_loss = staticmethod(output_loss.compute_output_loss)
    run_recurrence = staticmethod(recurrence.run_recurrence)
    select_top_k = staticmethod(top_k.select_top_k)

    def supports_device(self, device: torch.device) -> bool:
        """Return whether this backend can run on `device`."""
        return True

    def resolve_precision(self, precision: str, device: torch.device) -> str:
        """Map a value of --precision to one that `device` runs: fp32, bf16 or int8."""
        return "fp32" if precision in ("auto", "int8") else precision

    def select_matmul_kernel(self, dtype: torch.dtype, is_decoding: bool) -> type[MatmulKernel]:
        """Return the fastest kernel for `dtype`. If `is_decoding`, no gradient is needed."""
        return MatmulKernel

    def apply_dropout(self, inputs: Tensor, probability: float) -> Tensor:
        """Zero each element of `inputs` with `probability`, and rescale the others."""
        return torch.nn.functional.dropout(inputs, probability)


BACKENDS: Registry[type[Backend]] = Registry("backend", "fairseq_stroke.kernels.backends")
BACKENDS.register("reference")(Backend)


def get_backend(device: torch.device) -> Backend:
    """Return the backend of the highest priority that supports `device`."""
    return next(backend for backend in _build_backends() if backend.supports_device(device))


def build_matmul_kernel(
    weight: Tensor, bias: Tensor | None, precision: str, is_decoding: bool
) -> MatmulKernel:
    """Prepare a linear layer's parameters for multiplication on their device.

    Args:
        weight: Shape (out_features, in_features).
        bias: Shape (out_features,), or None.
        precision: A value of --precision.
        is_decoding: Whether the kernel will serve many calls, and no backward pass.
    """
    if weight.dtype != torch.float32:  # fairseq's --fp16 has converted the whole model.
        return MatmulKernel(weight, bias, weight.dtype)
    backend = get_backend(weight.device)
    dtype = _DTYPES[backend.resolve_precision(precision, weight.device)]
    return backend.select_matmul_kernel(dtype, is_decoding)(weight, bias, dtype)


@cache
def _build_backends() -> list[Backend]:
    backends = [backend_class() for backend_class in BACKENDS.values()]
    return sorted(backends, key=lambda backend: -backend.priority)
