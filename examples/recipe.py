"""Helpers that the recipes share: argument parsers, and running the project's commands."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parent.parent
DEMO_EPOCHS = 5
ZH_EN_FLAGS = ("-s", "zh", "-t", "en")


def run_command(program: str, *arguments: object) -> str:
    """Print a command and run it. Its stderr passes through, and a failure ends the recipe.

    Args:
        program: The name of a program in this Python environment.
        *arguments: Its arguments, which are converted to strings.

    Returns:
        The command's stdout.
    """
    argument_strings = list(map(str, arguments))
    print(f"\n$ {shlex.join([program, *argument_strings])}", flush=True)
    command = [str(Path(sys.executable).with_name(program)), *argument_strings]
    # At the INFO level, fairseq-generate logs its whole configuration.
    environment = os.environ | {"LOGLEVEL": "WARNING"} if program == "fairseq-generate" else None
    result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", env=environment)
    if result.returncode:
        sys.exit(result.stdout or result.returncode)
    return result.stdout


def fetch_tatoeba(output_directory: Path) -> Path:
    """Download Tatoeba's export into `output_directory` unless it is there, and return its path."""
    corpus = output_directory / "tatoeba.tsv"
    if subprocess.run([sys.executable, ROOT / "data_prep/fetch_tatoeba.py", corpus]).returncode:
        sys.exit(1)
    return corpus


def run_prepare(output_directory: Path, *flags: object) -> Path:
    """Run `prepare` with `flags`, and return the data-bin that it writes in `output_directory`.

    The data-bin is always rebuilt. If the corpus is unchanged, `compare` still reuses its runs.
    """
    data_bin = output_directory / "data-bin"
    print(run_command("fairseq-stroke", "prepare", *flags, "--destdir", data_bin, "--overwrite"))
    return data_bin


def run_compare(output_directory: Path, experiment: dict[str, object], flags: list[str]) -> None:
    """Run `compare` on the data-bin that `run_prepare` wrote.

    Args:
        output_directory: The recipe's directory. The results are written to `runs` inside it.
        experiment: The contents of the experiment file, without `data`.
        flags: Further flags for `compare`.
    """
    config_path = output_directory / "recipe.yaml"
    config = yaml.safe_dump({"data": "data-bin", **experiment}, sort_keys=False)
    config_path.write_text(config, "utf-8")
    path_flags = ("--config", config_path, "--outdir", output_directory / "runs")
    print(run_command("fairseq-stroke", "compare", *path_flags, *flags))


def build_recipe_parser(description: str | None, default_directory: str) -> argparse.ArgumentParser:
    """Return a parser with `description`, --train, and --output-directory (`default_directory`)."""
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Other flags, such as --seeds and --slurm, are passed to `fairseq-stroke compare`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--output-directory", type=Path, default=Path(default_directory))
    parser.add_argument(
        "--train", default="", metavar="FLAGS", help="fairseq flags for all systems"
    )
    return parser


def build_paper_parser(description: str | None, default_directory: str) -> argparse.ArgumentParser:
    """Return `build_recipe_parser(description, default_directory)`, with --small added."""
    parser = build_recipe_parser(description, default_directory)
    parser.add_argument("--small", action="store_true", help="use sizes that train on a laptop")
    return parser
