"""The benchmark parts that train or decode. Each one keeps its files under `root`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from commands import PLUGIN_FLAGS, build_script_command, run_command
from corpora import (
    PYTHON_DOCS_PREFIX,
    ZIPF_TEST_SET_SIZES,
    ZIPF_TRAINING_PAIR_COUNT,
    prepare_real_corpus,
    prepare_zipf_corpus,
)
from fairseq_stroke.kernels.backend import get_backend
from models import (
    ADADELTA_FLAGS,
    PAPER,
    SMALL,
    ModelSize,
    create_fixed_length_checkpoint,
    measure_file_decoding,
    measure_generate,
    measure_marian_decoding,
    measure_marian_training,
    measure_training,
)
from tables import Measurement, Table

CPU = torch.device("cpu")
DEFAULT_PRECISION = get_backend(CPU).resolve_precision("auto", CPU)


def _create_checkpoints(directory: Path, size: ModelSize) -> tuple[str, str]:
    """Return the file names of stock fairseq's checkpoint and the stroke model's."""
    return (
        create_fixed_length_checkpoint(directory, "stock.pt", size.build_stock_flags()),
        create_fixed_length_checkpoint(directory, "stroke.pt", size.build_plugin_flags()),
    )


def benchmark_training(root: Path) -> Iterator[Table]:
    """Train at the paper's size, beside stock fairseq and Marian."""
    directory, stroke_flags = prepare_zipf_corpus(root), PAPER.build_plugin_flags()
    systems = {
        f"stroke model, defaults ({DEFAULT_PRECISION})": stroke_flags,
        "stroke model, Adadelta, batch 80": f"{stroke_flags} {ADADELTA_FLAGS}",
    }
    if DEFAULT_PRECISION != "fp32":
        systems["stroke model, fp32"] = f"{stroke_flags} --precision fp32"
    stock_flags = f"{PAPER.build_stock_flags()} {ADADELTA_FLAGS}"
    rows = [
        measure_training("stock fairseq", directory, stock_flags, 6),
        measure_marian_training(directory, 6),
        *(measure_training(system, directory, flags, 10) for system, flags in systems.items()),
    ]
    yield Table("Training, paper's size", "target words/s", rows)


def benchmark_decoding(root: Path) -> Iterator[Table]:
    """Decode at the paper's size, beside stock fairseq and Marian."""
    directory = prepare_zipf_corpus(root)
    stock_checkpoint, stroke_checkpoint = _create_checkpoints(directory, PAPER)
    for split, sentence_count in ZIPF_TEST_SET_SIZES.items():
        rows = [measure_marian_decoding(directory, split)]
        if split == "test":  # Stock fairseq would take eight minutes on the larger set.
            flags = f"--path {stock_checkpoint} --batch-size 32"
            rows.insert(0, measure_generate("stock fairseq", directory, flags, 10))
        for precision in (DEFAULT_PRECISION, "int8", "int8 --shortlist"):
            flags = f"{stroke_checkpoint} --precision {precision}"
            generate_flags = f"{PLUGIN_FLAGS} --gen-subset {split} --path {flags}"
            command = f"fairseq-stroke translate {flags} --beam 10 --max-length 26"
            rows += [
                measure_generate(f"fairseq-generate, {precision}", directory, generate_flags, 10),
                measure_file_decoding(f"translate, {precision}", directory, command, split),
            ]
        yield Table(f"Decoding {sentence_count:,} sentences, paper's size", "tokens/s", rows)


def benchmark_stroke_cost(root: Path) -> Iterator[Table]:
    """Compare the stroke model with the baseline, at the paper's size."""
    directory = prepare_zipf_corpus(root)
    create_fixed_length_checkpoint(directory, "stroke.pt", PAPER.build_plugin_flags())
    create_fixed_length_checkpoint(directory, "baseline.pt", PAPER.build_plugin_flags("rnnsearch"))
    result = run_command(build_script_command("stroke_cost.py"), directory)
    speeds = map(float, result.output.split()[-4:])
    for title in ("Forward and backward pass", "Beam 10"):
        rows = [
            Measurement(system, next(speeds), result.gigabytes, system == "baseline")
            for system in ("baseline", "stroke model")
        ]
        yield Table(f"{title}, paper's size", "tokens/s", rows)


def benchmark_small_models(root: Path) -> Iterator[Table]:
    """Train and decode at the small size on real text, beside stock fairseq."""
    stock_flags = f"{SMALL.build_stock_flags()} --optimizer adam --lr 0.001 --clip-norm 1"
    systems = {"stock fairseq": stock_flags, "stroke model": SMALL.build_plugin_flags()}
    for corpus in ("Tatoeba", "python-docs"):
        if corpus == "python-docs" and not PYTHON_DOCS_PREFIX.parent.exists():
            print(f"Skipping python-docs: {PYTHON_DOCS_PREFIX.parent} does not exist.\n")
            continue
        directory = prepare_real_corpus(root, corpus)
        rows = [
            measure_training(system, directory, f"{flags} --max-tokens 1500", 40, 5)
            for system, flags in systems.items()
        ]
        yield Table(f"Training, small, {corpus}", "target words/s", rows)
        stock_checkpoint, stroke_checkpoint = _create_checkpoints(directory, SMALL)
        decoders = {
            "stock fairseq": f"--path {stock_checkpoint} --max-tokens 2000",
            "fairseq-generate": f"{PLUGIN_FLAGS} --path {stroke_checkpoint}",
        }
        rows = [measure_generate(system, directory, flags, 5) for system, flags in decoders.items()]
        yield Table(f"Decoding, small, {corpus}, beam 5", "tokens/s", rows)


def benchmark_stroke_plus(root: Path) -> Iterator[Table]:
    """Compare stroke_plus with the baseline, at the small size on Tatoeba."""
    directory = prepare_real_corpus(root, "Tatoeba")
    training_rows, decoding_rows = [], []
    for system, arch in (("baseline", "rnnsearch"), ("stroke_plus", "rnnsearch_stroke_plus")):
        flags = SMALL.build_plugin_flags(arch)
        checkpoint = create_fixed_length_checkpoint(directory, f"{arch}.pt", flags)
        training_rows.append(measure_training(system, directory, flags, 160, 20))
        generate_flags = f"{PLUGIN_FLAGS} --path {checkpoint}"
        decoding_rows.append(measure_generate(system, directory, generate_flags, 5))
    for title, unit, (baseline_row, stroke_plus_row) in (
        ("Training, small, Tatoeba", "target words/s", training_rows),
        ("Decoding, small, Tatoeba, beam 5", "tokens/s", decoding_rows),
    ):
        yield Table(title, unit, [replace(baseline_row, is_reference=True), stroke_plus_row])


def benchmark_single_sentences(root: Path) -> Iterator[Table]:
    """Translate one sentence per call, with `Translator` and with fairseq's hub interface."""
    directory = prepare_real_corpus(root, "Tatoeba")
    checkpoints = _create_checkpoints(directory, SMALL)
    command = build_script_command("one_sentence.py")
    for beam in (1, 5):
        rows = []
        for system, checkpoint in zip(("stock fairseq", "Translator"), checkpoints, strict=True):
            result = run_command(f"{command} {checkpoint} {beam}", directory)
            speed = float(result.output.split()[-1])
            rows.append(Measurement(system, speed, result.gigabytes, system != "Translator"))
        yield Table(f"One sentence per call, small, beam {beam}", "sentences/s", rows)


def benchmark_gpu(root: Path) -> Iterator[Table]:
    """Train and decode at the paper's size on one GPU, beside stock fairseq."""
    directory = prepare_zipf_corpus(root)
    adam_flags = "--optimizer adam --lr 0.001 --clip-norm 1 --max-tokens 2500"
    systems = {
        "stock fairseq": f"{PAPER.build_stock_flags()} {adam_flags}",
        "stock fairseq, --fp16": f"{PAPER.build_stock_flags()} {adam_flags} --fp16",
        "stroke model, defaults": PAPER.build_plugin_flags(),
    }
    rows = [measure_training(name, directory, flags, 160, 20) for name, flags in systems.items()]
    yield Table("Training on a GPU, paper's size", "target words/s", rows)
    stock_checkpoint, stroke_checkpoint = _create_checkpoints(directory, PAPER)
    decoders = {
        "stock fairseq, --fp16": f"--path {stock_checkpoint} --fp16",
        "fairseq-generate": f"{PLUGIN_FLAGS} --path {stroke_checkpoint}",
    }
    rows = [
        measure_generate(system, directory, f"{flags} --gen-subset train", 10)
        for system, flags in decoders.items()
    ]
    title = f"Decoding {ZIPF_TRAINING_PAIR_COUNT:,} sentences on a GPU, paper's size"
    yield Table(title, "tokens/s", rows)
