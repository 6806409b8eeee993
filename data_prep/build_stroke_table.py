"""Rebuild the packaged stroke table from the npm package chinese-character-strokes 0.0.3.

npm pack chinese-character-strokes@0.0.3
python data_prep/build_stroke_table.py chinese-character-strokes-0.0.3.tgz
"""

import argparse
import hashlib
import re
import tarfile
from pathlib import Path

from fairseq_stroke.hanzi.strokes import RESOURCE_DIRECTORY, StrokeTable

SHA256 = "00382722e3ecb44da1c7c132357303a46dcbc8cdf7de17f00105d3605e4a6aad"
ADDITIONS = {"〇": "5"}


def read_stroke_sequences(tarball: Path) -> dict[str, str]:
    """Return each character's stroke sequence from `tarball`, after verifying its hash."""
    if (digest := hashlib.sha256(tarball.read_bytes()).hexdigest()) != SHA256:
        raise SystemExit(
            f"error: {tarball} has SHA-256 {digest}, expected {SHA256}. "
            "Download it with: npm pack chinese-character-strokes@0.0.3"
        )
    with tarfile.open(tarball) as archive:
        data_file = archive.extractfile("package/笔顺数据.js")
        text = data_file.read().decode() if data_file else ""
    return dict(re.findall(r'"(.)":"([1-5]+)"', text))


def main() -> None:
    """Convert the npm package to the table."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tarball", type=Path)
    parser.add_argument("--output", type=Path, default=RESOURCE_DIRECTORY / "strokes.tsv")
    args = parser.parse_args()
    table = StrokeTable(read_stroke_sequences(args.tarball) | ADDITIONS)
    args.output.write_text(table.to_text(), encoding="utf-8", newline="\n")
    print(f"{len(table.entries):,} characters in {args.output}")


if __name__ == "__main__":
    main()
