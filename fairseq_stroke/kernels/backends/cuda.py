"""The backend for NVIDIA GPUs."""

import torch

from fairseq_stroke.kernels.backend import BACKENDS, Backend

_AMPERE_MAJOR_VERSION = 8


@BACKENDS.register("cuda")
class CudaBackend(Backend):
    """The reference kernels, in bf16 where the GPU supports it."""

    priority = 1

    def supports_device(self, device: torch.device) -> bool:
        return device.type == "cuda"

    def resolve_precision(self, precision: str, device: torch.device) -> str:
        if precision not in ("auto", "int8"):
            return precision
        has_bf16 = torch.cuda.get_device_capability(device)[0] >= _AMPERE_MAJOR_VERSION
        return "bf16" if has_bf16 else "fp32"
