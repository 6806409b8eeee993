"""Turn a raw corpus into a fairseq data-bin."""

import argparse
import signal
import sys
from pathlib import Path

from fairseq_stroke.argument_types import build_int_parser
from fairseq_stroke.cli.reader_arguments import add_reader_arguments, build_reader_options
from fairseq_stroke.errors import InputError
from fairseq_stroke.preprocessing import options
from fairseq_stroke.process_tuning import choose_worker_count

_PREFIX_HELP = {
    "train": "a prefix of line-aligned files (P.zh, P.en), or one file with both sides; repeatable",
    "valid": "default: held out from the training pairs",
    "test": "default: held out; P1,P2 gives two test sets; references may be P.en0, P.en1",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `prepare` to `parser`."""
    add = parser.add_argument
    add("-s", "--source-lang", required=True, metavar="LANG")
    add("-t", "--target-lang", required=True, metavar="LANG")
    for split, prefix_help in _PREFIX_HELP.items():
        # Both flags append to one list, which keeps the order of the command line.
        add(f"--{split}pref", dest=split, action="append", metavar="P", help=prefix_help)
        add(
            f"--{split}-files",
            dest=split,
            action="append",
            nargs="+",
            type=Path,
            metavar=("SOURCE", "TARGET"),
            help=f"like --{split}pref, for files with any names",
        )
    add("--destdir", type=Path, default=Path("data-bin"), help="default: data-bin")
    add("--overwrite", action="store_true", help="replace the data prepared there before")
    add_reader_arguments(parser)
    add("--no-clean", action="store_true", help="turn off all cleaning filters")
    add(
        "--skip-filter",
        action="append",
        default=[],
        choices=options.FILTER_NAMES,
        metavar="NAME",
        help="turn off one cleaning filter: %(choices)s; repeatable",
    )
    options.add_text_arguments(parser)
    for split in ("valid", "test"):
        add(
            f"--{split}-size",
            type=build_int_parser(0),
            metavar="N",
            help="pairs to hold out; 0 for none",
        )
    add("--seed", type=build_int_parser(0), metavar="N", help="for holding out (default: 1)")
    add(
        "--workers",
        type=build_int_parser(1),
        metavar="N",
        help="default: one for each core, up to 6",
    )


def run(args: argparse.Namespace) -> None:
    """Run `prepare` with the parsed `args`, and print its summary."""
    from fairseq_stroke.corpus.discovery import Corpus
    from fairseq_stroke.data.data_bin import DataBin
    from fairseq_stroke.languages import get_file_code
    from fairseq_stroke.preprocessing.pipeline import PrepareRequest, prepare

    languages = (args.source_lang, args.target_lang)
    destination = DataBin(args.destdir, *map(get_file_code, languages))
    if destination.source_lang.lower() == destination.target_lang.lower():
        raise InputError(
            f"-s and -t must name different languages, got {' and '.join(languages)}. "
            "Give each side a code of its own."
        )
    reader_options = build_reader_options(args, *languages)
    train, valid, test = (
        [Corpus(paths, reader_options) for paths in _list_corpus_paths(args, split)]
        for split in _PREFIX_HELP
    )
    if not train:
        raise InputError("a training corpus is required. Pass --trainpref or --train-files.")
    if len(valid) > 1:
        raise InputError(
            f"there can be one validation set, got {len(valid)}. Pass --validpref or --valid-files "
            "once."
        )
    corpora = {"train": train[0]} | ({"valid": valid[0]} if valid else {})
    corpora |= {f"test{index or ''}": corpus for index, corpus in enumerate(test)}
    skipped_filters = options.FILTER_NAMES if args.no_clean else args.skip_filter
    request = PrepareRequest(
        corpora,
        destination,
        options.resolve_prepare_options(args, options.PrepareOptions()),
        options.build_stroke_table(args),
        options.read_user_words(args),
        args.workers or choose_worker_count(),
        args.overwrite,
        additional_train_corpora=train[1:],
        filters=[name for name in options.FILTER_NAMES if name not in skipped_filters],
    )
    # An exception, unlike the default action, removes the temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    print(prepare(request))


def _list_corpus_paths(args: argparse.Namespace, split: str) -> list[tuple[Path, ...]]:
    """Return the files of each corpus that the flags of `split` name."""
    from fairseq_stroke.corpus.discovery import find_corpus_files

    corpus_paths = []
    for value in getattr(args, split) or ():
        if isinstance(value, list):
            corpus_paths.append(tuple(value))
            continue
        for prefix in filter(None, value.split(",") if split == "test" else [value]):
            corpus_paths.append(find_corpus_files(prefix, (args.source_lang, args.target_lang)))
    return corpus_paths
