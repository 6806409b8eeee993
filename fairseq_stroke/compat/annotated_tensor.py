"""Passing text through fairseq code that forwards only token tensors."""

from typing import Any

import torch
from fairseq.data import LanguagePairDataset
from torch import Tensor


class AnnotatedTensor(Tensor):
    """A tensor with an `annotation`, which survives `int`, `cpu`, `cuda` and `to`.

    Every other operation returns a plain tensor.
    """

    annotation: Any
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def int(self) -> Tensor:
        return annotate_tensor(super().int(), self.annotation)

    def cpu(self, *args: Any, **options: Any) -> Tensor:
        return annotate_tensor(super().cpu(*args, **options), self.annotation)

    def cuda(self, *args: Any, **options: Any) -> Tensor:
        return annotate_tensor(super().cuda(*args, **options), self.annotation)

    def to(self, *args: Any, **options: Any) -> Tensor:
        return annotate_tensor(super().to(*args, **options), self.annotation)


def annotate_tensor(tensor: Tensor, annotation: Any) -> AnnotatedTensor:
    """Return a view of `tensor` that carries `annotation`."""
    annotated = tensor.as_subclass(AnnotatedTensor)
    annotated.annotation = annotation
    return annotated


class AnnotatedInferenceDataset(LanguagePairDataset):
    """A batch's `src_tokens` carries the list of its rows' annotations.

    fairseq-interactive passes only `src_tokens` and `src_lengths` of a batch on to the task.
    """

    def collater(self, samples: list[dict[str, Any]], *args: Any) -> dict[str, Any]:
        batch = super().collater(samples, *args)
        annotations = [getattr(self.src[index], "annotation", None) for index in batch["id"]]
        net_input = batch["net_input"]
        net_input["src_tokens"] = annotate_tensor(net_input["src_tokens"], annotations)
        return batch

    def filter_indices_by_size(self, indices: Any, max_sizes: Any) -> tuple[Any, list[Any]]:
        """Keep every line, since the generator splits a long one into sentences."""
        return indices, []

    def batch_by_size(self, indices: Any, *args: Any, **options: Any) -> list[Any]:
        """Return one batch, since the generator batches the sentences itself."""
        return [indices]
