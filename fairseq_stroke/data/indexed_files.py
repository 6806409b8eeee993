"""Reading and writing fairseq's memory-mapped dataset format without torch."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fairseq_stroke.constants import EOS

_MAGIC = b"MMIDIDX"
_INDEX_HEADER = struct.Struct("<9sQBQ")
_DTYPE_CODES = {np.uint16: 8, np.int32: 4}
_MAX_UINT16_VOCAB_SIZE = 65_500


def write_tokens(
    prefix: Path, chunks: Iterable[np.ndarray], lengths: np.ndarray, vocab_size: int
) -> None:
    """Write `prefix`.bin and `prefix`.idx. fairseq's own builder takes one sentence a call.

    Args:
        prefix: The path without its suffix.
        chunks: The flat token IDs, in consecutive arrays.
        lengths: The token count of each sentence.
        vocab_size: One more than the largest ID.
    """
    dtype = np.uint16 if vocab_size < _MAX_UINT16_VOCAB_SIZE else np.int32
    with open(f"{prefix}.bin", "wb") as data_file:
        for chunk in chunks:
            data_file.write(chunk.astype(dtype).tobytes())
    offsets = (np.cumsum(lengths, dtype=np.int64) - lengths) * np.dtype(dtype).itemsize
    with open(f"{prefix}.idx", "wb") as index_file:
        index_file.write(_INDEX_HEADER.pack(_MAGIC, 1, _DTYPE_CODES[dtype], len(lengths)))
        index_file.write(lengths.astype(np.int32).tobytes())
        index_file.write(offsets.tobytes())


def read_tokens(prefix: Path) -> np.ndarray:
    """Map the flat token IDs that `write_tokens` wrote at `prefix`."""
    with open(f"{prefix}.idx", "rb") as index_file:
        dtype_code = _INDEX_HEADER.unpack(index_file.read(_INDEX_HEADER.size))[2]
    dtype = next(dtype for dtype, code in _DTYPE_CODES.items() if code == dtype_code)
    return np.memmap(f"{prefix}.bin", dtype, "r")


def read_lengths(prefix: Path) -> np.ndarray:
    """Return each sentence's token count, or an empty array if `prefix` has no mmap index."""
    index_path, header = Path(f"{prefix}.idx"), b""
    if index_path.is_file():
        with index_path.open("rb") as index_file:
            header = index_file.read(_INDEX_HEADER.size)
    if not header.startswith(_MAGIC):
        return np.zeros(0, np.int32)
    sentence_count = _INDEX_HEADER.unpack(header)[-1]
    return np.fromfile(index_path, np.int32, sentence_count, offset=_INDEX_HEADER.size)


def split_at_eos(flat_token_ids: np.ndarray) -> list[list[int]]:
    """Split `flat_token_ids` into sentences, without their </s>."""
    ids = np.asarray(flat_token_ids)
    sentences = np.split(ids, np.flatnonzero(ids == EOS) + 1)[:-1]
    return [sentence[:-1].tolist() for sentence in sentences]
