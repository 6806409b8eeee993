"""The filters that drop harmful training pairs. Their thresholds come from each corpus."""

import hashlib
import math
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from fairseq_stroke.corpus.options import Row
from fairseq_stroke.corpus.scripts import LETTER, get_script
from fairseq_stroke.preprocessing.options import FILTER_NAMES

MIN_SCRIPT_FRACTION = 0.2
"""If fewer lines of a side use its language's usual script, the corpus has its own convention."""

_MEASUREMENT_DTYPE = np.dtype(
    [("hash", "<u8"), ("lengths", "<i4", 2), ("is_copy", "?"), ("has_wrong_script", "?", 2)]
)
_NON_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_MIN_PAIRS_FOR_RATIO = 5
_LENGTH_SMOOTHING_BYTES = 12
_MIN_RATIO_LIMIT = 3.0
_MAX_DEVIATIONS = 5
_MAD_TO_STANDARD_DEVIATION = 1.4826


def measure_pairs(pairs: Sequence[Row], languages: Sequence[str]) -> np.ndarray:
    """Return what the filters need to know about normalized `pairs` in the two `languages`.

    Returns:
        A structured array of shape (len(pairs),), for `select_dropped_pairs`.
    """
    scripts = list(map(get_script, languages))
    measurements = []
    for pair in pairs:
        source, target = (text.encode() for text in pair)
        digest = hashlib.blake2b(source + b"\t" + target, digest_size=8).digest()
        has_wrong_script = [
            bool(script and not script.is_used_in(text) and LETTER.search(text))
            for script, text in zip(scripts, pair, strict=True)
        ]
        is_copy = _is_copy(*pair)
        lengths = (len(source), len(target))
        measurements.append((int.from_bytes(digest, "little"), lengths, is_copy, has_wrong_script))
    return np.array(measurements, _MEASUREMENT_DTYPE)


def select_dropped_pairs(
    measurements: Sequence[np.ndarray], filters: Sequence[str]
) -> Iterator[tuple[str, np.ndarray]]:
    """Apply the filters in turn, each to the pairs that the earlier ones kept.

    Args:
        measurements: The result of `measure_pairs`, for each corpus.
        filters: A subset of `FILTER_NAMES`.

    Yields:
        A reason, and a mask over the concatenated corpora of the pairs dropped for it.
    """
    pairs = np.concatenate(measurements)
    corpus_offsets = np.cumsum(list(map(len, measurements)))[:-1]
    keep_mask = np.ones(len(pairs), bool)
    for name in (name for name in FILTER_NAMES if name in filters):
        if name == "untranslated":
            drop_mask = pairs["is_copy"]
        elif name == "wrong-script":
            drop_mask = np.concatenate([_find_wrong_scripts(corpus) for corpus in measurements])
        elif name == "duplicate":
            drop_mask = np.ones(len(pairs), bool)
            drop_mask[np.unique(pairs["hash"], return_index=True)[1]] = False
        else:
            corpus_masks = np.split(keep_mask, corpus_offsets)
            drop_mask = np.concatenate(list(map(_find_ratio_outliers, measurements, corpus_masks)))
        yield name.replace("-", " "), drop_mask & keep_mask
        keep_mask = keep_mask & ~drop_mask


def _is_copy(source: str, target: str) -> bool:
    """Numbers and punctuation alone, such as "3.14" on both sides, are their own translation."""
    first_letter = LETTER.search(source)
    target = unicodedata.normalize("NFKC", target).casefold()
    if not first_letter or first_letter[0].casefold() not in target:
        return False
    return _NON_LETTERS.sub("", source.casefold()) == _NON_LETTERS.sub("", target)


def _find_wrong_scripts(pairs: np.ndarray) -> np.ndarray:
    """A side that seldom uses the usual script, as romanized Tibetan does not, is not checked."""
    has_wrong_script = pairs["has_wrong_script"]
    translated = has_wrong_script[~pairs["is_copy"]]
    is_checked = (~translated).sum(0) >= MIN_SCRIPT_FRACTION * len(translated)
    return (has_wrong_script & is_checked).any(1) & ~pairs["is_copy"]


def _find_ratio_outliers(pairs: np.ndarray, keep_mask: np.ndarray) -> np.ndarray:
    """Compare UTF-8 lengths, in which a Han character counts as about three Latin letters."""
    if keep_mask.sum() < _MIN_PAIRS_FOR_RATIO:
        return np.zeros(len(pairs), bool)
    lengths = pairs["lengths"].astype(np.float32)
    median_ratio = np.exp(np.median(np.log(lengths[keep_mask, 1] / lengths[keep_mask, 0])))
    lengths[:, int(median_ratio > 1)] /= max(median_ratio, 1 / median_ratio)
    # Without smoothing, a short sentence and its correct translation would often be outliers.
    smoothed = lengths + _LENGTH_SMOOTHING_BYTES
    deviations = np.abs(np.log(smoothed[:, 1] / smoothed[:, 0]))
    standard_deviation = _MAD_TO_STANDARD_DEVIATION * float(np.median(deviations[keep_mask]))
    return deviations > max(math.log(_MIN_RATIO_LIMIT), _MAX_DEVIATIONS * standard_deviation)
