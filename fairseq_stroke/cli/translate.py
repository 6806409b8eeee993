"""Translate raw text or a document with a checkpoint."""

import argparse
import sys
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_stroke.argument_types import build_int_parser
from fairseq_stroke.cli.decoding_arguments import add_precision_argument
from fairseq_stroke.cli.reader_arguments import add_reader_arguments, build_reader_options
from fairseq_stroke.errors import InputError
from fairseq_stroke.process_tuning import pause_gc_during_import

if TYPE_CHECKING:
    from collections.abc import Iterator

    from fairseq_stroke.translator import Translator

_BUFFER_SIZE = 5000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `translate` to `parser`."""
    add, positive = parser.add_argument, build_int_parser(1)
    add("checkpoints", type=Path, nargs="+", metavar="CHECKPOINT", help="several make an ensemble")
    add("--input", type=Path, metavar="FILE", help="default: stdin")
    add("--output", type=Path, metavar="FILE", help="default: stdout")
    add("--glossary", type=Path, metavar="FILE", help="source terms and their fixed translations")
    add("--beam", type=positive, default=5, metavar="N", help="1 is greedy (default: 5)")
    add("--nbest", type=positive, metavar="N", help="print N rows a line: number, score, text")
    add("--lenpen", type=float, default=1.0, metavar="X", help="above 1 favors longer output")
    add("--max-length", type=positive, metavar="N", help="tokens in a sentence's translation")
    add("--sampling", action="store_true", help="sample from the model instead of searching")
    add("--temperature", type=float, default=1.0, metavar="X", help="below 1 is more conservative")
    add("--seed", type=build_int_parser(0), default=1, metavar="N", help="for --sampling")
    add_precision_argument(parser, "auto")
    add("--shortlist", action="store_true", help="search only among likely tokens, to save time")
    add("--copy-unk", action="store_true", help="replace <unk> with a source word, or its pinyin")
    add("--keep-long-lines", action="store_true", help="translate each line whole, not by sentence")
    add("--plain-search", action="store_true", help="fairseq's stopping rule; allow repetition")
    add("--cpu", action="store_true", help="do not use a GPU")
    add(
        "--source-segmentation",
        metavar="NAME",
        help="for a model trained on data from fairseq-preprocess: jieba, characters or spaces",
    )
    add(
        "--buffer-size",
        type=positive,
        metavar="N",
        help=f"lines to read before translating (default: {_BUFFER_SIZE}; 1 at a terminal)",
    )
    add_reader_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Translate as the parsed options `args` specify."""
    from fairseq_stroke.corpus.documents import check_document_paths, translate_document

    for path in [*args.checkpoints, *filter(None, [args.glossary])]:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if args.output and args.output.is_file() and args.output.samefile(path):
            raise InputError(f"--output would overwrite the input {path}. Name another file.")
    check_document_paths(args.input, args.output, args.input_format, args.nbest or 1)
    with pause_gc_during_import():
        import torch

        from fairseq_stroke.translator import Translator

    translator = Translator.load(
        args.checkpoints,
        precision=args.precision,
        device="cpu" if args.cpu else None,
        source_segmentation=args.source_segmentation,
        copy_unk=args.copy_unk,
        shortlist=args.shortlist,
        glossary=args.glossary,
        keep_long_lines=args.keep_long_lines,
        plain_search=args.plain_search,
    )
    torch.manual_seed(args.seed)
    is_interactive = not args.input and sys.stdin.isatty()
    translate_document(
        args.input,
        args.output,
        build_reader_options(args, translator.source_language, None),
        translator.target_language,
        partial(_translate_lines, translator, args, count(1)),
        args.buffer_size or (1 if is_interactive else _BUFFER_SIZE),
    )


def _translate_lines(
    translator: "Translator",
    args: argparse.Namespace,
    line_numbers: "Iterator[int]",
    lines: list[str],
) -> list[list[str]]:
    options = args.beam, args.max_length, args.lenpen, args.sampling, args.temperature
    results = translator.translate_nbest(lines, args.nbest or 1, *options)
    if (args.nbest or 1) == 1:
        return [[hypotheses[0].text] for hypotheses in results]
    return [
        [f"{number}\t{hypothesis.score:.4f}\t{hypothesis.text}" for hypothesis in hypotheses]
        for hypotheses, number in zip(results, line_numbers, strict=False)
    ]
