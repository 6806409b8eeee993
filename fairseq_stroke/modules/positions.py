"""Conversions between words and character positions. Character positions are left-padded."""

import torch
from torch import Tensor

from fairseq_stroke.modules.embeddings import EmbeddedSource


def expand_words_to_characters(
    word_vectors: Tensor, characters_per_word: Tensor, src_len: int
) -> tuple[EmbeddedSource, Tensor]:
    """Repeat each word's vector for each of its characters.

    Args:
        word_vectors: Shape (batch, word_count, embed_dim).
        characters_per_word: 0 at padding; shape (batch, word_count).
        src_len: The padded number of character positions.

    Returns:
        The source by character, and a mask of the positions that start a word, shape (batch,
        src_len).
    """
    (batch_size, word_count), device = characters_per_word.shape, word_vectors.device
    padding_counts = src_len - characters_per_word.sum(1, keepdim=True)
    word_end_offsets = characters_per_word.cumsum(1) + padding_counts
    positions = torch.arange(src_len, device=device).repeat(batch_size, 1)
    word_indices = torch.searchsorted(word_end_offsets, positions, right=True)
    word_starts = (word_end_offsets - characters_per_word).gather(1, word_indices)
    flat_indices = word_indices + word_count * torch.arange(batch_size, device=device)[:, None]
    vectors = torch.embedding(word_vectors.flatten(0, 1), flat_indices)
    source = EmbeddedSource(vectors, positions < word_starts, word_end_offsets)
    return source, positions == word_starts


def sum_attention_per_word(attention: Tensor, word_end_offsets: Tensor | None) -> Tensor:
    """Sum the attention weights of each word's characters.

    Args:
        attention: Shape (batch, tgt_len, src_len).
        word_end_offsets: Shape (batch, word_count), or None if positions are words already.

    Returns:
        Shape (batch, tgt_len, word_count).
    """
    if word_end_offsets is None:
        return attention
    cumulative = torch.nn.functional.pad(attention.float().cumsum(2), (1, 0))
    at_ends = cumulative.gather(2, word_end_offsets[:, None].expand(-1, attention.size(1), -1))
    return at_ends.diff(dim=2, prepend=cumulative[:, :, :1])
