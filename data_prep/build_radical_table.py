"""Rebuild the packaged radical table from kRSUnicode in Unihan 15.0.

The source is Unihan_IRGSources.txt.bz2, which Debian's unicode-data package contains.
"""

import argparse
import bz2
import re
from itertools import groupby
from pathlib import Path

from fairseq_stroke.hanzi.strokes import RESOURCE_DIRECTORY


def main() -> None:
    """Convert the source file to a table of the code points where the radical changes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--output", type=Path, default=RESOURCE_DIRECTORY / "radicals.tsv")
    args = parser.parse_args()
    text = bz2.decompress(args.source.read_bytes()).decode()
    # The first value is the standard one. An apostrophe after it marks only a simplified form.
    entries = re.findall(r"^U\+(\w+)\tkRSUnicode\t(\d+)", text, re.MULTILINE)
    radicals = {int(code, 16): int(number) for code, number in entries}
    runs = groupby(range(min(radicals), max(radicals) + 2), lambda code: radicals.get(code, 0))
    lines = [f"{next(codes):X}\t{number}\n" for number, codes in runs]
    args.output.write_text("".join(lines), encoding="utf-8", newline="\n")
    print(f"{len(radicals):,} characters in {args.output}")


if __name__ == "__main__":
    main()
