"""The output layer fused with its cross-entropy, so that the logits are stored only once."""

from typing import Any

import torch
from torch import Tensor

from fairseq_stroke.kernels.matmul import MatmulKernel

_MAX_CHUNK_LOGITS = 1 << 26
_MIN_EXACT_PROBABILITY = 1e-30


def compute_output_loss(
    kernel: MatmulKernel,
    weight: Tensor,
    bias: Tensor,
    features: Tensor,
    target_ids: Tensor,
    smoothing: float,
    block_size: int,
) -> tuple[Tensor, Tensor]:
    """Compute fairseq's label-smoothed cross-entropy of `features @ weight.T + bias`.

    Args:
        kernel: The matmul kernel that was built from `weight` and `bias`.
        weight: Shape (vocab_size, feature_dim).
        bias: Shape (vocab_size,).
        features: Shape (token_count, feature_dim), without padding.
        target_ids: Shape (token_count,).
        smoothing: The label smoothing epsilon.
        block_size: The number of logits to normalize at a time.

    Returns:
        The smoothed loss and the negative log-likelihood, each summed over the tokens.
    """
    row_count = max(1, _MAX_CHUNK_LOGITS // len(weight))
    chunk_losses = [
        _OutputLoss.apply(chunk, weight, bias, kernel, chunk_ids, smoothing, block_size)
        for chunk, chunk_ids in zip(
            features.split(row_count), target_ids.split(row_count), strict=True
        )
    ]
    loss, nll_loss = map(sum, zip(*chunk_losses, strict=True))
    return loss, nll_loss  # type: ignore[return-value]


class _OutputLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor,
        kernel: MatmulKernel,
        target_ids: Tensor,
        smoothing: float,
        block_size: int,
    ) -> tuple[Tensor, Tensor]:
        vocab_size, token_count = len(weight), len(target_ids)
        inputs = kernel.prepare_input(features)
        padded_logits = kernel.compute_output(inputs)
        padded_logits[token_count:] = 0
        accumulation_dtype = torch.promote_types(features.dtype, torch.float32)
        smoothing_per_class = smoothing / (vocab_size - 1)
        target_weight = 1 - smoothing - smoothing_per_class
        nll_loss, smoothing_loss, bias_gradient = (
            padded_logits.new_zeros(shape, dtype=accumulation_dtype)
            for shape in ((), (), vocab_size)
        )
        row_count = max(1, block_size // vocab_size)
        blocks = padded_logits[:token_count].split(row_count)
        for block, block_ids in zip(blocks, target_ids[:, None].split(row_count), strict=True):
            logits = block.to(accumulation_dtype)
            probs = logits.softmax(1)
            target_logits, target_probs = logits.gather(1, block_ids), probs.gather(1, block_ids)
            # The log-normalizer follows from one probability, which saves a pass of exponentials.
            log_normalizers = target_logits - target_probs.log()
            if target_probs.min() < _MIN_EXACT_PROBABILITY:
                log_normalizers = logits.logsumexp(1, keepdim=True)
            nll_loss += (log_normalizers - target_logits).sum()
            smoothing_loss += log_normalizers.sum() * vocab_size - logits.sum()
            # The logits are no longer needed, so their buffer stores their gradient.
            gradient = probs.scatter_(1, block_ids, target_probs - target_weight)
            gradient -= smoothing_per_class
            bias_gradient += gradient.sum(0)
            block.copy_(gradient)
        ctx.save_for_backward(inputs, padded_logits, bias_gradient)
        ctx.kernel, ctx.dtype, ctx.token_count = kernel, features.dtype, token_count
        ctx.mark_non_differentiable(nll_loss)
        return target_weight * nll_loss + smoothing_per_class * smoothing_loss, nll_loss

    @staticmethod
    def backward(ctx: Any, *loss_gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, logit_gradient, bias_gradient = ctx.saved_tensors
        scale = loss_gradients[0]
        feature_gradient = ctx.kernel.compute_input_gradient(logit_gradient)[: ctx.token_count]
        weight_gradient = ctx.kernel.compute_weight_gradient(logit_gradient, inputs)
        return (
            feature_gradient.to(ctx.dtype).mul_(scale),
            weight_gradient.to(ctx.dtype).mul_(scale),
            (bias_gradient * scale).to(ctx.dtype),
            *[None] * 4,
        )
