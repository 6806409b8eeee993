"""Read-only access to the word list of the installed jieba, without importing jieba."""

import hashlib
from bisect import bisect_left
from functools import cache
from importlib.util import find_spec
from pathlib import Path


def find_entries(prefix: str) -> list[list[str]]:
    """Return the word, the count and the tag of each "word count tag" line with `prefix`."""
    lines = _read_sorted_lines()
    start = bisect_left(lines, prefix)
    end = bisect_left(lines, prefix + "\U0010ffff", start)
    return [line.split(" ") for line in lines[start:end]]


@cache
def compute_total_count() -> int:
    """Sum the counts of all words."""
    return sum([int(line.split(" ")[1]) for line in _read_sorted_lines()])


@cache
def compute_dictionary_fingerprint() -> str:
    """Hash the dictionary file."""
    return hashlib.sha256(_find_dictionary_path().read_bytes()).hexdigest()


@cache
def _read_sorted_lines() -> tuple[str, ...]:
    return tuple(sorted(_find_dictionary_path().read_text(encoding="utf-8").splitlines()))


def _find_dictionary_path() -> Path:
    specification = find_spec("jieba")
    if specification is None or specification.origin is None:
        raise ModuleNotFoundError("jieba is not installed", name="jieba")
    return Path(specification.origin).with_name("dict.txt")
