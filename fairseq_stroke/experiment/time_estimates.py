"""Rough estimates of the duration of an experiment, and of the progress of a run."""

import math
import re
from collections.abc import Sequence

from fairseq_stroke.experiment.launchers import LauncherPool
from fairseq_stroke.experiment.runs import WorkerSpec
from fairseq_stroke.experiment.training_log import ProgressRecord
from fairseq_stroke.phrase_based.options import PHRASE_BASED_ARCH
from fairseq_stroke.presets import get_preset

# Early stopping typically ends a run when it has reached both of these.
_TYPICAL_EPOCHS, _TYPICAL_UPDATES = 20, 2000
_TYPICAL_UPDATES_PER_EPOCH = 400
# Target tokens per second, keyed by `Preset.is_small`. The GPU's figures are assumptions.
_CORE_TOKENS_PER_SECOND = {True: 3000, False: 300}
_GPU_TOKENS_PER_SECOND = {True: 30_000, False: 15_000}
_THREAD_SCALING_EXPONENT = 0.7
_THOT_TOKENS_PER_SECOND, _THOT_TUNING_SECONDS = 1000, 240
_LOADING_AND_DECODING_SECONDS = 15


def estimate_duration(specs: Sequence[WorkerSpec], pool: LauncherPool) -> float:
    """Return the seconds that the workers of `pool` need for `specs`, without queueing time."""
    busy_seconds, trained_directories = [0.0] * len(pool.launchers), set()
    for spec in specs:
        seconds = float(_LOADING_AND_DECODING_SECONDS)
        if spec.needs_training and spec.run_directory not in trained_directories:
            seconds += _estimate_training_seconds(spec, pool)
        trained_directories.add(spec.run_directory)
        busy_seconds[busy_seconds.index(min(busy_seconds))] += seconds
    return max(busy_seconds)


def format_duration(seconds: float) -> str:
    """Round `seconds` to minutes, hours or days."""
    if seconds < 90 * 60:
        return f"{math.ceil(seconds / 60)} min"
    return f"{seconds / 3600:.0f} h" if seconds < 48 * 3600 else f"{seconds / 86_400:.0f} days"


def estimate_progress(record: ProgressRecord, train_arguments: Sequence[str]) -> float:
    """Return the finished fraction of a run with `train_arguments`, whose log ends in `record`."""
    fractions = [
        count / limit
        for count, flag in ((record.epochs, "--max-epoch"), (record.updates, "--max-update"))
        if (limit := _find_flag_value(train_arguments, flag))
    ]
    if fractions:
        return min(1.0, max(fractions))
    fraction = min(record.epochs / _TYPICAL_EPOCHS, record.updates / _TYPICAL_UPDATES)
    return fraction if fraction < 0.8 else 1 - 0.16 / fraction  # It approaches 1 asymptotically.


def _estimate_training_seconds(spec: WorkerSpec, pool: LauncherPool) -> float:
    assert spec.training_data
    data = spec.training_data.open_verified()
    lengths = data.read_sentence_lengths("train", data.target_lang)
    epoch_tokens = int(lengths.sum())
    if spec.arch == PHRASE_BASED_ARCH:
        return _THOT_TUNING_SECONDS + epoch_tokens / _THOT_TOKENS_PER_SECOND

    arguments, is_small = spec.train_arguments, get_preset(spec.arch).is_small
    update_tokens = (
        _find_flag_value(arguments, "--max-tokens")
        or _find_flag_value(arguments, "--batch-size") * float(lengths.mean())
        or min(2500, max(400, epoch_tokens / _TYPICAL_UPDATES_PER_EPOCH))
    )
    limits = [
        max(_TYPICAL_EPOCHS * epoch_tokens, _TYPICAL_UPDATES * update_tokens),
        _find_flag_value(arguments, "--max-epoch") * epoch_tokens,
        _find_flag_value(arguments, "--max-update") * update_tokens,
    ]
    cpu_speed = _CORE_TOKENS_PER_SECOND[is_small] * pool.thread_count**_THREAD_SCALING_EXPONENT
    speed = _GPU_TOKENS_PER_SECOND[is_small] if pool.uses_gpu else cpu_speed
    return min(filter(None, limits)) / speed


def _find_flag_value(arguments: Sequence[str], flag: str) -> int:
    """Return the last integer value of `flag`, or 0 if it is absent."""
    values = re.findall(rf"{flag}[ =](\d+)", " ".join(arguments))
    return int(values[-1]) if values else 0
