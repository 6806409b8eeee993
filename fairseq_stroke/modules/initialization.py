"""Weight initialization, which a model that is about to load a checkpoint can skip."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor, nn

_is_skipped = ContextVar("is_initialization_skipped", default=False)


@contextmanager
def skip_initialization() -> Iterator[None]:
    """Make `init_model_weights` do nothing in the block. It takes seconds at full size."""
    token = _is_skipped.set(True)
    try:
        yield
    finally:
        _is_skipped.reset(token)


def init_model_weights(model: nn.Module) -> None:
    """Call `init_weights` on each submodule of `model` that defines it, children first."""
    if not _is_skipped.get():
        model.apply(lambda module: getattr(module, "init_weights", lambda: None)())


def init_orthogonal_gates(weight: Tensor, gate_count: int) -> None:
    """Make each gate's recurrent matrix orthogonal (Bahdanau et al., B.1).

    Args:
        weight: Its first `gate_count` square blocks of rows are the gates' matrices.
        gate_count: 3 for a GRU, 4 for an LSTM.
    """
    hidden_dim = weight.size(1)
    for block in weight.detach()[: gate_count * hidden_dim].split(hidden_dim):
        nn.init.orthogonal_(block)
