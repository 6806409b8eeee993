"""The scored splits: their text, and how it relates to the training text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment import training_text
from fairseq_stroke.experiment.copyable_spans import contains_span, find_copyable_spans
from fairseq_stroke.experiment.runs import DataVersion
from fairseq_stroke.hanzi.strokes import HAN_PATTERN

_ATTENTION_MAP_COUNT = 4
_PREFERRED_ATTENTION_LENGTHS = range(4, 16)
_MAX_ATTENTION_LENGTH = 30
_MAX_DISPLAYED_SENTENCES = 10_000
_COUNTING_BLOCK_SIZE = 1 << 24


@dataclass(frozen=True, slots=True)
class Word:
    """A source token or span, with its number of occurrences in the training text."""

    text: str
    training_count: int
    is_in_vocabulary: bool


@dataclass(frozen=True)
class EvaluationSet:
    """A scored split. Each list and array, except `displayed_indices`, has an entry per sentence.

    Attributes:
        name: The split's name.
        sources: The source text.
        references: The references.
        words: The source tokens.
        copyable_spans: The source's Latin words and numbers that a reference keeps verbatim.
        group_ids: Sentences with the same source are not independent, and have the same ID.
        is_in_training: Whether the source occurs in training, ignoring case and punctuation.
        has_unseen_character: Whether the source has a Han character that training lacks.
        displayed_indices: The evenly spaced sentences that the report shows.
    """

    name: str
    sources: list[str]
    references: list[list[str]]
    words: list[list[Word]]
    copyable_spans: list[list[Word]]
    group_ids: np.ndarray
    is_in_training: np.ndarray
    has_unseen_character: np.ndarray
    displayed_indices: list[int]

    @cached_property
    def min_training_counts(self) -> np.ndarray:
        """The training count of each sentence's rarest word; infinite for an empty sentence."""
        return np.array(
            [min((word.training_count for word in words), default=np.inf) for words in self.words]
        )

    @cached_property
    def attention_indices(self) -> list[int]:
        """Short sentences, preferably with an OOV Han word, chosen without any translation."""

        def get_sort_key(index: int) -> tuple[bool, bool, int]:
            words = self.words[index]
            has_oov = any(HAN_PATTERN.search(w.text) for w in words if not w.is_in_vocabulary)
            return len(words) not in _PREFERRED_ATTENTION_LENGTHS, not has_oov, index

        distinct = np.unique(self.group_ids, return_index=True)[1].tolist()
        indices = (
            index for index in distinct if 0 < len(self.words[index]) <= _MAX_ATTENTION_LENGTH
        )
        return sorted(indices, key=get_sort_key)[:_ATTENTION_MAP_COUNT]


def load_eval_sets(data: DataBin, splits: Sequence[str]) -> list[EvaluationSet]:
    """Read `splits` of `data`, and relate them to its training text."""
    sources = {split: data.read_sources(split) for split in splits}
    distinct_sources = dict.fromkeys(line for lines in sources.values() for line in lines)
    group_ids = {line: index for index, line in enumerate(distinct_sources)}
    converted = {line: training_text.convert_script(data, line) for line in distinct_sources}
    keys = {line: training_text.compute_sentence_key(text) for line, text in converted.items()}
    spans = {span for line in distinct_sources for span in find_copyable_spans(line)}
    training = training_text.scan_training_text(data, set(keys.values()), spans)
    vocabulary, token_counts = set(data.bundle.vocabularies[0]), _count_training_tokens(data)

    @cache
    def build_word(text: str) -> Word:
        count = max(token_counts.get(text, 0), training.span_counts[text])
        return Word(text, count, text in vocabulary)

    def find_kept_spans(line: str, references: list[str]) -> list[Word]:
        spans, text = dict.fromkeys(find_copyable_spans(line)), "\n".join(references)
        return [build_word(span) for span in spans if contains_span(text, span)]

    def has_unseen_character(line: str) -> bool:
        return not training.characters.issuperset(HAN_PATTERN.findall(converted[line]))

    eval_sets = []
    for split, lines in sources.items():
        references = data.read_references(split)
        displayed_count = min(len(lines), _MAX_DISPLAYED_SENTENCES // len(splits))
        displayed_indices = np.linspace(0, len(lines) - 1, displayed_count).round().astype(int)
        eval_sets.append(
            EvaluationSet(
                name=split,
                sources=lines,
                references=references,
                words=[
                    list(map(build_word, training_text.tokenize_source(data, line)))
                    for line in lines
                ],
                copyable_spans=list(map(find_kept_spans, lines, references)),
                group_ids=np.array([group_ids[line] for line in lines]),
                is_in_training=np.array([keys[line] in training.sentence_keys for line in lines]),
                has_unseen_character=np.array(list(map(has_unseen_character, lines))),
                displayed_indices=displayed_indices.tolist(),
            )
        )
    DataVersion.from_data(data, "train", *splits).open_verified()
    return eval_sets


def _count_training_tokens(data: DataBin) -> dict[str, int]:
    tokens = data.bundle.vocabularies[0] + data.read_oov_words()
    counts, ids = np.zeros(len(tokens), np.int64), data.read_extended_ids("train")
    for start in range(0, len(ids), _COUNTING_BLOCK_SIZE):
        counts += np.bincount(ids[start : start + _COUNTING_BLOCK_SIZE], minlength=len(tokens))
    return dict(zip(tokens, counts.tolist(), strict=True))
