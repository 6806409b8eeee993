"""Do strokes help on Tatoeba? Prepare it, train three small models with one seed, and compare."""

import argparse
import json
import re
from pathlib import Path

from fairseq_stroke.data.data_bin import DataBin
from recipe import DEMO_EPOCHS, ZH_EN_FLAGS, fetch_tatoeba, run_command, run_prepare

SYSTEMS = ("rnnsearch_small", "rnnsearch_stroke_small", "rnnsearch_stroke_plus_small")
SAMPLE_COUNT = 3


def generate_translations(data_bin: Path, checkpoint: Path) -> dict[int, str]:
    """Decode the test set of `data_bin` with `checkpoint`, and print fairseq's score.

    Returns:
        The translations, by sentence index.
    """
    if checkpoint.is_relative_to(Path.cwd()):
        checkpoint = checkpoint.relative_to(Path.cwd())
    flags = ("--user-dir", "fairseq_stroke", "--task", "stroke_translation", "--log-format", "none")
    output = run_command("fairseq-generate", data_bin, *flags, "--path", checkpoint)
    print(output.splitlines()[-1])
    matches = re.findall(r"^D-(\d+)\t\S+\t(.*)", output, re.MULTILINE)
    return {int(index): text for index, text in matches}


def print_samples(data_bin: DataBin, translations: dict[str, dict[int, str]]) -> None:
    """Print evenly spaced test sentences of `data_bin`, with every system's `translations`."""
    sources, references = data_bin.read_sources("test"), data_bin.read_references("test")
    for sample_number in range(1, SAMPLE_COUNT + 1):
        index = len(sources) * sample_number // (SAMPLE_COUNT + 1)
        rows = {"source": sources[index], "reference": references[index][0]}
        rows |= {system: lines[index] for system, lines in translations.items()}
        print("", *(f"{label:28} {text}" for label, text in rows.items()), sep="\n")


def main() -> None:
    """Run the demo, from raw text to the report."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a Mandarin-English export from tatoeba.org")
    parser.add_argument("--output-directory", type=Path, default=Path("demo"))
    parser.add_argument("--epochs", type=int, default=DEMO_EPOCHS)
    args = parser.parse_args()

    corpus = args.corpus or fetch_tatoeba(args.output_directory)
    data_bin = run_prepare(args.output_directory, *ZH_EN_FLAGS, "--trainpref", corpus)

    run_directory = args.output_directory / "runs"
    flags = ("--seeds", 1, f"--train=--max-epoch {args.epochs}", "--systems", *SYSTEMS)
    summary = run_command("fairseq-stroke", "compare", data_bin, "--outdir", run_directory, *flags)

    # `compare` has already decoded. This shows that fairseq's own command gives the same score.
    translations = {
        system["name"]: generate_translations(data_bin, Path(system["runs"][0]["checkpoint"]))
        for system in json.loads((run_directory / "results.json").read_bytes())["systems"]
    }
    print_samples(DataBin.open(data_bin), translations)
    print(f"\n{summary}", end="")


if __name__ == "__main__":
    main()
