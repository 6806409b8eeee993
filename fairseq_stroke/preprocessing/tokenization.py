"""Tokenizing each split. Tokens go to disk as temporary IDs, until the vocabulary is chosen."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import compress, count
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_stroke.corpus.options import Row
from fairseq_stroke.preprocessing.pair_encoding import PairEncoder
from fairseq_stroke.preprocessing.row_store import RowStore
from fairseq_stroke.preprocessing.workers import map_chunks

_END_TOKEN = ""
"""The token that ends each sentence. Its temporary ID is 0, and no tokenizer produces it."""
_IDS_PER_READ = 1 << 22


def build_token_to_id() -> defaultdict[str, int]:
    """Return a mapping that assigns the next temporary ID to each new token."""
    return defaultdict(count(1).__next__, {_END_TOKEN: 0})


@dataclass(frozen=True)
class TokenFile:
    """One side of a split.

    Attributes:
        path: A file of int32 temporary IDs.
        sentence_lengths: Token counts, including the end token; shape (sentences,).
    """

    path: Path
    sentence_lengths: np.ndarray

    def read_chunks(self) -> Iterator[np.ndarray]:
        """Yield the temporary IDs in consecutive arrays of bounded size."""
        with self.path.open("rb") as file:
            while len(chunk := np.fromfile(file, np.int32, _IDS_PER_READ)):
                yield chunk

    def count_tokens(self, type_count: int) -> np.ndarray:
        """Return the frequency of each temporary ID; shape (type_count,)."""
        counts = (np.bincount(chunk, minlength=type_count) for chunk in self.read_chunks())
        return sum(counts, np.zeros(type_count, np.int64))


@dataclass(frozen=True)
class TokenizedSplit:
    """The tokens of a split, and `keep_mask`: whether each row was within the length limit."""

    source: TokenFile
    target: TokenFile
    keep_mask: np.ndarray


def tokenize_split(
    split: str,
    rows: RowStore,
    encoder: PairEncoder,
    token_to_ids: tuple[defaultdict[str, int], defaultdict[str, int]],
    text_paths: list[Path],
    max_length: int | None,
    worker_count: int,
) -> TokenizedSplit:
    """Tokenize each row's source and first non-empty reference.

    Args:
        split: The split's name.
        rows: Its normalized rows. The token files are written beside their file.
        encoder: Tokenizes a pair.
        token_to_ids: Each side's temporary IDs, to which new tokens are added.
        text_paths: One file for each column of `rows`, which receives the kept rows' text.
        max_length: The most tokens that a side of a kept row may have, or None for no limit.
        worker_count: The number of processes.
    """
    token_paths = [rows.path.with_name(f"{split}.{side}") for side in ("source", "target")]
    sentence_lengths: tuple[list[np.ndarray], ...] = ([], [])
    keep_masks = []
    tokenize_chunk = partial(
        _tokenize_chunk,
        encoder=encoder.copy_unloaded(),
        max_length=max_length,
        is_training=split == "train",
    )
    with ExitStack() as stack:
        token_files = [stack.enter_context(path.open("wb")) for path in token_paths]
        text_files = [stack.enter_context(path.open("wb")) for path in text_paths]
        progress = stack.enter_context(
            tqdm(desc=f"tokenizing {split}", total=len(rows), unit=" pairs", leave=False)
        )
        for chunk in map_chunks(tokenize_chunk, rows, worker_count):
            for side, (tokens, local_ids) in enumerate(chunk.sides):
                temporary_ids = np.array([token_to_ids[side][token] for token in tokens], np.int32)
                token_files[side].write(temporary_ids[local_ids].tobytes())
                end_offsets = np.flatnonzero(local_ids == 0)
                sentence_lengths[side].append(np.diff(end_offsets, prepend=-1).astype(np.int32))
            for text_file, text in zip(text_files, chunk.texts, strict=True):
                text_file.write(text)
            keep_masks.append(chunk.keep_mask)
            progress.update(len(chunk.keep_mask))
    source, target = map(TokenFile, token_paths, map(np.concatenate, sentence_lengths))
    return TokenizedSplit(source, target, np.concatenate(keep_masks))


@dataclass(frozen=True)
class _TokenizedChunk:
    sides: list[tuple[list[str], np.ndarray]]
    """For each side, the distinct tokens, and the flat token sequence as indices into them."""
    texts: list[bytes]
    keep_mask: np.ndarray


def _tokenize_chunk(
    rows: list[Row], encoder: PairEncoder, max_length: int | None, is_training: bool
) -> _TokenizedChunk:
    encoder = _get_cached_encoder(encoder)
    flat_tokens: tuple[list[str], list[str]] = ([], [])
    keep_mask = np.ones(len(rows), bool)
    for index, row in enumerate(rows):
        pair = encoder.encode_pair(row[0], next(filter(None, row[1:]), ""), is_training)
        if max_length and max(map(len, pair)) > max_length:
            keep_mask[index] = False
            continue
        for tokens, sentence in zip(flat_tokens, pair, strict=True):
            tokens += sentence
            tokens.append(_END_TOKEN)
    sides = []
    for tokens in flat_tokens:
        token_to_id = build_token_to_id()
        local_ids = np.fromiter(map(token_to_id.__getitem__, tokens), np.int32, len(tokens))
        sides.append((list(token_to_id), local_ids))
    texts = [
        "".join([text + "\n" for text in compress(column, keep_mask)]).encode()
        for column in zip(*rows, strict=True)
    ]
    return _TokenizedChunk(sides, texts, keep_mask)


@lru_cache(maxsize=1)
def _get_cached_encoder(encoder: PairEncoder) -> PairEncoder:
    """Each chunk arrives with a copy of `encoder`. Reuse the first, which is already loaded."""
    return encoder
