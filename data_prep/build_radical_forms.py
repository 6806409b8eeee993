"""Rebuild the table that maps radical forms (⻢) to their equivalent ideographs (马).

The source is EquivalentUnifiedIdeograph.txt of the Unicode Character Database 15.0, which
Debian's unicode-data package contains.
"""

import argparse
import re
from pathlib import Path

from fairseq_stroke.hanzi.strokes import RESOURCE_DIRECTORY

RADICALS_SUPPLEMENT = range(0x2E80, 0x2F00)
ENTRY_PATTERN = re.compile(r"^(\w+)(?:\.\.(\w+))? *; (\w+)", re.MULTILINE)


def main() -> None:
    """Convert the source file to the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--output", type=Path, default=RESOURCE_DIRECTORY / "radical_forms.tsv")
    args = parser.parse_args()
    text = args.source.read_text(encoding="utf-8")
    equivalents = {}
    for first, last, ideograph in ENTRY_PATTERN.findall(text):
        for form in range(int(first, 16), int(last or first, 16) + 1):
            equivalents[form] = chr(int(ideograph, 16))
    lines = [f"{chr(form)}\t{equivalents.get(form, chr(form))}\n" for form in RADICALS_SUPPLEMENT]
    args.output.write_text("".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
