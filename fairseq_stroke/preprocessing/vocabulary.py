"""Choosing a side's vocabulary, and the final ID of each token."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_stroke.constants import EOS, SPECIAL_TOKENS, UNK
from fairseq_stroke.data.placeholders import is_placeholder


@dataclass(frozen=True)
class Vocabulary:
    """The vocabulary of one side.

    Attributes:
        dictionary_text: The contents of fairseq's dictionary file.
        size: The number of in-vocabulary tokens, including special tokens and placeholders.
        word_count: The same, without them.
        oov_words: The other tokens, in the order of their extended IDs, which start at `size`.
        extended_ids: The final ID of each temporary ID; shape (type_count,).
    """

    dictionary_text: str
    size: int
    word_count: int
    oov_words: list[str]
    extended_ids: np.ndarray

    @property
    def token_ids(self) -> np.ndarray:
        """`extended_ids`, with the ID of <unk> for each OOV word."""
        return np.where(self.extended_ids < self.size, self.extended_ids, UNK)


def choose_vocabulary(
    tokens: Sequence[str], counts: np.ndarray, min_count: int, max_size: int | None
) -> Vocabulary:
    """Select the most frequent tokens, and every placeholder.

    Args:
        tokens: The token of each temporary ID. ID 0 ends a sentence.
        counts: The training frequency of each temporary ID; shape (len(tokens),).
        min_count: The lowest frequency of an in-vocabulary token.
        max_size: The most tokens to select, or None for no limit.
    """
    # Text that equals a special token is an ordinary OOV word.
    frequent_ids = [
        token_id
        for token_id in np.flatnonzero(counts >= min_count).tolist()
        if token_id
        and tokens[token_id] not in SPECIAL_TOKENS
        and not is_placeholder(tokens[token_id])
    ]
    frequent_ids.sort(key=lambda token_id: (-counts[token_id], tokens[token_id]))
    placeholder_ids = [token_id for token_id, token in enumerate(tokens) if is_placeholder(token)]
    word_ids = frequent_ids[:max_size]
    selected_ids = word_ids + placeholder_ids
    oov_ids = np.setdiff1d(np.arange(1, len(tokens)), selected_ids).astype(int).tolist()
    extended_ids = np.full(len(tokens), EOS, np.int32)
    extended_ids[selected_ids + oov_ids] = np.arange(len(tokens) - 1) + len(SPECIAL_TOKENS)
    return Vocabulary(
        "".join(f"{tokens[token_id]} {counts[token_id]}\n" for token_id in selected_ids),
        len(selected_ids) + len(SPECIAL_TOKENS),
        len(word_ids),
        [tokens[token_id] for token_id in oov_ids],
        extended_ids,
    )
