"""Byte streams that are read only once, so that a pipe gives the same result as a file."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

from fairseq_stroke.errors import InputError

HEAD_BYTES = 1 << 18


class _Compression(NamedTuple):
    signature: re.Pattern[bytes]
    open_stream: Callable[[IO[bytes], str], Any]


_COMPRESSIONS = {
    # Without a name and a time in its header, the same text gives the same gzip file.
    ".gz": _Compression(
        re.compile(b"\x1f\x8b"), lambda stream, mode: gzip.GzipFile("", mode, 6, stream, 0)
    ),
    ".bz2": _Compression(re.compile(b"BZh[1-9](1AY&SY|\x17rE8P\x90)"), bz2.open),
    ".xz": _Compression(re.compile(b"\xfd7zXZ\0"), lzma.open),
}


def split_suffixes(path: Path) -> tuple[str, str]:
    """Return the format and compression suffixes of `path`, such as (".tsv", ".gz") or ("", "")."""
    path = Path(path.name.lower())
    if path.suffix in _COMPRESSIONS:
        return Path(path.stem).suffix, path.suffix
    return path.suffix, ""


def open_binary_file(path: Path) -> IO[bytes]:
    """Open `path` for reading, or raise `InputError` with the cause."""
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error


def compress_stream(stream: IO[bytes], compression_suffix: str) -> IO[bytes]:
    """Return a writer to `stream` that compresses as `compression_suffix` says, unless it is ""."""
    if not compression_suffix:
        return stream
    return _COMPRESSIONS[compression_suffix].open_stream(stream, "wb")


def peek_stream(
    stream: IO[bytes], name: str, min_line_count: int | None = None
) -> tuple[bytes, IO[bytes]]:
    """Read the start of a stream without consuming it, and decompress it if necessary.

    Args:
        stream: A buffered file or pipe.
        name: Its name in error messages.
        min_line_count: Do not wait for more input after this many lines of UTF-8 have arrived.

    Returns:
        The first `HEAD_BYTES` of the decompressed content, and a stream of all of it.
    """
    replay = _ReplayStream(stream, name, min_line_count)
    for compression in _COMPRESSIONS.values():
        if compression.signature.match(replay.head):
            replay = _ReplayStream(compression.open_stream(io.BufferedReader(replay), "rb"), name)
            break
    return replay.head, io.BufferedReader(replay, HEAD_BYTES)


class _ReplayStream(io.RawIOBase):
    """Reads `head` from a stream in advance, and returns it again before the remainder."""

    def __init__(self, stream: Any, name: str, min_line_count: int | None = None) -> None:
        self._stream, self._name = stream, name
        head = bytearray()
        self._is_at_end = False
        while len(head) < HEAD_BYTES and not self._is_at_end:
            head += self._read_available(HEAD_BYTES - len(head))
            has_lines = min_line_count and head.count(b"\n") >= min_line_count
            if has_lines and (stream.isatty() or head.decode(errors="ignore").encode() == head):
                break
        self.head = bytes(head)
        self._unread_head = io.BytesIO(self.head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._unread_head.read(len(buffer)) or self._read_available(len(buffer))
        buffer[: len(block)] = block
        return len(block)

    def _read_available(self, max_size: int) -> bytes:
        try:
            # A terminal reports the end of its input only once.
            block = b"" if self._is_at_end else self._stream.read1(max_size)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(
                f"cannot read {self._name}: {error}. It may be truncated or corrupted."
            ) from error
        self._is_at_end = not block
        return block
