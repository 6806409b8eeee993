"""What the training text has in common with the test sets, found in one streaming pass."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field
from functools import lru_cache

import regex

from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment.copyable_spans import find_copyable_spans

_PUNCTUATION_OR_SPACE = regex.compile(r"[\p{P}\s]+")


@dataclass
class TrainingText:
    """A summary of the training sources.

    Attributes:
        characters: Every character, after the data-bin's script conversion.
        sentence_keys: The requested sentence keys that occur.
        span_counts: The number of occurrences of each requested span, and of each of its tokens,
            within spans. The data-bin's IDs cannot tell, since they may hold placeholders.
    """

    characters: set[str] = field(default_factory=set)
    sentence_keys: set[str] = field(default_factory=set)
    span_counts: Counter[str] = field(default_factory=Counter)


def convert_script(data: DataBin, line: str) -> str:
    """Return the source `line` in the script that the models of `data` read."""
    return data.bundle.source.convert(line) if data.bundle.source else line


def tokenize_source(data: DataBin, text: str) -> list[str]:
    """Return the tokens of the source `text` under the tokenizer of `data`, as readable text."""
    return data.bundle.source.encode(text) if data.bundle.source else text.split()


def compute_sentence_key(converted_line: str) -> str:
    """Return `converted_line` without case, punctuation and spaces, to detect duplicates."""
    return _PUNCTUATION_OR_SPACE.sub("", converted_line.casefold()) or converted_line


def scan_training_text(data: DataBin, sentence_keys: Set[str], spans: Set[str]) -> TrainingText:
    """Read the training sources, in memory that does not grow with their number.

    Args:
        data: The data-bin.
        sentence_keys: The results of `compute_sentence_key` to look for.
        spans: The results of `find_copyable_spans` to count.
    """

    @lru_cache(1 << 14)
    def expand_span(span: str) -> set[str]:
        return {span, *tokenize_source(data, span)}

    summary, counted_texts = TrainingText(), {text for span in spans for text in expand_span(span)}
    with data.get_text_files("train", 1)[0].open(encoding="utf-8", newline="\n") as file:
        for line in (line.removesuffix("\n") for line in file):
            converted_line = convert_script(data, line)
            summary.characters.update(converted_line)
            if (key := compute_sentence_key(converted_line)) in sentence_keys:
                summary.sentence_keys.add(key)
            for span in find_copyable_spans(line) if spans else []:
                summary.span_counts.update(expand_span(span) & counted_texts)
    return summary
