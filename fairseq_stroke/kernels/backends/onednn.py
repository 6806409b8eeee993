"""The backend for x86 CPUs: matmuls through oneDNN. All private torch calls are in this file."""

from functools import cache, cached_property

import torch
from torch import Tensor

from fairseq_stroke.kernels.backend import BACKENDS
from fairseq_stroke.kernels.backends.cpu import CpuBackend
from fairseq_stroke.kernels.matmul import MatmulKernel

_TYPICAL_ROW_COUNT = 128
_ZERO_POINT = 128
_ROUNDING_OFFSET = torch.tensor(_ZERO_POINT + 0.5)


@BACKENDS.register("onednn")
class OneDnnBackend(CpuBackend):
    """Selects a packed or quantized matmul by precision and instruction set."""

    priority = 2

    def supports_device(self, device: torch.device) -> bool:
        return device.type == "cpu" and bool(torch.backends.mkldnn.enabled) and _has_x86_onednn()

    def resolve_precision(self, precision: str, device: torch.device) -> str:
        if precision != "auto":
            return precision
        return "bf16" if _has_native_bf16() else "fp32"

    def select_matmul_kernel(self, dtype: torch.dtype, is_decoding: bool) -> type[MatmulKernel]:
        if dtype == torch.int8:
            return Int8Kernel
        if dtype == torch.bfloat16:
            return PackedKernel if _has_native_bf16() else EmulatedBf16Kernel
        if torch.backends.cpu.get_cpu_capability() == "AVX512":
            return PackedKernel
        return Avx2DecodingKernel if is_decoding else MatmulKernel


class PackedKernel(MatmulKernel):
    """Reorders the weight once into oneDNN's layout, for up to three times torch's speed."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__(weight, bias, dtype)
        self._packed_weight = _pack_weight(self.weight)
        self._packed_transpose: Tensor | None = None
        self._call_count = 0

    def prepare_input(self, *parts: Tensor) -> Tensor:
        return _pad_rows_to_bucket(parts, self.dtype)

    def compute_output(self, inputs: Tensor) -> Tensor:
        self._call_count += 1
        return _run_linear(inputs, self._packed_weight, self.bias)

    def compute_input_gradient(self, gradient: Tensor) -> Tensor:
        if self._call_count == 1:  # Packing the transpose is amortized only over a recurrence.
            return _run_linear(gradient, self.weight.t())
        if self._packed_transpose is None:
            self._packed_transpose = _pack_weight(self.weight.t())
        return _run_linear(gradient, self._packed_transpose)

    def compute_weight_gradient(self, gradient: Tensor, inputs: Tensor) -> Tensor:
        if self.dtype == torch.bfloat16:  # torch already dispatches bf16 to oneDNN.
            return super().compute_weight_gradient(gradient, inputs)
        return _run_linear(gradient.t(), inputs.t())


class Avx2DecodingKernel(MatmulKernel):
    """Without AVX-512, packing is faster only for a few rows and a large weight."""

    @cached_property
    def _packed_weight(self) -> Tensor:
        return _pack_weight(self.weight)

    def compute_output(self, inputs: Tensor) -> Tensor:
        if 1 < inputs.shape[0] < self.weight.numel() // 4096:
            padded = _pad_rows_to_bucket((inputs,), self.dtype)
            return _run_linear(padded, self._packed_weight, self.bias)
        return super().compute_output(inputs)


class EmulatedBf16Kernel(MatmulKernel):
    """Rounds and accumulates as bf16 hardware does. torch's own emulation is far slower."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        rounded_bias = None if bias is None else _round_to_bf16(bias)
        super().__init__(_round_to_bf16(weight), rounded_bias, torch.float32)

    def compute_output(self, inputs: Tensor) -> Tensor:
        return _round_to_bf16(super().compute_output(_round_to_bf16(inputs)))

    def compute_input_gradient(self, gradient: Tensor) -> Tensor:
        return _round_to_bf16(super().compute_input_gradient(_round_to_bf16(gradient)))

    def compute_weight_gradient(self, gradient: Tensor, inputs: Tensor) -> Tensor:
        operands = _round_to_bf16(gradient), _round_to_bf16(inputs)
        return _round_to_bf16(super().compute_weight_gradient(*operands))


class Int8Kernel(MatmulKernel):
    """For decoding. Weights are scaled for each output channel, and inputs for each call."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__(weight, bias, torch.float32)
        # Without VNNI, the sum of two full-range products overflows 16 bits.
        max_level = 127 if torch.cpu._is_vnni_supported() else 63
        self._scales = self.weight.abs().amax(1).clamp_min(1e-12) / max_level
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)
        quantized = (self.weight / self._scales[:, None]).round_().to(torch.int8)
        input_shape = [_TYPICAL_ROW_COUNT, weight.size(1)]
        self._packed_weight = torch.ops.onednn.qlinear_prepack(quantized, input_shape)

    def prepare_input(self, *parts: Tensor) -> Tensor:
        return _pad_rows_to_bucket(parts, self.dtype)

    def compute_output(self, inputs: Tensor) -> Tensor:
        minimum, maximum = map(float, inputs.aminmax())
        scale = max(-minimum, maximum, 1e-12) / 127
        quantized = torch.add(_ROUNDING_OFFSET, inputs, alpha=1 / scale).to(torch.uint8)
        return torch.ops.onednn.qlinear_pointwise(
            *(quantized, scale, _ZERO_POINT),
            *(self._packed_weight, self._scales, self._zero_points, self.bias),
            *(1.0, 0, torch.float32, "none", [], ""),
        )


@cache
def _has_x86_onednn() -> bool:
    has_avx = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return has_avx and torch.backends.mkldnn.is_available()


@cache
def _has_native_bf16() -> bool:
    # oneDNN also reports bf16 support on plain AVX-512, where it is slower than fp32.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _pad_rows_to_bucket(parts: tuple[Tensor, ...], dtype: torch.dtype) -> Tensor:
    """oneDNN compiles a kernel for each shape, so the row count is rounded up to a bucket."""
    row_count = sum(part.shape[0] for part in parts)
    bucket_size = 1 if row_count <= 16 else max(8, 1 << (row_count.bit_length() - 5))
    padding_count = -row_count % bucket_size
    if len(parts) > 1:
        return torch.cat([*parts, parts[0].new_zeros(padding_count, parts[0].size(1))]).to(dtype)
    if not padding_count:
        return parts[0].to(dtype).contiguous()  # A slice would get oneDNN's slow reference kernel.
    padded = parts[0].new_empty(row_count + padding_count, parts[0].size(1), dtype=dtype)
    padded[:row_count], padded[row_count:] = parts[0], 0
    return padded


def _round_to_bf16(values: Tensor) -> Tensor:
    return values.detach().bfloat16().float()


def _pack_weight(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROW_COUNT)


def _run_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
