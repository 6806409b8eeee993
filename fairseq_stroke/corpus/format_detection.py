"""Choosing a file's reader: by its suffix or, for a pipe or a text file, by its content."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Sequence

from fairseq_stroke.corpus.input_file import InputFile
from fairseq_stroke.corpus.readers.base import READERS, Reader
from fairseq_stroke.corpus.readers.delimited import TRIPLE_BAR, count_regular_rows
from fairseq_stroke.corpus.readers.plain_text import find_alternating_offsets
from fairseq_stroke.corpus.schema.content import is_identifier
from fairseq_stroke.corpus.schema.labels import parse_label
from fairseq_stroke.errors import InputError

# Two-letter suffixes are absent, since a language code may be the suffix of a corpus's side.
_UNSUPPORTED_SUFFIXES = {
    **dict.fromkeys((".arrow", ".feather"), "Apache Arrow"),
    **dict.fromkeys((".ass", ".ssa"), "SubStation Alpha"),
    **dict.fromkeys((".htm", ".html", ".xhtml"), "HTML"),
    **dict.fromkeys((".pickle", ".pkl"), "Python pickle"),
    **dict.fromkeys((".yaml", ".yml"), "YAML"),
    **dict.fromkeys((".doc", ".docx"), "Word"),
    **{suffix: suffix[1:].upper() for suffix in (".pdf", ".rtf", ".odt", ".ods", ".xls", ".toml")},
    **{suffix: suffix[1:].upper() for suffix in (".zip", ".tar", ".tgz", ".7z", ".rar", ".lz4")},
    **{suffix: suffix[1:].upper() for suffix in (".tbx", ".sdltm", ".resx", ".npy", ".npz")},
    ".conllu": "CoNLL-U",
    ".zst": "Zstandard",
    ".vtt": "WebVTT",
    ".numbers": "Apple Numbers",
    ".properties": "Java properties",
    ".strings": "Apple strings",
}
_UNSUPPORTED_SIGNATURES = {
    "WebVTT": r"WEBVTT\s",
    "SubStation Alpha": r"\[Script Info\]",
    "HTML": r"(?i)\s*<!DOCTYPE html|\s*<html[\s>]",
    "PDF": r"%PDF-\d",
    "RTF": r"\{\\rtf1",
    "Apache Arrow": r"ARROW1",
    "NumPy": r"\x93NUMPY",
    "Python pickle": r"\x80[\x04\x05]\x95",
    "gettext MO": r"\xde\x12\x04\x95",
    "Git LFS pointer": r"version https://git-lfs\.github\.com/spec/",
}
_CONTROL_BYTE = re.compile(b"[\0-\x06]")
_BOM_BYTES = codecs.BOM_UTF8 + codecs.BOM_UTF16
_SIGNATURE_BYTES = 1 << 16
_MIN_DELIMITED_FRACTION = 0.9


def get_unsupported_format(suffix: str) -> str | None:
    """Return the name of the format that `suffix` stands for, if it is known to have no reader."""
    return None if suffix in READERS else _UNSUPPORTED_SUFFIXES.get(suffix)


def choose_reader(file: InputFile, suffix: str) -> Reader:
    """Return the reader for `file`, whose format suffix is `suffix`, or reject its format."""
    if suffix not in READERS and file.options.input_format:
        return READERS.get_entry("." + file.options.input_format.lower().lstrip("."))(file)
    # Signatures are ASCII, so this also serves UTF-16 and the legacy encodings.
    start = file.head[:_SIGNATURE_BYTES].replace(b"\0", b"").lstrip(_BOM_BYTES).decode("latin-1")
    matches = [
        reader for reader in READERS.values() if reader.signature and reader.signature.match(start)
    ]
    if matches and READERS.get(suffix) not in matches:
        return matches[0](file)
    if not matches:
        _reject_unsupported_format(file, suffix, start)
    return READERS[suffix if suffix in READERS else _detect_text_layout(file)](file)


def _reject_unsupported_format(file: InputFile, suffix: str, start: str) -> None:
    signatures = _UNSUPPORTED_SIGNATURES.items()
    name = next((name for name, pattern in signatures if re.match(pattern, start)), None)
    name = name or get_unsupported_format(suffix)
    if not name and _CONTROL_BYTE.search(file.head):  # Text that begins with "BM" is no bitmap.
        import filetype

        name = (filetype.guess_extension(file.head) or "").upper()
    if name and not (name in ("ZIP", "XLSX") and READERS.get(suffix) is READERS[".xlsx"]):
        raise InputError(
            f"{file.name}: the {name} format is not supported. Unpack or convert it to plain text "
            f"or one of: {', '.join(READERS)}. To read it as plain text, pass --input-format lines."
        )


def _detect_text_layout(file: InputFile) -> str:
    languages = file.options.languages
    needs_both_sides = len(languages) > 1
    # Only tabs suggest a second column, in a language with other legacy encodings.
    has_tabs = 2 * file.head.count(b"\t") > file.head.count(b"\n")
    file.may_hold_other_languages = needs_both_sides or has_tabs
    lines = [line for line in file.head_lines if line.strip()]
    splitters: dict[str, Callable[[str], Sequence[str]]] = {
        ".tsv": lambda line: line.split("\t"),
        ".bitext": TRIPLE_BAR.split,
    }
    layouts = [
        suffix
        for suffix, split_line in splitters.items()
        if _is_table(list(map(split_line, lines)), needs_both_sides, file)
    ]
    if len(layouts) > 1:
        raise InputError(
            f"the lines of {file.name} have both tabs and ` ||| `. Name the delimiter with "
            "--input-format tsv or --input-format bitext."
        )
    if layouts:
        return layouts[0]
    if needs_both_sides and find_alternating_offsets(lines, languages, [len(lines)]):
        return ".alternating"
    # Most sentences have commas, so one side of a corpus is CSV only if it has a header.
    may_be_csv = lines and (needs_both_sides or _is_csv_header(lines[0], languages))
    if may_be_csv and 2 * max(count_regular_rows(lines, mark) for mark in ",;") > len(lines):
        return ".csv"
    is_alternating = needs_both_sides and find_alternating_offsets(lines, languages)
    return ".alternating" if is_alternating else ".lines"


def _is_csv_header(line: str, languages: Sequence[str]) -> bool:
    cells = re.split("[,;]", line)
    if len(cells) < 2 or " " in line or not line.isascii():
        return False
    return sum(parse_label(cell, languages).is_exact for cell in cells) > 1


def _is_table(rows: Sequence[Sequence[str]], needs_both_sides: bool, file: InputFile) -> bool:
    """In a file that may hold just one side, a delimiter is text unless nearly all lines agree."""
    widths = Counter(len(row) for row in rows if sum(bool(cell.strip()) for cell in row) > 1)
    if not widths:
        return False
    if needs_both_sides or file.options.columns:
        return 2 * sum(len(row) > 1 for row in rows) > len(rows)
    width = widths.most_common(1)[0][0]
    # A segment that is blank has only its ID.
    if all(is_identifier(row[0].strip()) and " " not in row[0].strip() for row in rows):
        return True
    regular_count = sum(len(row) == width for row in rows)
    return len(rows) > 1 and regular_count >= _MIN_DELIMITED_FRACTION * len(rows)
