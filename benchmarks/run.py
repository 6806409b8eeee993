"""Time the plugin and the reference tools through their real commands, on an idle machine."""

import argparse
import os
from pathlib import Path

import torch

import data_parts
import model_parts
from commands import THREAD_COUNT

DEFAULT_PARTS = {
    "train": model_parts.benchmark_training,
    "decode": model_parts.benchmark_decoding,
    "strokes": model_parts.benchmark_stroke_cost,
    "small": model_parts.benchmark_small_models,
    "plus": model_parts.benchmark_stroke_plus,
    "single": model_parts.benchmark_single_sentences,
    "prepare": data_parts.benchmark_prepare,
    "start": data_parts.benchmark_startup,
}
PARTS = DEFAULT_PARTS | {"scale": data_parts.benchmark_scaling, "gpu": model_parts.benchmark_gpu}


def main() -> None:
    """Run the parts named on the command line, and print their tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all except scale and gpu)"
    )
    parser.add_argument("--output-directory", type=Path, default=Path("bench"))
    args = parser.parse_args()
    if unknown_parts := set(args.parts) - set(PARTS):
        parser.error(f"parts must be among {', '.join(PARTS)}, got {unknown_parts.pop()!r}")
    if "gpu" in args.parts and not torch.cuda.device_count():
        parser.error("the part 'gpu' needs a CUDA device, but torch detects none")
    args.output_directory.mkdir(parents=True, exist_ok=True)
    instruction_set = torch.backends.cpu.get_cpu_capability()
    print(f"{THREAD_COUNT} cores, {instruction_set}, torch {torch.__version__}\n")
    first_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    for part in args.parts or DEFAULT_PARTS:
        os.environ["CUDA_VISIBLE_DEVICES"] = first_gpu if part == "gpu" else ""
        for table in PARTS[part](args.output_directory.resolve()):
            print(table.format_markdown(), end="\n\n")


if __name__ == "__main__":
    main()
