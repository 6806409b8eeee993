"""What each sentence's translation must and must not contain."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from fairseq_stroke.constants import EOS, PAD
from fairseq_stroke.data.copy_placeholders import PLACEHOLDER_SUBWORDS
from fairseq_stroke.data.placeholders import is_placeholder
from fairseq_stroke.decoding.source_encoding import SourceSentence
from fairseq_stroke.hanzi.numerals import find_number_values

DIGITS = re.compile("[0-9]+")
LOOP_NGRAM_ORDER = 4

_BYTE_TOKEN = re.compile("<0x([0-9A-F]{2})>")
_MAX_TOKEN_DIGITS = 16
# The text between the bounds of a range, as in 第37页到第52页 or 300吨增至450吨.
_RANGE_CONNECTOR = re.compile(r"\w{0,5}[到至]第?")


@dataclass(frozen=True)
class SentenceConstraints:
    """The constraints on one sentence's translation.

    Attributes:
        required_counts: For each placeholder's ID, the exact number of its occurrences.
        allowed_ids: The restricted tokens with digits that may occur any number of times.
        numbers: The digit strings that the source accounts for, or None if any may occur.
        max_ngram_count: How often one n-gram of LOOP_NGRAM_ORDER tokens may occur; 0 is no limit.
        predecessors: For a placeholder's ID, the ID of a placeholder that must occur before it.
    """

    required_counts: dict[int, int] = field(default_factory=dict)
    allowed_ids: frozenset[int] = frozenset()
    numbers: frozenset[str] | None = None
    max_ngram_count: int = 0
    predecessors: dict[int, int] = field(default_factory=dict)


class ConstraintBuilder:
    """Derives a sentence's constraints for one target vocabulary.

    Attributes:
        restricted_ids: The placeholders and the tokens with digits. A translation may contain one
            only if its `SentenceConstraints` lists it.
    """

    def __init__(
        self, vocabulary: Sequence[str], has_placeholders: bool, block_loops: bool
    ) -> None:
        """
        Args:
            vocabulary: The target tokens, in ID order.
            has_placeholders: Whether the model copies spans. If not, it must write digits itself.
            block_loops: Whether to limit repeated n-grams.
        """
        self._has_placeholders = has_placeholders
        self._block_loops = block_loops
        self._placeholder_ids: dict[str, int] = {}
        self._ids_by_digits: defaultdict[str, list[int]] = defaultdict(list)
        for index, token in enumerate(vocabulary if has_placeholders else ()):
            byte = _BYTE_TOKEN.fullmatch(token)
            if is_placeholder(token) or token in PLACEHOLDER_SUBWORDS:
                self._placeholder_ids[token] = index
            elif digits := DIGITS.search(chr(int(byte[1], 16)) if byte else token):
                self._ids_by_digits[digits[0]].append(index)
        digit_ids = [index for ids in self._ids_by_digits.values() for index in ids]
        self.restricted_ids = np.array([*self._placeholder_ids.values(), *digit_ids], np.int64)

    def build_constraints(self, sentence: SourceSentence) -> SentenceConstraints:
        """Return the constraints on the translation of `sentence`."""
        max_ngram_count = _count_source_repeats(sentence.words) if self._block_loops else 0
        if not self._has_placeholders:
            return SentenceConstraints(max_ngram_count=max_ngram_count)
        words = [" " if i in sentence.spans else word for i, word in enumerate(sentence.words)]
        numbers = {*DIGITS.findall(" ".join(words)), *find_number_values("".join(words))}
        allowed_ids = {
            index
            for number in numbers
            for start in range(len(number))
            for end in range(start + 1, min(len(number), start + _MAX_TOKEN_DIGITS) + 1)
            for index in self._ids_by_digits.get(number[start:end], ())
        }
        span_ids = {i: self._placeholder_ids[token] for i, (token, _) in sentence.spans.items()}
        required = Counter(span_ids.values())
        # A model that swaps the bounds of a range reverses its meaning. A placeholder that occurs
        # twice is exempt, because it could be its own predecessor.
        predecessors = {
            span_ids[end]: span_ids[start]
            for start, end in pairwise(span_ids)
            if _RANGE_CONNECTOR.fullmatch("".join(words[start + 1 : end]).replace("▁", ""))
            and all(DIGITS.search(sentence.spans[index][1]) for index in (start, end))
            and required[span_ids[start]] == required[span_ids[end]] == 1
        }
        return SentenceConstraints(
            dict(required),
            frozenset(allowed_ids),
            frozenset(numbers),
            max_ngram_count,
            predecessors,
        )


def build_tracked_tokens(constraints: Sequence[SentenceConstraints]) -> tuple[np.ndarray, ...]:
    """Tabulate the tokens whose availability depends on the hypothesis.

    Args:
        constraints: One for each sentence of a batch.

    Returns:
        The token IDs, with </s> in column 0 and padded with PAD; how often each must occur, which
        is -1 for a token without a required count; and the column of each one's predecessor, or 0.
        Each has shape (batch, column_count).
    """
    rows = [
        {EOS: -1} | dict.fromkeys(sorted(item.allowed_ids), -1) | item.required_counts
        for item in constraints
    ]
    token_ids = np.full((len(rows), max(map(len, rows))), PAD)
    required_counts = np.zeros_like(token_ids)
    predecessor_columns = np.zeros_like(token_ids)
    for index, row in enumerate(rows):
        token_ids[index, : len(row)] = list(row)
        required_counts[index, : len(row)] = list(row.values())
        for token, predecessor in constraints[index].predecessors.items():
            predecessor_columns[index, list(row).index(token)] = list(row).index(predecessor)
    return token_ids, required_counts, predecessor_columns


def mask_tracked_tokens(
    log_probs: np.ndarray, remaining_counts: np.ndarray, predecessor_columns: np.ndarray
) -> np.ndarray:
    """Forbid exhausted or premature placeholders, and </s> while a placeholder is missing.

    The probability of a forbidden </s> goes to the missing placeholders, so that a hypothesis that
    would have ended appends them instead of inventing more text.

    Args:
        log_probs: Of the tokens of `build_tracked_tokens`; shape (batch, beam, column_count).
        remaining_counts: Their required counts minus their occurrences so far, of the same shape.
            Counts of unrestricted tokens are negative.
        predecessor_columns: From `build_tracked_tokens`; shape (batch, column_count).
    """
    masked = np.where(remaining_counts == 0, -np.inf, log_probs)
    is_missing = remaining_counts > 0
    if is_missing.any():
        masked = np.where(is_missing, np.logaddexp(masked, masked[..., :1]), masked)
        masked[..., 0][is_missing.any(-1)] = -np.inf
        masked[np.take_along_axis(is_missing, predecessor_columns[:, None], 2)] = -np.inf
    return masked


def count_ngram_occurrences(
    prefixes: np.ndarray, backpointers: np.ndarray, tokens: np.ndarray
) -> np.ndarray | None:
    """Count the earlier occurrences of the n-gram that each candidate would complete.

    Args:
        prefixes: The hypotheses so far; shape (row_count, length).
        backpointers: The row that each candidate extends; shape (batch, candidate_count).
        tokens: Each candidate's token, of the same shape.

    Returns:
        The counts, of the same shape, or None if all are 0.
    """
    window_count = prefixes.shape[1] - LOOP_NGRAM_ORDER + 1
    if window_count < 1:
        return None
    matches = prefixes[:, :window_count] == prefixes[:, window_count, None]
    for shift in range(1, LOOP_NGRAM_ORDER - 1):
        if not matches.any():
            return None
        end = window_count + shift
        matches &= prefixes[:, shift:end] == prefixes[:, end, None]
    continuations = np.where(matches, prefixes[:, LOOP_NGRAM_ORDER - 1 :], -1)
    return (continuations[backpointers] == tokens[..., None]).sum(-1)


def _count_source_repeats(words: Sequence[str]) -> int:
    """Return how often the source repeats a word, a word pair or, in a run, a character."""
    phrases = Counter([*(word for word in words if len(word) > 1), *pairwise(words)])
    longest_run = max((len(list(run)) for _, run in groupby("".join(words))), default=0)
    return max(1, longest_run - 1, *phrases.values())
