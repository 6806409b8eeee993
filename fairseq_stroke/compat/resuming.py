"""Resuming a run. fairseq restores neither the task's state nor its early-stopping counter."""

import logging
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

from fairseq import checkpoint_utils
from fairseq.tasks import TASK_REGISTRY, FairseqTask
from fairseq.trainer import Trainer
from omegaconf import DictConfig
from torch import nn

from fairseq_stroke.constants import TASK_NAME
from fairseq_stroke.errors import InputError
from fairseq_stroke.models.inputs import get_source_features
from fairseq_stroke.training.criterion import REPLACED_CRITERIA, FusedCrossEntropy
from fairseq_stroke.training.resumption import check_save_directory
from fairseq_stroke.training.task_state import load_checkpoint

logger = logging.getLogger(__name__)


def is_stroke_task(task: FairseqTask) -> bool:
    """Return whether `task` is this package's. The patches leave every other task alone."""
    return isinstance(task, TASK_REGISTRY[TASK_NAME])


def patch_trainer() -> None:
    """Make `Trainer.load_checkpoint` validate the save directory and restore the task."""
    original_load = Trainer.load_checkpoint

    def load_trainer_checkpoint(
        self: Trainer, filename: str, reset_optimizer: bool = False, *args: Any, **options: Any
    ) -> Any:
        if not is_stroke_task(self.task):
            return original_load(self, filename, reset_optimizer, *args, **options)
        check_save_directory(self.cfg, self.task.get_task_state())
        if Path(filename).is_file():
            keeps_history = not reset_optimizer and not self.cfg.checkpoint.reset_meters
            _restore_task(self.task, Path(filename), self.get_model(), keeps_history)
            _restore_early_stopping(self.task.validation_scores, self.cfg)
        with _rename_stored_criterion(self.get_criterion()):
            return original_load(self, filename, reset_optimizer, *args, **options)

    Trainer.load_checkpoint = load_trainer_checkpoint


def _restore_task(task: FairseqTask, path: Path, model: nn.Module, keeps_history: bool) -> None:
    """Adopt the bundle of the checkpoint that `model` is about to load, and its validations."""
    state, stroke_table = load_checkpoint(path).get("task_state", {}), task.bundle.strokes
    task.load_state_dict(state, str(path))
    for feature in get_source_features(model):
        if feature.expands_words and task.bundle.strokes.entries != stroke_table.entries:
            raise InputError(
                f"{path} was trained with another stroke table than {task.cfg.data}. "
                "Use the data-bin that it was trained on."
            )
        feature.bundle = task.bundle
    if keeps_history:
        task.validation_scores = list(state.get("validation_scores", []))


def _rename_stored_criterion(criterion: Any) -> Any:
    """fairseq refuses to resume under another criterion class, even an equivalent one."""
    original_load = checkpoint_utils.load_checkpoint_to_cpu
    equivalent_names = [criterion_class.__name__ for criterion_class in REPLACED_CRITERIA]

    def load_checkpoint_to_cpu(*args: Any, **options: Any) -> Any:
        state = original_load(*args, **options)
        record = state["optimizer_history"][-1]
        if (
            isinstance(criterion, FusedCrossEntropy)
            and record["criterion_name"] in equivalent_names
        ):
            record["criterion_name"] = FusedCrossEntropy.__name__
        return state

    return patch.object(checkpoint_utils, "load_checkpoint_to_cpu", load_checkpoint_to_cpu)


def _restore_early_stopping(validations: list[dict[str, float]], cfg: DictConfig) -> None:
    """Restore the counter of --patience from `validations`, and exit if the run has finished."""
    metric = cfg.checkpoint.best_checkpoint_metric
    scores = [validation[metric] for validation in validations if metric in validation]
    if not scores:
        return
    best_score = (max if cfg.checkpoint.maximize_best_checkpoint_metric else min)(scores)
    validations_since_best = len(scores) - 1 - scores.index(best_score)
    if (
        0 < cfg.checkpoint.patience <= validations_since_best
        or 0 < cfg.optimization.max_update <= validations[-1]["updates"]
    ):
        logger.info("this run has finished; to continue it, raise --patience or --max-update")
        sys.exit(0)
    for module_name in ("fairseq_cli.train", "__main__"):
        if function := getattr(sys.modules.get(module_name), "should_stop_early", None):
            function.best, function.num_runs = best_score, validations_since_best
