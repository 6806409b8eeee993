"""Training the Jelinek-Mercer n-gram language model that Thot's decoder loads."""

from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from fairseq_stroke.phrase_based.symbols import SymbolSentences

_BUCKET_COUNT, _BUCKET_WIDTH = 3, 10


def train_language_model(
    sentences: SymbolSentences, held_out: SymbolSentences, order: int, path: Path
) -> None:
    """Count n-grams, and fit their interpolation weights.

    Args:
        sentences: The training text.
        held_out: The text whose cross-entropy the weights minimize.
        order: The highest n-gram order.
        path: The file of counts. Two more files have this prefix.
    """
    counts: Counter[tuple[str, ...]] = Counter()
    for sentence in sentences:
        words = ["<s>", *sentence, "</s>"]
        for length in range(1, order + 1):
            counts.update(zip(*(words[offset:] for offset in range(length)), strict=False))
    token_count = sum(count for ngram, count in counts.items() if len(ngram) == 1)
    with path.open("w") as file:
        for ngram in sorted(counts, key=len):
            file.write(f"{' '.join(ngram)} {counts.get(ngram[:-1], token_count)} {counts[ngram]}\n")
    Path(f"{path}.wp").touch()  # Thot requires this word prediction file, but never uses it here.
    weights = _fit_interpolation_weights(counts, token_count, held_out, order)
    settings = [order, _BUCKET_COUNT, _BUCKET_WIDTH, *weights.round(4)]
    Path(f"{path}.weights").write_text(" ".join(map(str, settings)) + "\n")


def _fit_interpolation_weights(
    counts: Counter[tuple[str, ...]], token_count: int, held_out: SymbolSentences, order: int
) -> np.ndarray:
    """Return a weight for each order and each bucket of history counts."""
    ngrams = [
        [tuple(words[max(0, end - length) : end]) for length in range(1, order + 1)]
        for words in (["<s>", *sentence, "</s>"] for sentence in held_out)
        for end in range(2, len(words) + 1)
    ]
    ngram_counts = np.array([[counts[ngram] for ngram in row] for row in ngrams])
    history_counts = np.array(
        [[counts[ngram[:-1]] if ngram[:-1] else token_count for ngram in row] for row in ngrams]
    )
    frequencies = ngram_counts / np.maximum(history_counts, 1)
    buckets = np.minimum(history_counts // _BUCKET_WIDTH, _BUCKET_COUNT - 1)
    uniform_probability = 1 / sum(len(ngram) == 1 for ngram in counts)

    def compute_cross_entropy(weights: np.ndarray) -> float:
        probabilities = np.full(len(ngrams), uniform_probability)
        for index, bucket_weights in enumerate(weights.reshape(order, _BUCKET_COUNT)):
            order_weights = bucket_weights[buckets[:, index]]
            probabilities += order_weights * (frequencies[:, index] - probabilities)
        return -np.log(probabilities).mean()

    size = order * _BUCKET_COUNT
    return minimize(compute_cross_entropy, np.full(size, 0.5), bounds=[(0.01, 0.99)] * size).x
