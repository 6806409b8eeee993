"""Defaults for fairseq's flags, chosen to suit the corpus and the architecture."""

import math
from argparse import Namespace
from pathlib import Path
from typing import Any

from fairseq.utils import split_paths

from fairseq_stroke.constants import AUTOMATIC_LENGTH, SCORER_NAME
from fairseq_stroke.corpus.lines import MAX_LINE_CHARACTERS
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError
from fairseq_stroke.models.source_embedding import SourceConfig, get_feature_classes
from fairseq_stroke.presets import RNN_MODEL, Preset, get_preset

Defaults = dict[str, Any]

_LOADER_DEFAULTS = {"num_workers": 0, "data_buffer_size": 0}
# fairseq skips or rejects lines of over 1,024 tokens. An RNN has no such limit.
_UNLIMITED_POSITIONS = dict.fromkeys(
    ("max_source_positions", "max_target_positions"), 4 * MAX_LINE_CHARACTERS + 1
)
_LEARNING_RATES = {"adadelta": 1.0, "sgd": 0.5, "nag": 0.25, "adagrad": 0.1}
_MIN_BATCH_TOKENS, _MAX_BATCH_TOKENS = 400, 2500
_SMALL_MODEL_BATCHES_PER_EPOCH = 400
_VALID_BATCH_TOKENS = 4000
_MAX_WARMUP_UPDATES = 4000
_MIN_VALIDATION_INTERVAL, _MAX_VALIDATION_INTERVAL = 100, 5000
_MIN_PATIENCE, _MIN_PATIENCE_UPDATES = 5, 1000
_MAX_PAIRS_TO_VALIDATE_ON = 1000
_EPOCHS_WITHOUT_VALIDATION = 20


def choose_generation_defaults(args: Namespace) -> Defaults:
    """Return the defaults of fairseq-generate and fairseq-interactive, whose flags are `args`."""
    if getattr(args, "replace_unk", None):
        raise InputError(
            "--replace-unk does not work with this task. Use --copy-unk, which replaces <unk> with "
            "the source word, or --glossary FILE for fixed translations."
        )
    search_defaults = {"scoring": SCORER_NAME, "max_len_b": AUTOMATIC_LENGTH}
    return _LOADER_DEFAULTS | _UNLIMITED_POSITIONS | search_defaults


def choose_training_defaults(args: Namespace, explicit_flags: set[str]) -> Defaults:
    """Return the defaults of fairseq-train.

    Args:
        args: The flags, with fairseq's defaults for those that the user has not set.
        explicit_flags: The names of the flags that the user has set.
    """
    preset = get_preset(str(args.arch))
    data = DataBin.open(Path(split_paths(args.data)[0]), args.source_lang, args.target_lang)
    lengths = data.read_sentence_lengths(args.train_subset, data.target_lang)
    token_count, batch_tokens = int(lengths.sum()), _MAX_BATCH_TOKENS
    if preset.is_small:
        batch_tokens = token_count // _SMALL_MODEL_BATCHES_PER_EPOCH // 100 * 100
        batch_tokens = min(_MAX_BATCH_TOKENS, max(_MIN_BATCH_TOKENS, batch_tokens))
    batch_count = len(lengths) / args.batch_size if args.batch_size else 0
    if args.max_tokens or not args.batch_size:
        batch_count = max(batch_count, token_count / (args.max_tokens or batch_tokens))
    epoch_updates = math.ceil(batch_count / args.update_freq[0] / args.distributed_world_size)
    epoch_updates = epoch_updates or _MAX_VALIDATION_INTERVAL
    return (
        _choose_batching(args, explicit_flags, preset, data, batch_tokens)
        | _choose_optimization(args, explicit_flags, preset, epoch_updates)
        | _choose_validation(args, explicit_flags, data, len(lengths))
        | _choose_stopping(explicit_flags, epoch_updates)
    )


def _choose_batching(
    args: Namespace, explicit_flags: set[str], preset: Preset, data: DataBin, batch_tokens: int
) -> Defaults:
    model_args = Namespace(**vars(args))
    preset.apply_options(model_args)
    features = get_feature_classes(SourceConfig.from_namespace(model_args)).values()
    defaults: Defaults = _LOADER_DEFAULTS | {
        "sort_by_characters": any(feature.expands_words for feature in features)
    }
    if preset.model == RNN_MODEL:
        defaults |= _UNLIMITED_POSITIONS
    if not explicit_flags & {"max_tokens", "batch_size"}:
        defaults["max_tokens"] = max(batch_tokens, _find_max_length(data, [args.train_subset]))
    if not explicit_flags & {"max_tokens_valid", "batch_size_valid"}:
        max_length = _find_max_length(data, args.valid_subset.split(","))
        defaults["max_tokens_valid"] = max(_VALID_BATCH_TOKENS, max_length)
        defaults["batch_size_valid"] = _VALID_BATCH_TOKENS
    return defaults


def _choose_optimization(
    args: Namespace, explicit_flags: set[str], preset: Preset, epoch_updates: int
) -> Defaults:
    optimizer = args.optimizer or "adam"
    defaults = {
        "optimizer": optimizer,
        "lr": [_LEARNING_RATES.get(optimizer, preset.learning_rate)],
        "clip_norm": 1.0,
        "criterion": "label_smoothed_cross_entropy",
        "label_smoothing": 0.1,
        "adam_betas": "(0.9, 0.98)",
        "adadelta_rho": 0.95,
    }
    # These flags belong to fairseq's default scheduler, `fixed`.
    uses_fixed_rate = explicit_flags & {"force_anneal", "lr_shrink"} or len(args.lr) > 1
    if optimizer == "adam" and not uses_fixed_rate:
        defaults["lr_scheduler"] = "inverse_sqrt"
        if "lr_scheduler" not in explicit_flags or args.lr_scheduler == "inverse_sqrt":
            warmup_updates = max(preset.min_warmup_updates, epoch_updates // 2)
            defaults["warmup_updates"] = min(_MAX_WARMUP_UPDATES, warmup_updates)
    return defaults


def _choose_validation(
    args: Namespace, explicit_flags: set[str], data: DataBin, pair_count: int
) -> Defaults:
    defaults: Defaults = {}
    if "best_checkpoint_metric" not in explicit_flags or args.best_checkpoint_metric == "bleu":
        defaults |= {
            "eval_bleu": True,
            "best_checkpoint_metric": "bleu",
            "maximize_best_checkpoint_metric": True,
        }
    if "valid_subset" not in explicit_flags and not data.has_split("valid"):
        defaults["valid_subset"] = args.train_subset  # A tiny corpus trains until it is memorized.
        if not 0 < pair_count <= _MAX_PAIRS_TO_VALIDATE_ON:
            defaults["disable_validation"] = True
    if (args.disable_validation or "disable_validation" in defaults) and not args.max_update:
        defaults["max_epoch"] = _EPOCHS_WITHOUT_VALIDATION
    return defaults


def _choose_stopping(explicit_flags: set[str], epoch_updates: int) -> Defaults:
    """A short epoch shows too little progress to evaluate, and a long one risks too much work."""
    defaults: Defaults = {}
    interval_updates = epoch_updates
    epoch_flags = {"validate_interval", "save_interval"}
    if not explicit_flags & {*epoch_flags, "validate_interval_updates", "save_interval_updates"}:
        if epoch_updates > 2 * _MAX_VALIDATION_INTERVAL:
            interval_updates = _MAX_VALIDATION_INTERVAL
            defaults = {"save_interval_updates": interval_updates, "keep_interval_updates": 1}
        elif "max_epoch" not in explicit_flags:  # fairseq saves no last epoch between intervals.
            interval_epochs = math.ceil(_MIN_VALIDATION_INTERVAL / epoch_updates)
            interval_updates *= interval_epochs
            defaults = dict.fromkeys(epoch_flags, interval_epochs)
    defaults["patience"] = max(_MIN_PATIENCE, math.ceil(_MIN_PATIENCE_UPDATES / interval_updates))
    return defaults


def _find_max_length(data: DataBin, splits: list[str]) -> int:
    return max(
        int(data.read_sentence_lengths(split, language).max(initial=0))
        for split in splits
        for language in (data.source_lang, data.target_lang)
    )
