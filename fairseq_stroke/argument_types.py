"""Parsers for option values, shared by the commands and by a system's flags in `compare`."""

import argparse
from collections.abc import Callable
from typing import NoReturn

from fairseq_stroke.errors import InputError


class FlagParser(argparse.ArgumentParser):
    """An argument parser that raises `InputError` instead of exiting."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{self.prog}: {message}")


def build_int_parser(minimum: int) -> Callable[[str], int]:
    """Return an argparse `type` that accepts an integer of at least `minimum`."""

    def parse_int(text: str) -> int:
        if not text.strip().lstrip("+-").isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be an integer >= {minimum}, got {text!r}")
        return int(text)

    return parse_int


def parse_fraction(text: str) -> float:
    """Parse `text` as a number in the interval (0, 1]."""
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be above 0 and at most 1, got {text!r}")
    return float(text)
