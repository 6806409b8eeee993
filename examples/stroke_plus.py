"""Measure the gain of the stroke_plus models, and its cause. Each part writes a report.

rnn          the baseline, stroke_plus, and stroke_plus with the stroke table shuffled
controls     stroke_plus, and the baseline with subwords, characters, or the other additions
tenth        the systems of rnn, on a tenth of the training pairs
transformer  fairseq's Transformer, without and with the source embedding of stroke_plus
"""

import shutil
from pathlib import Path

import recipe

# On Tatoeba, embeddings of size 240 give the baseline as many parameters as stroke_plus has.
NON_CHARACTER_FLAGS = "--word-dropout 2 --literals copy --lexical-shortcut --encoder-embed-dim 240"
BASELINE = {"name": "baseline", "arch": "rnnsearch_small"}
STROKE_PLUS = {"name": "stroke_plus", "arch": "rnnsearch_stroke_plus_small"}
SHUFFLED_CONTROL = STROKE_PLUS | {"name": "shuffled", "prepare": "--shuffle-strokes"}
RNN_SYSTEMS = [BASELINE, STROKE_PLUS, SHUFFLED_CONTROL]
PARTS = {
    "rnn": RNN_SYSTEMS,
    "controls": [
        STROKE_PLUS,
        BASELINE | {"name": "subwords", "prepare": "--source-segmentation sentencepiece"},
        BASELINE | {"name": "characters", "prepare": "--source-segmentation characters"},
        BASELINE | {"name": "all but characters", "train": NON_CHARACTER_FLAGS},
    ],
    "tenth": [
        system | {"prepare": f"--train-share 0.1 {system.get('prepare', '')}"}
        for system in RNN_SYSTEMS
    ],
    "transformer": [{"arch": "transformer_small"}, {"arch": "transformer_stroke_plus_small"}],
}


def main() -> None:
    """Prepare the corpus, compare the systems of one part, and copy the report."""
    parser = recipe.build_recipe_parser(__doc__, "demo")  # Reuses the demo's finished runs.
    parser.set_defaults(train=f"--max-epoch {recipe.DEMO_EPOCHS}")
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--corpus", type=Path, help="a Chinese-English corpus (default: Tatoeba)")
    args, compare_flags = parser.parse_known_args()
    directory = args.output_directory
    corpus = args.corpus or recipe.fetch_tatoeba(directory)
    recipe.run_prepare(directory, *recipe.ZH_EN_FLAGS, "--trainpref", corpus)
    recipe.run_compare(directory, {"systems": PARTS[args.part], "train": args.train}, compare_flags)
    print(shutil.copy(directory / "runs/report.html", directory / f"{args.part}.html"))


if __name__ == "__main__":
    main()
