"""Print the speeds of the baseline and the stroke model, in training and then in decoding.

The models alternate in one process, because separate runs differ by more than the models do.
"""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from fairseq import checkpoint_utils

from fairseq_stroke import Translator
from fairseq_stroke.process_tuning import configure_gc_and_malloc
from fairseq_stroke.training.criterion import FusedCrossEntropy

ROUND_COUNT, TRAINING_BATCH_SIZE, DECODING_BATCH_SIZE, MAX_LENGTH = 15, 48, 24, 26

Workload = Callable[[], int]
"""Processes one batch, and returns its number of target tokens."""


def build_training_workload(checkpoint: str) -> Workload:
    """Return a workload that runs one forward and backward pass of `checkpoint`."""
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task([checkpoint])
    task.load_dataset("test")
    dataset, criterion = task.dataset("test"), FusedCrossEntropy(task, False, 0.1)

    def run_training_step() -> int:
        model.train().zero_grad()
        batch = dataset.collater([dataset[index] for index in range(TRAINING_BATCH_SIZE)])
        loss, token_count, _ = criterion(model, batch)
        loss.backward()
        return token_count

    return run_training_step


def build_decoding_workload(checkpoint: str) -> Workload:
    """Return a workload that translates one batch with `checkpoint` and a beam of 10."""
    translator = Translator.load(checkpoint)
    lines = Path("test.zh").read_text("utf-8").splitlines()[:DECODING_BATCH_SIZE]
    return lambda: len(" ".join(translator.translate(lines, 10, MAX_LENGTH)).split())


def measure_speed(workload: Workload) -> float:
    """Run `workload` once, and return its tokens per second."""
    start_time = time.perf_counter()
    return workload() / (time.perf_counter() - start_time)


if __name__ == "__main__":
    configure_gc_and_malloc()
    speeds = []
    for build_workload in (build_training_workload, build_decoding_workload):
        workloads = build_workload("baseline.pt"), build_workload("stroke.pt")
        _warmup, *rounds = (list(map(measure_speed, workloads)) for _ in range(1 + ROUND_COUNT))
        baseline_speed = median(baseline for baseline, _ in rounds)
        speed_ratio = median(stroke / baseline for baseline, stroke in rounds)
        speeds += [baseline_speed, baseline_speed * speed_ratio]
    print(*speeds)
