"""A linear layer that runs in a selected precision, and is cheap to apply at every time step."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from fairseq_stroke.kernels.backend import build_matmul_kernel, get_backend
from fairseq_stroke.kernels.matmul import MatmulKernel, bind_matmul

# The cache is outside the module because packed weights can be neither copied nor pickled.
_decoding_kernels: "WeakKeyDictionary[Linear, tuple[object, MatmulKernel]]" = WeakKeyDictionary()


class Linear(nn.Linear):
    """`nn.Linear` on the device's matmul kernel. `precision` is a value of --precision."""

    precision = "fp32"

    def reset_parameters(self) -> None:
        """Do nothing: `init_weights` initializes the layer, unless a checkpoint will."""

    def init_weights(self) -> None:
        """Apply Xavier initialization."""
        nn.init.xavier_uniform_(self.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs`, shape (..., in_features), to shape (..., out_features)."""
        *leading_shape, in_features = inputs.shape
        return self.bind_weights()(inputs.reshape(-1, in_features)).view(*leading_shape, -1)

    def bind_weights(self) -> Callable[[Tensor], Tensor]:
        """Return the layer as a function of (rows, in_features), valid for one forward pass."""
        return bind_matmul(self.get_kernel(), self.weight, self.bias)

    def get_kernel(self) -> MatmulKernel:
        """Return a kernel for the current weights. During decoding it is built only once."""
        if self.training or torch.is_grad_enabled():
            _decoding_kernels.pop(self, None)  # Optimizers write weights without a version bump.
            return build_matmul_kernel(self.weight, self.bias, self.precision, is_decoding=False)
        weight, bias = self._parameters["weight"], self._parameters["bias"]
        key = self.precision, [(p.data_ptr(), p._version) for p in (weight, bias) if p is not None]
        cached = _decoding_kernels.get(self)
        if cached is None or cached[0] != key:
            kernel = build_matmul_kernel(self.weight, self.bias, self.precision, is_decoding=True)
            cached = _decoding_kernels[self] = key, kernel
        return cached[1]

    def compute_loss(
        self, features: Tensor, target_ids: Tensor, smoothing: float
    ) -> tuple[Tensor, Tensor]:
        """Apply this layer as the output layer, fused with the cross-entropy.

        Args:
            features: Shape (token_count, in_features).
            target_ids: Shape (token_count,).
            smoothing: The label smoothing epsilon.

        Returns:
            The smoothed loss and the negative log-likelihood, each summed over the tokens.
        """
        backend, layer = get_backend(features.device), (self.get_kernel(), self.weight, self.bias)
        return backend.compute_output_loss(
            *layer, features, target_ids, smoothing, backend.block_size
        )


def set_precision(model: nn.Module, precision: str) -> None:
    """Make every `Linear` in `model` multiply in `precision`, a value of --precision."""
    for module in model.modules():
        if isinstance(module, Linear):
            module.precision = precision
