"""The backend for any CPU: the reference kernels, in blocks that fit the cache."""

import torch
from torch import Tensor

from fairseq_stroke.kernels.backend import BACKENDS, Backend


@BACKENDS.register("cpu")
class CpuBackend(Backend):
    """Blocked kernels, and dropout with a cheaper mask."""

    priority = 1
    block_size = 1 << 19
    optimizer_block_size = 1 << 17
    search_block_size = 5_000_000
    batch_scale = 1
    benefits_from_shortlist = True

    def supports_device(self, device: torch.device) -> bool:
        return device.type == "cpu"

    def apply_dropout(self, inputs: Tensor, probability: float) -> Tensor:
        """torch draws one random number for each element; here 64 bits serve four elements."""
        if not 0 < probability < 1:
            return super().apply_dropout(inputs, probability)
        bits = torch.empty(inputs.numel() // 4 + 1, dtype=torch.int64).random_(-(1 << 63), None)
        samples = bits.view(torch.int16)[: inputs.numel()].view(inputs.shape).to(inputs.dtype)
        threshold = probability * (1 << 16) - (1 << 15)
        return inputs * samples.ge_(threshold).div_(1 - probability)
