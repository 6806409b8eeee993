"""The experiment of Tan et al.: Baseline, Radicals and Stroke_seq, from Chinese to English.

With the LDC corpus and NIST's test sets (a prefix P stands for P-src.sgm and P-ref.sgm):

    stroke_paper.py --trainpref ldc/train --validpref nist/mt06 \\
        --testpref nist/mt02,nist/mt03,nist/mt04,nist/mt05,nist/mt08

On Tatoeba, with the demo's settings:

    stroke_paper.py --small
"""

import recipe

ADADELTA_FLAGS = (
    "--optimizer adadelta --adadelta-rho 0.95 --adadelta-eps 1e-6 --lr 1.0 --clip-norm 1.0 "
    "--sentence-avg --batch-size 80 --criterion cross_entropy"
)
SYSTEMS = {
    "Baseline": "rnnsearch",
    "Radicals": "rnnsearch_radical",
    "Stroke_seq": "rnnsearch_stroke",
}
EXTRA_STROKE_EMBED_DIMS = (40, 200)


def main() -> None:
    """Prepare the corpus, and compare the paper's systems."""
    parser = recipe.build_paper_parser(__doc__, "stroke-paper")
    for split in ("train", "valid", "test"):
        parser.add_argument(f"--{split}pref", metavar="PREFIX")
    args, compare_flags = parser.parse_known_args()
    if not args.trainpref:
        if not args.small:
            parser.error("pass --trainpref, or --small to run on Tatoeba")
        args.trainpref = recipe.fetch_tatoeba(args.output_directory)
    corpus_flags = [
        f"--{name}={prefix}" for name, prefix in vars(args).items() if "pref" in name and prefix
    ]
    # The paper's systems translate numbers and Latin words like any other word.
    preset_flags = ("--preset", "default" if args.small else "paper", "--no-protect-spans")
    recipe.run_prepare(args.output_directory, *recipe.ZH_EN_FLAGS, *preset_flags, *corpus_flags)

    if args.small:
        systems = [f"{name}={arch}_small" for name, arch in SYSTEMS.items()]
        settings = {"train": f"--max-epoch {recipe.DEMO_EPOCHS} {args.train}"}
    else:
        systems = [f"{name}={arch}" for name, arch in SYSTEMS.items()] + [
            f"Stroke_seq-{embed_dim}=rnnsearch_stroke --stroke-embed-dim {embed_dim}"
            for embed_dim in EXTRA_STROKE_EMBED_DIMS
        ]
        settings = {"train": f"{ADADELTA_FLAGS} {args.train}", "beam": 10, "lowercase": True}
    recipe.run_compare(args.output_directory, {"systems": systems, **settings}, compare_flags)


if __name__ == "__main__":
    main()
