"""Checking that a save directory belongs to the run that is about to use it."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from fairseq.models import ARCH_MODEL_REGISTRY
from omegaconf import DictConfig

from fairseq_stroke.errors import InputError
from fairseq_stroke.training.task_state import TaskState, load_checkpoint

_REMEDY = "Choose a new --save-dir, or repeat the original command to resume."
# The task sets the position limits from the corpus; they do not change a model's parameters.
_IGNORED_OPTIONS = {"help", "_name", "max_source_positions", "max_target_positions"}


def check_save_directory(cfg: DictConfig, current: TaskState) -> None:
    """Raise `InputError` if --save-dir holds another model, or one trained on other data.

    --reset-optimizer marks a deliberate change, and permits other options and training pairs.

    Args:
        cfg: fairseq's whole configuration.
        current: The task's state, from the data-bin.
    """
    for name in ("last", "best"):
        suffix = cfg.checkpoint.checkpoint_suffix or ""
        path = Path(cfg.checkpoint.save_dir, f"checkpoint_{name}{suffix}.pt")
        if not path.is_file():
            continue
        state = load_checkpoint(path)
        is_deliberate = cfg.checkpoint.reset_optimizer
        if stored_cfg := state.get("cfg"):
            _check_model(path, _to_dict(stored_cfg["model"]), _to_dict(cfg.model), is_deliberate)
        if state.get("task_state"):
            stored = TaskState.from_dict(state["task_state"], str(path))
            stored.bundle.check_vocabularies(current.bundle, (str(path), cfg.task.data))
            if not is_deliberate:
                _check_training_data(path, stored, current, cfg.task.data)
        return


def _check_model(
    path: Path, stored: dict[str, Any], current: dict[str, Any], is_deliberate: bool
) -> None:
    if stored["_name"] != current["_name"]:
        raise InputError(
            f"{path} has --arch {stored['_name']}, but this run has {current['_name']}. {_REMEDY}"
        )
    if is_deliberate:
        return
    # A legacy model's configuration is the whole command line, so select the model's own flags.
    parser = ArgumentParser(argument_default=SUPPRESS)
    ARCH_MODEL_REGISTRY[current["_name"]].add_args(parser)
    names = {action.dest for action in parser._actions} - _IGNORED_OPTIONS
    for name in sorted(names & stored.keys() & current.keys()):
        if str(stored[name]) != str(current[name]):
            raise InputError(
                f"{path} has --{name.replace('_', '-')} {stored[name]}, but this run has "
                f"{current[name]}. {_REMEDY}"
            )


def _check_training_data(path: Path, stored: TaskState, current: TaskState, data: str) -> None:
    # Format 1 has no fingerprint, but the word counts in its dictionaries identify the corpus.
    if (
        stored.training_data not in ([], current.training_data)
        or stored.bundle.source_dictionary != current.bundle.source_dictionary
        or stored.bundle.target_dictionary != current.bundle.target_dictionary
    ):
        raise InputError(f"{path} was trained on other sentence pairs than {data}. {_REMEDY}")
    if current.bundle.target and stored.bundle.strokes.entries != current.bundle.strokes.entries:
        raise InputError(f"{path} was trained with another stroke table than {data}. {_REMEDY}")


def _to_dict(model_cfg: Namespace | DictConfig | dict[str, Any]) -> dict[str, Any]:
    return vars(model_cfg) if isinstance(model_cfg, Namespace) else dict(model_cfg)  # type: ignore[arg-type]
