"""An open file or pipe, as a reader sees it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO

from fairseq_stroke.corpus import lines
from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.streams import HEAD_BYTES, peek_stream
from fairseq_stroke.languages import may_contain_han

MAX_DOCUMENT_CHARACTERS = 1 << 28


class InputFile:
    """A decompressed stream, which can be read once, and the options to read it with.

    Attributes:
        name: The file's name in messages.
        options: The requested sides, and the user's overrides.
        head: The first 256 KiB of the content.
        stream: The whole content.
        details: What was detected, as phrases for the summary, to which a reader appends.
        may_hold_other_languages: Whether to consider the legacy encodings of languages that are
            not requested. A reader of one-sided files clears it before it decodes.
    """

    def __init__(
        self,
        stream: IO[bytes],
        name: str,
        options: ReaderOptions,
        min_line_count: int | None = None,
    ) -> None:
        """
        Args:
            stream: A buffered file or pipe.
            name: Its name in messages.
            options: The requested sides, and the user's overrides.
            min_line_count: Limits how long a pipe is waited for; see `peek_stream`.
        """
        self.name, self.options = name, options
        self.head, self.stream = peek_stream(stream, name, min_line_count)
        self.details: list[str] = []
        self.may_hold_other_languages = True

    @cached_property
    def encoding(self) -> str:
        """The value of --encoding, or else the detected encoding."""
        languages = self.options.languages
        default = lines.ANY_LANGUAGE if self.may_hold_other_languages else languages[0]
        language = next(filter(may_contain_han, languages), default)
        encoding = self.options.encoding or lines.detect_encoding(self.head, self.name, language)
        self.details.append(encoding)
        return encoding

    @cached_property
    def head_lines(self) -> list[str]:
        """The complete lines in `head`."""
        text = lines.decode_head(self.head, self.encoding)
        head_lines = text.split("\n" if "\n" in text else "\r")
        is_last_complete = head_lines[-1] and len(self.head) < HEAD_BYTES
        return [line.rstrip("\r") for line in head_lines[: None if is_last_complete else -1]]

    def read_lines(self) -> Iterator[str]:
        """Yield the strictly decoded lines, without their line endings."""
        return lines.decode_lines(self.stream, self.head, self.name, self.encoding)

    def read_text(self) -> str:
        """Return the whole text, with LF line endings, for a format that cannot be streamed."""
        limit, text_lines, length = MAX_DOCUMENT_CHARACTERS, [], 0
        for line in lines.decode_lines(self.stream, self.head, self.name, self.encoding, limit):
            text_lines.append(line + "\n")
            if (length := length + len(line) + 1) > limit:
                lines.check_line_length("".join(text_lines), self.name, limit)
        return "".join(text_lines)

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Yield a temporary copy of the content, for a format that requires random access."""
        with TemporaryFile() as copy:
            shutil.copyfileobj(self.stream, copy)
            copy.seek(0)
            yield copy
