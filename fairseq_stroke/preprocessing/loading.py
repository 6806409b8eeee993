"""Reading a split's corpora into a `RowStore`: normalizing each row, and measuring each pair."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import regex
from tqdm import tqdm

from fairseq_stroke.corpus.discovery import Corpus
from fairseq_stroke.corpus.options import Row
from fairseq_stroke.corpus.reader import ReadReport
from fairseq_stroke.corpus.readers.base import BLANK_ROW
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.normalization import normalize_source, normalize_target
from fairseq_stroke.hanzi.script_conversion import OPENCC_TO_SIMPLIFIED, convert
from fairseq_stroke.preprocessing import cleaning, diagnostics
from fairseq_stroke.preprocessing.drop_log import DropLog
from fairseq_stroke.preprocessing.row_store import RowStore
from fairseq_stroke.preprocessing.workers import map_chunks
from fairseq_stroke.tokenizers.source_text import contains_source_text

_PUNCTUATION_AND_SPACE = regex.compile(r"[\p{P}\s]+")
_DIAGNOSTIC_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class LoadedSplit:
    """A split after reading and cleaning.

    Attributes:
        rows: Its rows. In the training split, a row with several references is several pairs.
        reports: What was read from each corpus.
        extra_pair_count: The number of pairs that second and later references added.
        warnings: Problems with the text that do not stop `prepare`.
    """

    rows: RowStore
    reports: list[ReadReport]
    extra_pair_count: int
    warnings: list[str]


def load_split(
    corpora: Sequence[Corpus],
    path: Path,
    drop_log: DropLog,
    filters: Sequence[str] | None,
    worker_count: int,
) -> LoadedSplit:
    """Read, normalize and clean the corpora of one split.

    Args:
        corpora: The corpora, which are concatenated.
        path: The temporary file for the rows.
        drop_log: Receives every row that is not kept.
        filters: The cleaning filters of the training split. None marks another split, in which
            every segment stays, even with an empty side.
        worker_count: The number of processes.
    """
    is_training = filters is not None
    with path.open("w", encoding="utf-8", newline="\n") as file:
        loaded = [
            _load_corpus(corpus, file, drop_log, is_training, worker_count) for corpus in corpora
        ]
    keys = np.concatenate([corpus.keys for corpus in loaded])
    reference_count = 1 if is_training else loaded[0].report.reference_count
    rows = RowStore(path, keys, np.ones(len(keys), bool), reference_count)
    corpus_indices = np.repeat(np.arange(len(loaded)), [len(corpus.keys) for corpus in loaded])
    warnings = []
    for index, corpus in enumerate(corpora):
        sample = rows.select_rows(corpus_indices == index).sample_rows(_DIAGNOSTIC_SAMPLE_ROWS)
        warnings += diagnostics.check_corpus_sample(corpus, sample)
    if filters:
        measurements = [corpus.measurements for corpus in loaded]
        for reason, drop_mask in cleaning.select_dropped_pairs(measurements, filters):
            drop_log.add_rows(reason, rows.select_rows(drop_mask))
            rows = rows.select_rows(rows.selection_mask & ~drop_mask)
        if not len(rows):
            raise InputError(
                f"cleaning dropped every training pair ({drop_log.describe_counts()}). Check the "
                "files and -s and -t, or keep these pairs with --no-clean."
            )
    extra_pair_count = sum(corpus.extra_pair_count for corpus in loaded)
    return LoadedSplit(rows, [corpus.report for corpus in loaded], extra_pair_count, warnings)


@dataclass(frozen=True)
class _LoadedCorpus:
    keys: np.ndarray
    measurements: np.ndarray
    report: ReadReport
    extra_pair_count: int


def _load_corpus(
    corpus: Corpus, file: IO[str], drop_log: DropLog, is_training: bool, worker_count: int
) -> _LoadedCorpus:
    report = ReadReport()
    defective_rows: list[tuple[str, Row]] = []

    def read_usable_rows() -> Iterator[Row]:
        for record in corpus.read_segments(report):
            if record.defect:
                defective_rows.append((record.defect, record.texts))
            else:
                yield record.texts

    rows = tqdm(read_usable_rows(), f"reading {corpus.paths[0].name}", unit=" rows", leave=False)
    languages = corpus.options.languages
    normalize_chunk = partial(_normalize_chunk, languages=languages, is_training=is_training)
    keys, measurements, extra_pair_count = [], [], 0
    counts_before = Counter(drop_log.counts)
    for chunk in map_chunks(normalize_chunk, rows, worker_count):
        file.write(chunk.text)
        keys.append(chunk.keys)
        measurements.append(chunk.measurements)
        extra_pair_count += chunk.extra_pair_count
        drop_log.counts[BLANK_ROW] += chunk.blank_count
        drop_log.add_rows("one side empty", chunk.one_sided_rows)
    for defect, row in defective_rows:
        drop_log.add_rows(defect, [row])
    drop_log.counts.update(report.skip_counts)
    if not sum(map(len, keys)):
        dropped = drop_log.describe_counts(drop_log.counts - counts_before)
        raise InputError(
            f"no sentence pairs in {' and '.join(map(str, corpus.paths))}"
            f"{f' ({dropped})' if dropped else ''}. Each pair needs text on both sides."
        )
    return _LoadedCorpus(
        np.concatenate(keys), np.concatenate(measurements), report, extra_pair_count
    )


@dataclass(frozen=True)
class _NormalizedChunk:
    text: str
    keys: np.ndarray
    measurements: np.ndarray
    one_sided_rows: list[Row]
    blank_count: int
    extra_pair_count: int


def _normalize_chunk(rows: list[Row], languages: list[str], is_training: bool) -> _NormalizedChunk:
    kept_rows: list[Row] = []
    one_sided_rows: list[Row] = []
    blank_count = 0
    for row in rows:
        source, targets = normalize_source(row[0]), [normalize_target(text) for text in row[1:]]
        if not is_training:
            if not contains_source_text(source, languages[0]):
                source = normalize_target(row[0])  # It is its own translation, so it is not folded.
            kept_rows.append([source, *targets])
        elif source and any(targets):
            kept_rows += [(source, target) for target in targets if target]
        elif source or any(targets):
            one_sided_rows.append([source, *targets])
        else:
            blank_count += 1
    keys = b"".join(
        [_compute_key(_fold_script(row[0])) + _compute_key(row[1]) for row in kept_rows]
    )
    return _NormalizedChunk(
        "".join(["\t".join(row) + "\n" for row in kept_rows]),
        np.frombuffer(keys, "<u8").reshape(-1, 2),
        cleaning.measure_pairs(kept_rows if is_training else [], languages),
        one_sided_rows,
        blank_count,
        len(kept_rows) + len(one_sided_rows) + blank_count - len(rows),
    )


def _fold_script(text: str) -> str:
    """Merge every script variant, whatever its context, so that no two spellings get two keys."""
    return convert(text, OPENCC_TO_SIMPLIFIED).replace("著", "着")


def _compute_key(text: str) -> bytes:
    letters = _PUNCTUATION_AND_SPACE.sub("", text.casefold()) or text
    return hashlib.blake2b(letters.encode(), digest_size=8).digest()
