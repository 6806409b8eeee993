"""Dividing a sentence that has more tokens or spans than the model handles."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairseq_stroke.data.copy_placeholders import PLACEHOLDER_SUBWORDS
from fairseq_stroke.data.placeholders import PLACEHOLDERS_PER_KIND
from fairseq_stroke.tokenizers.spans import Span, SpanKind

Items = list[str | Span]
"""Tokenized text in which each protected span is one item."""

_LIST_SEPARATOR = re.compile(" ?[、,] ?")


@dataclass(frozen=True)
class SentenceLimits:
    """What one input of the model may contain.

    Attributes:
        max_length: The most tokens.
        span_capacity: The most numbers and words that training taught the model to keep in their
            roles. A single clause may exceed it.
        shares_placeholders: Whether all kinds of span share the placeholders of --literals copy.
    """

    max_length: int
    span_capacity: int
    shares_placeholders: bool

    def is_feasible(self, items: Items) -> bool:
        """Return whether `items` is short enough, and has a placeholder for each span."""
        counts = Counter(item.kind for item in items if isinstance(item, Span))
        if self.shares_placeholders:
            has_placeholders = counts.total() <= len(PLACEHOLDER_SUBWORDS)
        else:
            has_placeholders = max(counts.values(), default=0) <= PLACEHOLDERS_PER_KIND
        return has_placeholders and len(items) <= self.max_length

    def fits(self, items: Items) -> bool:
        """Return whether `items` is feasible, and within `span_capacity`."""
        spans = [item for item in items if isinstance(item, Span)]
        count = sum(span.kind is not SpanKind.MARKUP for span in spans)
        return count <= self.span_capacity and self.is_feasible(items)

    def pack_clauses(self, clauses: Sequence[Items]) -> list[Items]:
        """Join consecutive `clauses` into parts that fit. Only an infeasible clause is cut."""
        parts: list[Items] = []
        for clause in clauses:
            if parts and self.fits(parts[-1] + clause):
                parts[-1] += clause
            elif self.is_feasible(clause):
                parts.append(list(clause))
            else:
                parts.append([])
                for item in clause:
                    if not self.is_feasible([*parts[-1], item]):
                        parts.append([])
                    parts[-1].append(item)
        return list(filter(None, parts))


def merge_span_lists(text: str, spans: Sequence[Span], separator: str) -> list[Span]:
    """Make one span of each list of spans, such as Anna、Boris、Carla.

    Args:
        text: The line.
        spans: Its protected spans, in order.
        separator: What separates the items of a list in the target language.
    """
    runs: list[list[Span]] = []
    for span in spans:
        previous = runs[-1][-1] if runs else None
        if (
            previous
            and previous.kind is span.kind
            and _LIST_SEPARATOR.fullmatch(text, previous.end, span.start)
        ):
            runs[-1].append(span)
        else:
            runs.append([span])
    return [
        replace(run[0], end=run[-1].end, text=separator.join(span.text for span in run))
        for run in runs
    ]
