"""Measuring training and decoding with the plugin, stock fairseq and Marian.

Every `directory` is a prepared corpus from corpora.py, and every `system` labels a table row.
"""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import torch

from commands import PLUGIN_FLAGS, THREAD_COUNT, run_command
from fairseq_stroke.compat.checkpoints import load_checkpoint
from fairseq_stroke.constants import EOS
from tables import Measurement

ADADELTA_FLAGS = (
    "--optimizer adadelta --adadelta-rho 0.95 --adadelta-eps 1e-6 --lr 1.0 --clip-norm 1.0 "
    "--sentence-avg --batch-size 80"
)
_MARIAN_VOCAB_FLAGS = "--vocabs marian.zh.yml marian.en.yml"


@dataclass(frozen=True)
class ModelSize:
    """The dimensions of the presets whose names end in `arch_suffix`."""

    arch_suffix: str
    embed_dim: int
    hidden_size: int
    output_dim: int

    def build_stock_flags(self) -> str:
        """Return the flags of fairseq's attention LSTM with these dimensions."""
        return (
            f"--arch lstm --encoder-bidirectional --encoder-embed-dim {self.embed_dim} "
            f"--encoder-hidden-size {self.hidden_size} --decoder-embed-dim {self.embed_dim} "
            f"--decoder-hidden-size {self.hidden_size} --decoder-out-embed-dim {self.output_dim}"
        )

    def build_plugin_flags(self, arch: str = "rnnsearch_stroke") -> str:
        """Return the flags of the plugin's architecture `arch` with these dimensions."""
        return f"{PLUGIN_FLAGS} --arch {arch}{self.arch_suffix}"


PAPER, SMALL = ModelSize("", 620, 1000, 500), ModelSize("_small", 192, 256, 192)


def measure_training(
    system: str, directory: Path, flags: str, update_count: int, log_interval: int = 1
) -> Measurement:
    """Measure the median of the words per second that `fairseq-train` logs.

    Args:
        system: The row's label.
        directory: The prepared corpus.
        flags: The model's and the optimizer's flags.
        update_count: The number of updates to run.
        log_interval: The number of updates in one sample. The first sample is a warm-up.
    """
    log_flags = f"--log-format json --log-interval {log_interval} --max-update {update_count}"
    command = f"fairseq-train bin {flags} {log_flags} --no-save --disable-validation"
    result = run_command(command, directory)
    records = map(json.loads, re.findall(r"train_inner\W+(?:INFO\W+?)?(\{.*\})", result.output))
    speed = median([float(record["wps"]) for record in records][1:])
    return Measurement(system, speed, result.gigabytes, is_reference=PLUGIN_FLAGS not in flags)


def measure_marian_training(directory: Path, update_count: int) -> Measurement:
    """Measure Marian's words per second over `update_count` updates; write marian.npz."""
    for language in ("zh", "en"):
        lines = (directory / f"bin/dict.{language}.txt").read_text("utf-8").splitlines()
        words = ["</s>", "<unk>", *(line.split()[0] for line in lines)]
        entries = "".join(f'"{word}": {index}\n' for index, word in enumerate(words))
        (directory / f"marian.{language}.yml").write_text(entries, "utf-8")
    for stale_path in directory.glob("marian.npz*"):
        stale_path.unlink()
    result = run_command(
        f"pymarian train --type s2s --dim-emb {PAPER.embed_dim} --dim-rnn {PAPER.hidden_size} "
        f"--mini-batch 80 --cpu-threads {THREAD_COUNT} --sync-sgd --train-sets train.zh train.en "
        f"{_MARIAN_VOCAB_FLAGS} --model marian.npz --after-batches {update_count} --disp-freq 1",
        directory,
    )
    speeds = list(map(float, re.findall(r"([\d.]+) words/s", result.output)))
    return Measurement("Marian", median(speeds[1:] or speeds), result.gigabytes, is_reference=True)


def create_fixed_length_checkpoint(directory: Path, filename: str, flags: str) -> str:
    """Save an untrained model that never predicts EOS, so that the length limit fixes its work.

    Args:
        directory: The prepared corpus, where the checkpoint is saved unless it exists.
        filename: The checkpoint's file name, which is also returned.
        flags: The model's flags.
    """
    if not (directory / filename).exists():
        one_update = "--optimizer sgd --lr 1e-9 --batch-size 1 --max-update 1 --disable-validation"
        run_command(f"fairseq-train bin {flags} {one_update} --save-dir temporary", directory)
        state = load_checkpoint(directory / "temporary/checkpoint_last.pt")
        bias_key = "decoder.network.output.bias" if PLUGIN_FLAGS in flags else "decoder.fc_out.bias"
        state["model"][bias_key][EOS] = -50
        torch.save(state, directory / filename)
        shutil.rmtree(directory / "temporary")
    return filename


def measure_generate(system: str, directory: Path, flags: str, beam: int) -> Measurement:
    """Measure `fairseq-generate` with `flags` and `beam` in tokens per second, with start-up."""
    search_flags = f"--beam {beam} --max-len-a 1 --max-len-b 0 --unkpen 100"
    # Since torch 2.6, stock fairseq loads its own checkpoints only with the plugin's allowlist.
    command = f"fairseq-generate bin --user-dir fairseq_stroke {flags} {search_flags}"
    result = run_command(command, directory)
    hypotheses = re.findall(r"^H-\d+\t\S+\t(.*)", result.output, re.MULTILINE)
    speed = len(" ".join(hypotheses).split()) / result.seconds
    return Measurement(system, speed, result.gigabytes, is_reference=PLUGIN_FLAGS not in flags)


def measure_file_decoding(system: str, directory: Path, command: str, split: str) -> Measurement:
    """Measure the output words per second of `command` on the source file of `split`."""
    result = run_command(f"{command} --input {split}.zh --output output.txt", directory)
    speed = len((directory / "output.txt").read_text("utf-8").split()) / result.seconds
    return Measurement(system, speed, result.gigabytes, is_reference=command.startswith("pymarian"))


def measure_marian_decoding(directory: Path, split: str) -> Measurement:
    """Measure Marian's output words per second on the source file of `split`."""
    if not (directory / "marian.npz").exists():
        measure_marian_training(directory, update_count=1)
    command = (
        f"pymarian decode --models marian.npz {_MARIAN_VOCAB_FLAGS} -b 10 --mini-batch 32 "
        f"--max-length-factor 1.0 --word-penalty -20 --cpu-threads {THREAD_COUNT}"
    )
    return measure_file_decoding("Marian", directory, command, split)
