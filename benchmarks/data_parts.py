"""The benchmark parts for `prepare` and for start-up. Each one keeps its files under `root`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from commands import build_script_command, run_command
from corpora import PREPARE_COMMAND, prepare_real_corpus, write_recombined_corpus
from models import SMALL
from tables import Measurement, Table

PAPER_PAIR_COUNT = 1_250_000


def _measure_prepare(root: Path, pair_count: int, pairs_per_line: int) -> tuple[Path, Measurement]:
    export_path = prepare_real_corpus(root, "Tatoeba") / "tatoeba.tsv"
    pairs = [line.split("\t")[1::2] for line in export_path.read_text("utf-8-sig").splitlines()]
    directory = root / "large"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    write_recombined_corpus(directory / "train", pairs, pair_count, pairs_per_line)
    result = run_command(f"{PREPARE_COMMAND} --trainpref train", directory)
    return directory, Measurement("prepare", pair_count / result.seconds, result.gigabytes)


def benchmark_prepare(root: Path) -> Iterator[Table]:
    """Prepare as many pairs as the paper's corpus has, beside the standard tools."""
    directory, prepare_row = _measure_prepare(root, PAPER_PAIR_COUNT, pairs_per_line=3)
    vocab_size = len((directory / "bin/dict.en.txt").read_bytes().splitlines())
    result = run_command(f"{build_script_command('standard_pipeline.py')} {vocab_size}", directory)
    reference_row = Measurement(
        "jieba, sentencepiece, fairseq-preprocess",
        PAPER_PAIR_COUNT / result.seconds,
        result.gigabytes,
        is_reference=True,
    )
    yield Table(f"Preparing {PAPER_PAIR_COUNT:,} pairs", "pairs/s", [reference_row, prepare_row])


def benchmark_scaling(root: Path) -> Iterator[Table]:
    """Prepare ten times the paper's corpus, and start training on it."""
    for pair_count in (PAPER_PAIR_COUNT, 10 * PAPER_PAIR_COUNT):
        large_directory, prepare_row = _measure_prepare(root, pair_count, pairs_per_line=2)
        yield Table(f"Preparing {pair_count:,} pairs", "pairs/s", [prepare_row])
    flags = f"{SMALL.build_plugin_flags()} --max-update 1 --no-save --disable-validation"
    directories = {
        "Tatoeba": prepare_real_corpus(root, "Tatoeba"),
        f"{pair_count:,} pairs": large_directory,
    }
    rows = []
    for corpus, directory in directories.items():
        result = run_command(f"fairseq-train bin {flags}", directory)
        rows.append(Measurement(corpus, result.seconds, result.gigabytes))
    yield Table("Training up to the first update", "seconds", rows)


def benchmark_startup(root: Path) -> Iterator[Table]:
    """Time the commands that load no model, as the median of five runs."""
    (root / "line").write_text("The ice has melted.\n")
    rows = []
    for arguments in ("--help", "strokes 大", "score --lang en line line"):
        command = f"fairseq-stroke {arguments}"
        results = [run_command(command, root) for _ in range(5)]
        median_result = sorted(results, key=lambda result: result.seconds)[2]
        rows.append(Measurement(command, median_result.seconds, median_result.gigabytes))
    yield Table("Start-up", "seconds", rows)
