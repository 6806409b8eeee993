"""What the task stores in a checkpoint, and how it reads a checkpoint file."""

import pickle
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairseq_stroke.constants import FORMAT_VERSION, TASK_NAME
from fairseq_stroke.data.bundle import PreprocessingBundle, check_format_version
from fairseq_stroke.errors import InputError


@dataclass(frozen=True)
class TaskState:
    """The `task_state` of a checkpoint.

    Attributes:
        bundle: The preprocessing bundle.
        languages: The source and the target language.
        validation_scores: For each validation so far, its `updates` and its metrics.
        training_data: A fingerprint of each shard's training text. Format 1 has none.
    """

    bundle: PreprocessingBundle
    languages: tuple[str, str]
    validation_scores: list[dict[str, float]] = field(default_factory=list)
    training_data: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the state in types that torch's `weights_only` loader accepts."""
        return {
            "format": FORMAT_VERSION,
            "codec": torch.frombuffer(bytearray(self.bundle.to_bytes()), dtype=torch.uint8),
            "languages": list(self.languages),
            "validation_scores": self.validation_scores,
            "training_data": self.training_data,
        }

    @classmethod
    def from_dict(cls, state: dict[str, Any], origin: str) -> "TaskState":
        """Parse `state`, which `to_dict` wrote. `origin` names its file in error messages."""
        check_format_version(state.get("format", 0), origin)
        if "codec" not in state:
            raise InputError(
                f"{origin} was not trained with --task {TASK_NAME}, so it lacks its dictionaries. "
                "Translate with fairseq-interactive and its data-bin."
            )
        return cls(
            PreprocessingBundle.from_bytes(state["codec"].numpy().tobytes(), origin),
            tuple(state["languages"]),
            list(state.get("validation_scores", [])),
            list(state.get("training_data", [])),
        )


def list_checkpoint_types() -> list[Any]:
    """Return the types that fairseq's checkpoints hold and torch does not load by default."""
    rebuilders = [np.zeros(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    dtypes = [type(np.dtype(name)) for name in ("int32", "int64", "float32", "float64")]
    return [Namespace, np.ndarray, np.dtype, *rebuilders, *dtypes]


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Open the checkpoint at `path` without running code. Tensors are read when they are used."""
    # The context removes its types on exit, so it must not list those that were already allowed.
    allowed_types = torch.serialization.get_safe_globals()
    added_types = [item for item in list_checkpoint_types() if item not in allowed_types]
    try:
        with torch.serialization.safe_globals(added_types):
            state = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} holds objects other than weights and settings, and loading them could run "
            "code. Use a checkpoint that fairseq-train wrote."
        ) from error
    except (RuntimeError, OSError, EOFError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is corrupted, truncated or not a checkpoint. Copy it again, or use another."
        ) from error
    if not isinstance(state, dict) or "model" not in state:
        raise InputError(f"{path} is not a fairseq checkpoint. Use one that fairseq-train wrote.")
    return state
