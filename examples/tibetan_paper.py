"""The experiment of Li et al.: plain, attention and phrase-based, from Chinese to Tibetan.

CORPUS is a directory with train, valid and test files, each as .zh and .bo, such as
data_prep/lay_out_mitra.py writes. The paper's systems use word tokens, no protected spans, SGD and
greedy search. The recipe adds Stroke_seq with those settings, and two systems with this project's
settings. Every system is scored on botok's words.
"""

import random
from pathlib import Path

import recipe
from fairseq_stroke.corpus.discovery import Corpus, find_corpus_files
from fairseq_stroke.corpus.options import ReaderOptions

LANGUAGES = ("zh", "bo")
SGD_FLAGS = "--optimizer sgd --lr 1.0 --clip-norm 5 --sentence-avg --criterion cross_entropy"
GREEDY_VALIDATION_FLAGS = """--eval-bleu-args '{"beam": 1}'"""
PAPER_SYSTEMS = {"attention": "rnnsearch", "plain": "rnn_encdec", "Stroke_seq": "rnnsearch_stroke"}
SUBWORD_FLAGS = "--source-segmentation characters --target-segmentation sentencepiece"
SUBWORD_SETTINGS = {"prepare": f"{SUBWORD_FLAGS} --protect-spans", "beam": 5}


def write_subset(prefix: Path, pair_count: int, output_directory: Path) -> Path:
    """Write a seeded sample of a corpus, and return the sample's prefix.

    Args:
        prefix: The corpus's path, without the language suffix.
        pair_count: The maximum number of pairs in the sample.
        output_directory: The directory for subset.zh and subset.bo.
    """
    corpus = Corpus(find_corpus_files(str(prefix), LANGUAGES), ReaderOptions(*LANGUAGES))
    rows = list(corpus.rows())
    sampled_rows = random.Random(1).sample(rows, min(pair_count, len(rows)))
    output_directory.mkdir(parents=True, exist_ok=True)
    for column, language in enumerate(LANGUAGES):
        text = "".join(f"{row[column]}\n" for row in sampled_rows)
        (output_directory / f"subset.{language}").write_text(text, "utf-8", newline="\n")
    return output_directory / "subset"


def build_systems(is_small: bool) -> list[dict[str, object]]:
    """Return the experiment's systems, at the `_small` size if `is_small`."""
    suffix = "_small" if is_small else ""
    tuning_flags = "--tuning-sentences 300 --tuning-rounds 4" if is_small else ""
    stroke_plus_flags = "--dropout 0.3 --embed-dropout 0.2 --max-epoch 12" if is_small else ""
    stroke_plus = {"arch": f"rnnsearch_stroke_plus{suffix}", "train": stroke_plus_flags}
    return [
        {"name": "phrase-based", "arch": "phrase_based", "train": tuning_flags},
        {"name": "Stroke_seq-subwords", "arch": f"rnnsearch_stroke{suffix}", **SUBWORD_SETTINGS},
        {"name": "stroke_plus", **stroke_plus, **SUBWORD_SETTINGS},
        *(
            {"name": name, "arch": arch + suffix, "train": SGD_FLAGS}
            for name, arch in PAPER_SYSTEMS.items()
        ),
    ]


def main() -> None:
    """Prepare the corpus, and compare the systems."""
    parser = recipe.build_paper_parser(__doc__, "tibetan-paper")
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--pairs", type=int, help="train on a seeded sample of this many pairs")
    args, compare_flags = parser.parse_known_args()
    train_prefix = args.corpus / "train"
    if args.pairs:
        train_prefix = write_subset(train_prefix, args.pairs, args.output_directory)
    recipe.run_prepare(
        args.output_directory,
        *("-s", "zh", "-t", "bo", "--target-segmentation", "botok", "--trainpref", train_prefix),
        *("--validpref", args.corpus / "valid", "--testpref", args.corpus / "test"),
        "--no-protect-spans",
    )
    experiment = {
        "systems": build_systems(args.small),
        "train": f"{GREEDY_VALIDATION_FLAGS} {args.train}",
        "beam": 1,
        "tokenize": "bo-word",
    }
    recipe.run_compare(args.output_directory, experiment, compare_flags)


if __name__ == "__main__":
    main()
