"""The options of every subcommand that decodes."""

import argparse

from fairseq_stroke.constants import PRECISIONS


def add_precision_argument(parser: argparse.ArgumentParser, default: str | None) -> None:
    """Add --precision to `parser`, with the value `default`."""
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default=default,
        help="fp32 is exact, int8 fastest (default: bf16 if the hardware supports it, else fp32)",
    )
