"""The text and vocabulary options of `prepare`, their presets and their flags."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from fairseq_stroke.argument_types import build_int_parser, parse_fraction
from fairseq_stroke.corpus.stroke_table import add_stroke_table_argument, read_stroke_table
from fairseq_stroke.hanzi.strokes import StrokeTable
from fairseq_stroke.tokenizers.base import Side, list_tokenizer_names

FILTER_NAMES = ("untranslated", "wrong-script", "duplicate", "length-ratio")
"""The cleaning filters, in the order in which they claim a pair."""


@dataclass(frozen=True)
class PrepareOptions:
    """The options that a data-bin's manifest records. None means: derived from the corpus."""

    source_segmentation: str | None = None
    target_segmentation: str = "sentencepiece"
    script: str = "auto"
    source_vocab: int | None = None
    target_vocab: int | None = None
    source_min_count: int = 2
    max_length: int = 250
    valid_size: int | None = None
    test_size: int | None = None
    seed: int = 1
    train_share: float = 1.0
    protect_spans: bool = True


PRESETS = {
    "default": PrepareOptions(),
    "paper": PrepareOptions(
        target_segmentation="words",
        source_vocab=30_000,
        target_vocab=30_000,
        source_min_count=1,
        max_length=50,
        protect_spans=False,
    ),
}


class _TokenizerNames:
    """argparse `choices` that import the tokenizers only when their names are needed."""

    def __init__(self, side: Side) -> None:
        self._side = side

    def __iter__(self) -> Iterator[str]:
        return iter(list_tokenizer_names(self._side))


def add_text_arguments(parser: argparse.ArgumentParser) -> None:
    """Add to `parser` the flags that keep the splits, which a system in `compare` may also set."""
    add = parser.add_argument
    add("--preset", choices=PRESETS, help="paper: 30,000 words a side, at most 50 a sentence")
    add(
        "--source-segmentation",
        choices=_TokenizerNames("source"),
        metavar="NAME",
        help="%(choices)s; spaces is for segmented text (default: jieba for Chinese)",
    )
    add(
        "--target-segmentation",
        choices=_TokenizerNames("target"),
        metavar="NAME",
        help="%(choices)s; syllables and botok are for Tibetan (default: sentencepiece)",
    )
    add("--user-dict", type=Path, metavar="FILE", help="more words for jieba, one on each line")
    add(
        "--script",
        choices=("auto", "simplified", "traditional", "keep"),
        help="what Chinese source text is converted to (default: auto)",
    )
    add_stroke_table_argument(parser)
    for side in ("source", "target"):
        add(
            f"--{side}-vocab",
            type=build_int_parser(1),
            metavar="N",
            help="default: derived from the corpus",
        )
    add(
        "--source-min-count",
        type=build_int_parser(1),
        metavar="N",
        help="less frequent words become <unk> (default: 2)",
    )
    add(
        "--max-length",
        type=build_int_parser(1),
        metavar="N",
        help="the most tokens on a side of a training pair (default: 250)",
    )
    add(
        "--protect-spans",
        action=argparse.BooleanOptionalAction,
        help="teach models to copy numbers, links and names (default: on; off with --preset paper)",
    )
    add("--train-share", type=parse_fraction, metavar="X", help="a control: 0.1 keeps a tenth")
    add("--shuffle-strokes", action="store_true", help="a control: permute the stroke table")


def resolve_prepare_options(args: argparse.Namespace, base: PrepareOptions) -> PrepareOptions:
    """Return `base`, overridden first by the preset in `args` and then by its explicit flags."""
    preset, default = asdict(PRESETS[args.preset or "default"]), asdict(PRESETS["default"])
    base = PRESETS["default"] if args.preset == "default" else base
    overrides = {name: value for name, value in preset.items() if value != default[name]}
    overrides |= {
        name: value for name in default if (value := getattr(args, name, None)) is not None
    }
    return replace(base, **overrides)


def build_stroke_table(args: argparse.Namespace, base: StrokeTable | None = None) -> StrokeTable:
    """Apply --stroke-table and --shuffle-strokes in `args` to `base`, or to the packaged table."""
    table = read_stroke_table(args.stroke_table, base)
    return table.shuffle_entries() if args.shuffle_strokes else table


def read_user_words(args: argparse.Namespace) -> str:
    """Return the parsed --user-dict in `args`, or "" without that flag."""
    from fairseq_stroke.corpus.lines import read_lines
    from fairseq_stroke.tokenizers.jieba_words import parse_user_dictionary

    path = args.user_dict
    return parse_user_dictionary(read_lines(path, "zh"), str(path)) if path else ""
