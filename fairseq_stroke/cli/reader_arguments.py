"""The options of every subcommand that reads corpus files."""

import argparse

from fairseq_stroke.corpus.options import ReaderOptions


def add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    """Add to `parser` the flags that override what is detected in an input file."""
    add = parser.add_argument
    add("--encoding", help="the input's encoding (default: detected)")
    add(
        "--input-format",
        metavar="NAME",
        help="the format of a pipe or text file, such as lines, tsv or jsonl (default: detected)",
    )
    add(
        "--columns",
        type=_parse_columns,
        metavar="C,C",
        help="a table's columns, by name or by number from 1, source first (default: detected)",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a table has a header row (default: detected)",
    )
    add("--sheet", metavar="NAME", help="the sheet to read, if a workbook has several")


def build_reader_options(
    args: argparse.Namespace, source_lang: str | None, target_lang: str | None
) -> ReaderOptions:
    """Collect the options of `add_reader_arguments`.

    Args:
        args: The parsed command line.
        source_lang: The source language, or None to skip the source side.
        target_lang: The target language, or None to skip the target side.
    """
    return ReaderOptions(
        source_lang,
        target_lang,
        encoding=args.encoding,
        columns=args.columns,
        sheet=args.sheet,
        has_header=args.header,
        input_format=args.input_format,
    )


def _parse_columns(text: str) -> list[int | str]:
    keys = [key.strip() for key in text.split(",")]
    if not all(key.strip("0") for key in keys):
        raise argparse.ArgumentTypeError(f"must list names or numbers from 1, got {text!r}")
    return [int(key) if key.isdecimal() else key for key in keys]
