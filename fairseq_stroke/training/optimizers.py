"""fairseq's Adam and Adadelta, with the same updates and state, in fewer passes over memory.

The classes keep fairseq's names, which checkpoints store and fairseq compares on resuming.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from fairseq.optim import adadelta, adam
from torch import Tensor
from torch.optim.adamw import adamw

from fairseq_stroke.kernels.backend import get_backend

_ADAM_MOMENTS = ("exp_avg", "exp_avg_sq")


class _DeferredGradScaleMixin:
    """Normalization and clipping only update a scale, which `step` applies to each gradient."""

    optimizer: torch.optim.Optimizer
    _scale = 1.0

    def multiply_grads(self, factor: float | Tensor) -> None:
        self._scale *= float(factor)

    def clip_grad_norm(
        self, max_norm: float, aggregate_norm_fn: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        parameters = (p for group in self.optimizer.param_groups for p in group["params"])
        gradients = [p.grad.flatten() for p in parameters if p.grad is not None]
        squared_norm = torch.stack([gradient @ gradient for gradient in gradients]).sum()
        norm = squared_norm.sqrt() * self._scale
        if aggregate_norm_fn is not None:
            norm = aggregate_norm_fn(norm)
        if max_norm > 0:
            self._scale *= min(1.0, max_norm / (float(norm) + 1e-6))
        return norm

    @torch.no_grad()
    def step(self) -> None:
        for group in self.optimizer.param_groups:
            self._update_group([p for p in group["params"] if p.grad is not None], group)
        self._scale = 1.0

    def zero_grad(self) -> None:
        self._scale = 1.0
        self.optimizer.zero_grad(set_to_none=True)

    def _update_group(self, parameters: list[Any], group: dict[str, Any]) -> None:
        raise NotImplementedError


class FairseqAdam(_DeferredGradScaleMixin, adam.FairseqAdam):
    """fairseq's Adam, on torch's fused kernel."""

    def _update_group(self, parameters: list[Any], group: dict[str, Any]) -> None:
        states, parameters_by_step = self.optimizer.state, defaultdict(list)
        for parameter in parameters:
            if not (state := states[parameter]):
                moments = {name: torch.zeros_like(parameter) for name in _ADAM_MOMENTS}
                state.update(step=0, **moments)
            parameters_by_step[state["step"]].append(parameter)
            state["step"] += 1
        beta1, beta2 = group["betas"]
        for step, batch in parameters_by_step.items():
            means, variances = ([states[p][name] for p in batch] for name in _ADAM_MOMENTS)
            adamw(
                *(batch, [p.grad for p in batch], means, variances, []),
                list(batch[0].new_full([len(batch)], step)),
                fused=True,
                grad_scale=batch[0].new_full([], 1 / self._scale),
                lr=group["lr"],
                beta1=beta1,
                beta2=beta2,
                weight_decay=group["weight_decay"],
                # fairseq adds eps before the bias correction, and torch after it.
                eps=group["eps"] / math.sqrt(1 - beta2 ** (step + 1)),
                amsgrad=False,
                maximize=False,
            )


class Adadelta(_DeferredGradScaleMixin, adadelta.Adadelta):
    """torch's Adadelta, in blocks that fit the cache."""

    def _update_group(self, parameters: list[Any], group: dict[str, Any]) -> None:
        for parameter in parameters:
            self._update_parameter(parameter, self.optimizer.state[parameter], group)

    def _update_parameter(
        self, parameter: Any, state: dict[str, Any], group: dict[str, Any]
    ) -> None:
        if not state:
            averages = {name: torch.zeros_like(parameter) for name in ("square_avg", "acc_delta")}
            state.update(step=torch.zeros(()), **averages)
        state["step"] += 1
        rho, eps, scale = group["rho"], group["eps"], self._scale
        if group["weight_decay"]:
            parameter.grad.add_(parameter, alpha=group["weight_decay"] / scale)
        block_size = min(get_backend(parameter.device).optimizer_block_size, parameter.numel())
        tensors = (parameter, parameter.grad, state["square_avg"], state["acc_delta"])
        blocks = zip(*(tensor.view(-1).split(block_size) for tensor in tensors), strict=True)
        for weights, gradient, squared_gradients, squared_deltas in blocks:
            squared_gradients.mul_(rho).addcmul_(gradient, gradient, value=(1 - rho) * scale**2)
            delta = (squared_gradients + eps).div_(squared_deltas + eps).rsqrt_().mul_(gradient)
            squared_deltas.mul_(rho).addcmul_(delta, delta, value=(1 - rho) * scale**2)
            weights.add_(delta, alpha=-group["lr"] * scale)
