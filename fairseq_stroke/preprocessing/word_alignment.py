"""A small, precise bilingual word list, from co-occurrence in the training pairs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from fairseq_stroke.languages import get_base_language, may_contain_han
from fairseq_stroke.tokenizers.text_processor import TextProcessor

HAN_NUMERAL = regex.compile("[一二两兩三四五六七八九十百千]{2,}|[二两兩三四五六七八九十]")
"""A lone 一 is excluded, since it is most often an article."""

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_MIN_PAIR_COUNT = 4
_MIN_DICE = 0.3
_MAX_CONTENT_WORD_FREQUENCY = 0.02


@dataclass(frozen=True)
class WordPair:
    """A `source` word and its usual `target` word, in lowercase.

    Attributes:
        is_content_word: False for pronouns and other words too frequent to be a name or a term.
    """

    source: str
    target: str
    is_content_word: bool


def build_word_splitter(processor: TextProcessor) -> TextProcessor | None:
    """Return the processor that finds words in the language of `processor`, if spaces do not."""
    if get_base_language(processor.language) == "zh" and processor.segmentation != "jieba":
        return TextProcessor(processor.language, "jieba", conversion=processor.conversion)
    return processor if may_contain_han(processor.language) else None


def list_words(text: str, splitter: TextProcessor | None) -> list[str]:
    """Return the words of `text` under `splitter`, and its Han numerals, in lowercase."""
    words = _LETTERS.findall(" ".join(splitter.tokenize(text)) if splitter else text)
    words = [word.lower() for word in words if not HAN_NUMERAL.fullmatch(word)]
    return words + HAN_NUMERAL.findall(text)


def align_words(
    rows: Sequence[Sequence[str]], splitters: tuple[TextProcessor | None, TextProcessor | None]
) -> tuple[WordPair, ...]:
    """Pair each source word with the target word of the highest Dice coefficient, if that is high.

    Args:
        rows: A sample of the training pairs.
        splitters: The result of `build_word_splitter` for each side.
    """
    from scipy.sparse import csr_array  # Slow to import.

    matrices, vocabularies = [], []
    for side, splitter in enumerate(splitters):
        sentences = [set(list_words(row[side], splitter)) for row in rows]
        counts = Counter(word for sentence in sentences for word in sentence)
        vocabulary = sorted(word for word, count in counts.items() if count >= _MIN_PAIR_COUNT)
        if not vocabulary:
            return ()
        ids = {word: index for index, word in enumerate(vocabulary)}
        columns = [[ids[word] for word in sentence if word in ids] for sentence in sentences]
        offsets = np.cumsum([0, *map(len, columns)])
        entries = np.ones(offsets[-1], np.int32), [i for row in columns for i in row], offsets
        matrices.append(csr_array(entries, (len(rows), len(vocabulary))))
        vocabularies.append(vocabulary)
    source_counts, target_counts = (matrix.sum(0) for matrix in matrices)
    joint = (matrices[0].T @ matrices[1]).tocoo()
    dice = 2 * joint.data / (source_counts[joint.row] + target_counts[joint.col])
    selected = np.flatnonzero((dice >= _MIN_DICE) & (joint.data >= _MIN_PAIR_COUNT))
    order = selected[np.lexsort((joint.col[selected], dice[selected]))]
    best_targets = dict(zip(joint.row[order].tolist(), joint.col[order].tolist(), strict=True))
    names = _find_names(rows)
    return tuple(
        WordPair(
            vocabularies[0][source],
            vocabularies[1][target],
            source_counts[source] <= _MAX_CONTENT_WORD_FREQUENCY * len(rows)
            or vocabularies[1][target] in names,
        )
        for source, target in sorted(best_targets.items())
    )


def _find_names(rows: Sequence[Sequence[str]]) -> set[str]:
    """Return, in lowercase, the target words that are capitalized even inside a sentence."""
    inner_words = {word for row in rows for word in _LETTERS.findall(row[1])[1:] if len(word) > 1}
    return {word.lower() for word in inner_words if word.istitle()} - inner_words
