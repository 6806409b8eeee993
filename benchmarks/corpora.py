"""The corpora that the benchmarks run on. A prepared corpus is a directory with `bin` inside."""

import random
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from commands import BENCHMARK_DIRECTORY, build_script_command, run_command
from fairseq_stroke.hanzi.strokes import StrokeTable

VOCAB_SIZE = 30_000
ZIPF_TRAINING_PAIR_COUNT = 8000
ZIPF_TEST_SET_SIZES = {"test": 200, "test1": 1000}
PYTHON_DOCS_PREFIX = BENCHMARK_DIRECTORY.parents[1] / "shared/data/zh-en/python-docs/all"
PREPARE_COMMAND = "fairseq-stroke prepare -s zh -t en --destdir bin"


def write_zipf_corpus(prefix: Path, pair_count: int, seed: int, cover_vocab: bool = False) -> None:
    """Write segmented pairs of about 25 Zipf-distributed words a side.

    Args:
        prefix: The path of the output files, without `.zh` and `.en`.
        pair_count: The number of sentence pairs.
        seed: The random seed of the sentences. The vocabulary is the same for every seed.
        cover_vocab: Whether every word must occur, so that all tools build full-size models.
    """
    rng = np.random.default_rng(seed)
    characters = sorted(StrokeTable.load_default().entries)[1:]
    first, second = (np.random.default_rng(n).choice(characters, 2 * VOCAB_SIZE) for n in (0, 1))
    source_words = list(dict.fromkeys(map(str.__add__, first, second)))[:VOCAB_SIZE]
    target_words = [f"w{rank}" for rank in range(VOCAB_SIZE)]
    weights = 1 / np.arange(1, VOCAB_SIZE + 1)
    source_lengths = rng.integers(20, 31, pair_count)
    target_lengths = source_lengths + rng.integers(-2, 3, pair_count)
    for suffix, words, lengths in (
        ("zh", source_words, source_lengths),
        ("en", target_words, target_lengths),
    ):
        ranks = rng.choice(VOCAB_SIZE, lengths.sum(), p=weights / weights.sum())
        if cover_vocab:
            ranks[rng.permutation(len(ranks))[:VOCAB_SIZE]] = np.arange(VOCAB_SIZE)
        sentences = np.split(np.array(words)[ranks], lengths.cumsum()[:-1])
        text = "".join(" ".join(sentence) + "\n" for sentence in sentences)
        Path(f"{prefix}.{suffix}").write_text(text, encoding="utf-8")


def write_recombined_corpus(
    prefix: Path, real_pairs: Sequence[Sequence[str]], pair_count: int, pairs_per_line: int
) -> None:
    """Write a large corpus whose lines are concatenations of random real pairs.

    Args:
        prefix: The path of the output files, without `.zh` and `.en`.
        real_pairs: The (source, target) pairs to sample from.
        pair_count: The number of lines to write.
        pairs_per_line: The number of real pairs in a line. Three from Tatoeba give about 20 words.
    """
    rng = random.Random(1)
    with (
        open(f"{prefix}.zh", "w", encoding="utf-8") as source_file,
        open(f"{prefix}.en", "w", encoding="utf-8") as target_file,
    ):
        for _ in range(pair_count):
            sources, targets = zip(*rng.choices(real_pairs, k=pairs_per_line), strict=True)
            source_file.write("".join(sources) + "\n")
            target_file.write(" ".join(targets) + "\n")


def prepare_zipf_corpus(root: Path) -> Path:
    """Prepare the corpus with the paper's vocabulary size under `root`, and return its path."""
    directory = root / "paper"
    if not (directory / "bin").exists():
        directory.mkdir(exist_ok=True)
        write_zipf_corpus(directory / "train", ZIPF_TRAINING_PAIR_COUNT, seed=1, cover_vocab=True)
        for split, pair_count in ZIPF_TEST_SET_SIZES.items():
            write_zipf_corpus(directory / split, pair_count, seed=2)
        flags = "--preset paper --source-segmentation spaces --script keep --valid-size 0"
        run_command(f"{PREPARE_COMMAND} --trainpref train --testpref test,test1 {flags}", directory)
    return directory


def prepare_real_corpus(root: Path, name: str) -> Path:
    """Prepare the corpus `name` (Tatoeba or python-docs) under `root`, and return its path."""
    directory = root / name
    if not (directory / "bin").exists():
        directory.mkdir(exist_ok=True)
        corpus, test_size = shlex.quote(str(PYTHON_DOCS_PREFIX)), 500
        if name == "Tatoeba":
            corpus, test_size = "tatoeba.tsv", 2000
            fetch_command = build_script_command("../data_prep/fetch_tatoeba.py")
            run_command(f"{fetch_command} {corpus}", directory)
        run_command(f"{PREPARE_COMMAND} --trainpref {corpus} --test-size {test_size}", directory)
    return directory
