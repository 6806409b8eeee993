"""Reading a user's additions to the stroke table."""

import argparse
from pathlib import Path

from fairseq_stroke.hanzi.strokes import StrokeTable


def add_stroke_table_argument(parser: argparse.ArgumentParser) -> None:
    """Add --stroke-table to `parser`."""
    parser.add_argument(
        "--stroke-table",
        type=Path,
        metavar="FILE",
        help="characters to add or override, one a line: the character, a tab, its strokes",
    )


def read_stroke_table(path: Path | str | None, base: StrokeTable | None = None) -> StrokeTable:
    """Merge a user's entries into a stroke table.

    Args:
        path: The value of --stroke-table. If it is empty, `base` is returned.
        base: The table to extend; by default the packaged one.
    """
    base = base or StrokeTable.load_default()
    if not path:
        return base
    from fairseq_stroke.corpus.lines import read_lines

    return base.merge_entries(read_lines(Path(path), "zh"), str(path))
