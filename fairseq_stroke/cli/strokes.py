"""Show the strokes and radicals of words."""

import argparse
import os
import sys
from collections import Counter

from fairseq_stroke.corpus.stroke_table import add_stroke_table_argument, read_stroke_table
from fairseq_stroke.hanzi.radicals import RadicalTable

_STROKE_SHAPES = str.maketrans("12345", "一丨丿丶乛")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `strokes` to `parser`."""
    parser.add_argument("words", nargs="*", metavar="WORD", help="default: the words on stdin")
    add_stroke_table_argument(parser)
    parser.epilog = "Columns: word, stroke classes, stroke count, stroke shapes, radicals."


def run(args: argparse.Namespace) -> None:
    """Print one tab-separated row for each word in `args.words`, or on stdin."""
    from fairseq_stroke.corpus.lines import stream_lines
    from fairseq_stroke.hanzi.normalization import normalize_source

    stroke_table = read_stroke_table(args.stroke_table)
    radical_table = RadicalTable.load_default()
    missing_characters: Counter[str] = Counter()
    # Under a C locale, Python leaves an argument's UTF-8 bytes undecoded.
    arguments = [os.fsencode(word).decode(errors="surrogateescape") for word in args.words]
    for line in arguments or stream_lines(sys.stdin.buffer, "stdin", "zh"):
        for word in line.split():
            normalized_word = normalize_source(word)
            sequences = list(filter(None, map(stroke_table.get_strokes, normalized_word)))
            strokes, shapes = "".join(sequences), " ".join(sequences).translate(_STROKE_SHAPES)
            radicals = radical_table.get_radicals(normalized_word)
            print(word, strokes, len(strokes), shapes, radicals, sep="\t")
            missing_characters.update(stroke_table.find_missing_characters(normalized_word))
    if missing_characters:
        print(
            f"{len(missing_characters)} Han character(s) missing from the stroke table: "
            f"{' '.join(missing_characters)} (add them with --stroke-table)",
            file=sys.stderr,
        )
