"""Decoding a text file into lines, strictly, whatever its encoding and line endings."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from fairseq_stroke.corpus.streams import HEAD_BYTES, open_binary_file, peek_stream
from fairseq_stroke.errors import InputError
from fairseq_stroke.languages import get_base_language

logger = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 100_000
ANY_LANGUAGE = "mul"

# With GB18030 as a candidate, short Windows-1252 files are misread, so each language has its own.
_LEGACY_ENCODINGS = {"zh": ["gb18030", "cp950"], "ja": ["cp932"], "ko": ["cp949"], "bo": []}
_LEGACY_ENCODINGS[ANY_LANGUAGE] = [*_LEGACY_ENCODINGS["zh"], "cp1252"]
_THREE_BYTE_CHARACTER = re.compile("[\u0800-\ud7ff\ue000-\uffff]")
_UNDECODABLE = "\udc00"
codecs.register_error("mark_undecodable", lambda error: (_UNDECODABLE, error.end))  # type: ignore[attr-defined]


def read_lines(path: Path, language: str, encoding: str | None = None) -> Iterator[str]:
    """Yield the lines of the file `path`. The other arguments are those of `stream_lines`."""
    with open_binary_file(path) as stream:
        yield from stream_lines(stream, str(path), language, encoding, None)


def stream_lines(
    stream: IO[bytes],
    name: str,
    language: str,
    encoding: str | None = None,
    min_line_count: int | None = 1,
) -> Iterator[str]:
    """Yield the lines of a plain or compressed stream, without their line endings.

    Args:
        stream: A buffered file, pipe or terminal.
        name: Its name in messages.
        language: The text's language, which limits the legacy encodings to detect.
        encoding: The encoding, or None to detect it.
        min_line_count: Limits how long a pipe is waited for; see `peek_stream`.
    """
    head, content = peek_stream(stream, name, min_line_count)
    yield from decode_lines(content, head, name, encoding or detect_encoding(head, name, language))


def decode_lines(
    stream: IO[bytes],
    head: bytes,
    name: str,
    encoding: str,
    max_line_length: int = MAX_LINE_CHARACTERS,
) -> Iterator[str]:
    """Yield the lines of `stream`, and raise `InputError` at the first undecodable one.

    Args:
        stream: The content, from its start.
        head: Its first bytes, which determine the line ending.
        name: Its name in error messages.
        encoding: Its encoding.
        max_line_length: The most characters in a line.
    """
    head_text = decode_head(head, encoding)
    # Only LF ends a line, so that a stray CR cannot shift one side against the other.
    newline = "\r" if "\r" in head_text and "\n" not in head_text else "\n"
    text = io.TextIOWrapper(stream, encoding, "mark_undecodable", newline)
    for number, line in enumerate(iter(lambda: text.readline(max_line_length + 2), ""), 1):
        line = line.rstrip("\r\n").lstrip("\ufeff")
        if _UNDECODABLE in line or "\0" in line:
            cause = "an undecodable byte" if _UNDECODABLE in line else "a NUL character"
            raise InputError(
                f"{name}, line {number}: not {encoding} text ({cause}). Correct that line and save "
                "the file as UTF-8, or name its encoding with --encoding."
            )
        if len(line) > max_line_length:
            check_line_length(line, f"{name}, line {number}", max_line_length)
        yield line


def decode_head(head: bytes, encoding: str) -> str:
    """Decode the first bytes of a file, `head`, ignoring what is not valid in `encoding`."""
    try:
        io.TextIOWrapper(io.BytesIO(head), encoding, "ignore").read(1)  # UTF-16 requires a BOM.
        return head.decode(encoding, "ignore").lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"cannot decode with --encoding {encoding} ({error}). Try utf-8 or gb18030."
        ) from error


def check_line_length(line: str, location: str, max_length: int = MAX_LINE_CHARACTERS) -> None:
    """Raise `InputError`, naming `location`, if `line` has more than `max_length` characters."""
    if len(line) > max_length:
        raise InputError(
            f"{location}: longer than {max_length:,} characters. "
            "Put one sentence or paragraph on each line."
        )


def detect_encoding(head: bytes, name: str, language: str) -> str:
    """Return a file's encoding. Corrupted UTF-8 gives UTF-8, so that decoding names the line.

    Args:
        head: The file's first bytes.
        name: Its name in the log.
        language: Its language, which limits the legacy encodings to consider.
    """
    if len(head) >= HEAD_BYTES:  # Keep whole lines, so that no character is truncated.
        head = head[: max(map(head.rfind, b"\r\n")) + 1]
        head += b"\0" * (head.startswith(codecs.BOM_UTF16_LE) and len(head) % 2)
    # With a choice, the detector misreads even "This will cost €30." And a legacy encoding seldom
    # forms a three-byte UTF-8 character by accident.
    text = head.decode(errors="mark_undecodable")
    error_count = text.count(_UNDECODABLE)
    if not error_count or len(_THREE_BYTE_CHARACTER.findall(text)) >= error_count:
        return "utf-8"
    from charset_normalizer import from_bytes  # Slow to import, like ftfy.
    from ftfy.badness import is_bad

    candidates = ["utf_16", *_LEGACY_ENCODINGS.get(get_base_language(language), ["cp1252"])]
    match = from_bytes(head, cp_isolation=candidates, preemptive_behaviour=False).best()
    if match is None or (match.encoding == "cp1252" and is_bad(str(match))):
        return "utf-8"
    logger.info("reading %s as %s", name, match.encoding)
    return match.encoding
