"""The NIST score (Doddington, 2002), as NIST's mteval-v13a.pl computes it."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import or_

import numpy as np

from fairseq_stroke import __version__
from fairseq_stroke.metrics.base import METRICS, Metric, References, Statistics
from fairseq_stroke.metrics.bleu import Bleu

_MAX_ORDER = 5
# The brevity penalty is 0.5 where the output is two thirds as long as the references.
_BETA = math.log(0.5) / math.log(1.5) ** 2

Ngram = tuple[str, ...]


@METRICS.register("nist")
class Nist(Metric):
    """N-gram precision, weighted by each n-gram's information in the references.

    A sentence's statistics are the matched information of each order, the n-gram count of each
    order, and the mean length of its references.
    """

    display_name = "NIST"
    display_order = 2
    decimal_count = 4

    @cached_property
    def _bleu(self) -> Bleu:
        return Bleu(self.language, self.lowercase, self.tokenizer_name)

    def fit_references(self, references: References) -> None:
        """Count the n-grams of `references`, which determine the information weights."""
        super().fit_references(references)
        # Sorted 64-bit hashes take a tenth of the memory of a Counter of tuples.
        hashes = [array("q") for _ in range(_MAX_ORDER)]
        for texts in references:
            for tokens in map(self._bleu.tokenize, texts):
                for order, order_hashes in enumerate(hashes, 1):
                    order_hashes.extend(map(hash, _extract_ngrams(tokens, order)))
        self._tables = [(np.array([hash(())]), np.array([len(hashes[0])]))]
        while hashes:
            self._tables.append(np.unique(hashes.pop(0), return_counts=True))

    def compute_statistics(
        self, hypotheses: Sequence[str], references: References
    ) -> list[list[float]]:
        """Match `hypotheses` against `references`, which `fit_references` must have counted.

        Returns:
            Shape (len(hypotheses), 11).
        """
        outputs = list(map(self._bleu.tokenize, hypotheses))
        targets = [list(map(self._bleu.tokenize, texts)) for texts in references]
        orders = range(1, _MAX_ORDER + 1)
        lengths = np.array(list(map(len, outputs)))
        return np.column_stack(
            [
                *(self._compute_matched_information(outputs, targets, order) for order in orders),
                *(np.maximum(0, lengths - order + 1) for order in orders),
                [sum(map(len, row)) / len(row) for row in targets],
            ]
        ).tolist()

    def compute_score(self, statistics: Statistics) -> float:
        """Return the NIST score for the summed `statistics`."""
        information, totals = statistics[:_MAX_ORDER], statistics[_MAX_ORDER:-1]
        hypothesis_length, reference_length = totals[0], statistics[-1]
        if not hypothesis_length or not reference_length:
            return 0.0
        penalty = math.exp(_BETA * math.log(min(1.0, hypothesis_length / reference_length)) ** 2)
        return penalty * sum(
            bits / max(1, total) for bits, total in zip(information, totals, strict=True)
        )

    @property
    def signature(self) -> str:
        """The reference count, case, tokenizer, n-gram order and version."""
        tokenizer = next(part for part in self._bleu.signature.split("|") if part[:4] == "tok:")
        return f"{super().signature}|{tokenizer}|order:{_MAX_ORDER}|version:{__version__}"

    def _compute_matched_information(
        self, outputs: list[list[str]], targets: list[list[list[str]]], order: int
    ) -> np.ndarray:
        sentence_indices: list[int] = []
        matches: list[Ngram] = []
        for index, (tokens, row) in enumerate(zip(outputs, targets, strict=True)):
            max_counts = reduce(or_, (Counter(_extract_ngrams(target, order)) for target in row))
            matches += (Counter(_extract_ngrams(tokens, order)) & max_counts).elements()
            sentence_indices += [index] * (len(matches) - len(sentence_indices))
        prefix_counts = self._look_up_counts((ngram[:-1] for ngram in matches), order - 1)
        bits = np.log2(prefix_counts / self._look_up_counts(matches, order))
        return np.bincount(np.array(sentence_indices, int), bits, len(outputs))

    def _look_up_counts(self, ngrams: Iterable[Ngram], order: int) -> np.ndarray:
        hashes, counts = self._tables[order]
        return counts[np.searchsorted(hashes, np.fromiter(map(hash, ngrams), np.int64))]


def _extract_ngrams(tokens: list[str], order: int) -> Iterator[Ngram]:
    return zip(*(tokens[offset:] for offset in range(order)), strict=False)
