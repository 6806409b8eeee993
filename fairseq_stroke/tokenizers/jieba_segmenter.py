"""A jieba segmenter with private state, which indexes its dictionary on demand."""

import math
import warnings
from importlib import import_module
from typing import Any

from fairseq_stroke.hanzi.word_dictionary import compute_total_count, find_entries


class JiebaSegmenter:
    """Gives the same words as `jieba.Tokenizer`, and changes none of jieba's global state.

    jieba builds a table of all word prefixes at startup. A lookup needs only the words that start
    with a character of the input, so this class adds those to the table on first use.
    """

    def __init__(self) -> None:
        self._jieba = _import_jieba()
        self._tokenizer = self._jieba.Tokenizer()
        self._tokenizer.total = compute_total_count()
        # `initialize` would load a cache file from the shared temporary directory.
        self._tokenizer.initialized = True
        # jieba builds a word graph and then searches it. One fused pass is faster.
        self._tokenizer.get_DAG = lambda text: None
        self._tokenizer.calc = self._compute_best_path
        self._indexed_characters: set[str] = set()
        self._deleted_words: set[str] = set()

    def split_words(self, text: str) -> list[str]:
        """Split `text` into words and single spaces."""
        self._index_words(text)
        words = self._tokenizer.lcut(text)
        if self._deleted_words.isdisjoint(words):
            return words
        return [
            part for word in words for part in (word if word in self._deleted_words else [word])
        ]

    def can_segment(self, word: str) -> bool:
        """Return whether `word` has only characters that jieba allows inside a word."""
        return bool(self._jieba.re_han_default.fullmatch(word))

    def compute_min_count(self, word: str) -> int:
        """Return a count with which `word` is more probable than any split of it."""
        self._index_words(word)
        return self._tokenizer.suggest_freq(word)

    def add_word(self, word: str, count: int) -> None:
        """Set the `count` of `word`. A count of 0 deletes the word."""
        self._index_words(word)
        self._deleted_words.discard(word)
        if count:
            self._tokenizer.add_word(word, count)
            return
        # jieba's `add_word` would record the word in a set that the whole process shares.
        self._tokenizer.FREQ[word] = 0
        if self._jieba.finalseg.re_han.fullmatch(word):
            self._deleted_words.add(word)

    def _compute_best_path(self, text: str, _: None, route: dict[int, tuple[float, int]]) -> None:
        """Fill `route` with each suffix's best log-probability and its first word's last index."""
        get_count, log, length = self._tokenizer.FREQ.get, math.log, len(text)
        log_total = log(self._tokenizer.total)
        route[length] = (0, 0)
        for start in range(length - 1, -1, -1):
            best, end = None, start + 1
            while end <= length and (count := get_count(text[start:end])) is not None:
                if count:
                    score = log(count) - log_total + route[end][0]
                    if best is None or score >= best[0]:
                        best = (score, end - 1)
                end += 1
            route[start] = best or (route[start + 1][0] - log_total, start)

    def _index_words(self, text: str) -> None:
        """Add the words that start with a character of `text`, and their prefixes, to the table."""
        if self._indexed_characters.issuperset(text):
            return
        for character in set(text) - self._indexed_characters:
            counts = {word: int(count) for word, count, _ in find_entries(character)}
            prefixes = {word[:length]: 0 for word in counts for length in range(1, len(word))}
            self._tokenizer.FREQ.update(prefixes | counts)
            self._indexed_characters.add(character)


def _import_jieba() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # jieba imports pkg_resources and has invalid escapes.
        return import_module("jieba")
