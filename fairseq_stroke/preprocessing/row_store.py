"""Normalized rows in a temporary file, so that memory does not grow with the corpus's text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path

import numpy as np

from fairseq_stroke.corpus.options import Row


@dataclass(frozen=True)
class RowStore:
    """A selection of the rows in a tab-separated file. Iteration yields the selected rows.

    Attributes:
        path: The file. Each line holds a source and its references.
        keys: A hash of each row's source and first reference; shape (file_rows, 2). Texts that
            differ only in case, punctuation or Chinese script have the same key.
        selection_mask: Whether each row is selected; shape (file_rows,).
        reference_count: The number of references in each row.
    """

    path: Path
    keys: np.ndarray
    selection_mask: np.ndarray
    reference_count: int

    def __len__(self) -> int:
        return int(self.selection_mask.sum())

    def __iter__(self) -> Iterator[Row]:
        with self.path.open(encoding="utf-8", newline="\n") as file:
            for line in compress(file, self.selection_mask):
                yield line[:-1].split("\t")

    def select_rows(self, selection_mask: np.ndarray) -> "RowStore":
        """Return a view of the rows in `selection_mask`, which has shape (file_rows,)."""
        return replace(self, selection_mask=selection_mask)

    def filter_rows(self, keep_mask: np.ndarray) -> "RowStore":
        """Return a view of the selected rows in `keep_mask`, which has shape (len(self),)."""
        selection_mask = self.selection_mask.copy()
        selection_mask[self.selection_mask] = keep_mask
        return self.select_rows(selection_mask)

    def sample_rows(self, max_count: int) -> list[Row]:
        """Return at most `max_count` selected rows, at equal intervals."""
        return list(islice(self, 0, None, -(-len(self) // max_count) or 1))
