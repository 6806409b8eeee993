"""From normalized rows to a data-bin's files: train tokenizers, tokenize, choose vocabularies."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from itertools import product

import numpy as np

from fairseq_stroke.constants import UNK
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.data.indexed_files import write_tokens
from fairseq_stroke.data.placeholders import PLACEHOLDERS
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.strokes import StrokeTable
from fairseq_stroke.preprocessing.options import PrepareOptions
from fairseq_stroke.preprocessing.pair_encoding import PairEncoder, train_pair_encoder
from fairseq_stroke.preprocessing.row_store import RowStore
from fairseq_stroke.preprocessing.text_processors import train_text_processors
from fairseq_stroke.preprocessing.tokenization import (
    TokenFile,
    TokenizedSplit,
    build_token_to_id,
    tokenize_split,
)
from fairseq_stroke.preprocessing.vocabulary import Vocabulary, choose_vocabulary
from fairseq_stroke.tokenizers.text_processor import TextProcessor

_MAX_WORD_VOCAB_SIZE = 50_000
_MIN_SENTENCE_SPLIT_THRESHOLD = 20


@dataclass(frozen=True)
class SideStatistics:
    """What the summary reports about the source or the target side.

    Attributes:
        processor: The side's text processor.
        vocab_size: The number of in-vocabulary tokens, without special tokens and placeholders.
        coverage: For each split, its number of in-vocabulary tokens and of all tokens.
    """

    processor: TextProcessor
    vocab_size: int
    coverage: dict[str, tuple[int, int]]


@dataclass(frozen=True)
class BinarizationResult:
    """What `binarize_splits` wrote.

    Attributes:
        rows: The rows written for each split: training pairs above --max-length are missing.
        source: Statistics of the source side.
        target: Statistics of the target side.
        source_token_counts: The frequency of each source token over all splits.
    """

    rows: dict[str, RowStore]
    source: SideStatistics
    target: SideStatistics
    source_token_counts: dict[str, int]


def binarize_splits(
    rows: dict[str, RowStore],
    data: DataBin,
    options: PrepareOptions,
    strokes: StrokeTable,
    user_words: str,
    worker_count: int,
) -> BinarizationResult:
    """Write a complete data-bin, including its manifest.

    Args:
        rows: The normalized rows of each split: train, and any of valid, test, test1, ...
        data: The data-bin to write, whose directory does not exist yet.
        options: The tokenizer, vocabulary and length options, which the manifest records.
        strokes: The stroke table to store.
        user_words: The parsed --user-dict, or "".
        worker_count: The number of processes that tokenize.
    """
    languages = (data.source_lang, data.target_lang)
    processors = train_text_processors(rows["train"], languages, options, user_words)
    encoder = PairEncoder(*processors)
    token_to_ids = (build_token_to_id(), build_token_to_id())
    if options.protect_spans:
        encoder = train_pair_encoder(rows["train"], *processors)
        for token_to_id, placeholder in product(token_to_ids, PLACEHOLDERS):
            token_to_id[placeholder]  # The lookup assigns an ID.
    data.get_text_files("train", 1)[0].parent.mkdir(parents=True)
    splits = {}
    for name in sorted(rows, key=lambda name: (name != "train", name != "valid", len(name), name)):
        text_paths = data.get_text_files(name, rows[name].reference_count)
        max_length = options.max_length if name == "train" else None
        splits[name] = tokenize_split(
            name, rows[name], encoder, token_to_ids, text_paths, max_length, worker_count
        )
    train = splits["train"]
    if not train.keep_mask.any():
        raise InputError(
            f"every training pair is longer than {options.max_length} tokens. "
            "Put one sentence on each line, or raise --max-length."
        )

    source_tokens = list(token_to_ids[0])
    source = choose_vocabulary(
        source_tokens,
        train.source.count_tokens(len(source_tokens)),
        options.source_min_count,
        options.source_vocab or _MAX_WORD_VOCAB_SIZE,
    )
    target = _choose_target_vocabulary(processors[1], token_to_ids[1], train.target, options)
    split_threshold = max(
        _MIN_SENTENCE_SPLIT_THRESHOLD, int(np.percentile(train.source.sentence_lengths, 99))
    )
    bundle = PreprocessingBundle(
        *processors,
        source.dictionary_text,
        target.dictionary_text,
        strokes,
        split_threshold,
        span_policy=encoder.policy,
    )
    _write_files(data, bundle, splits, source, target)
    kept_rows = {name: rows[name].filter_rows(split.keep_mask) for name, split in splits.items()}
    split_sizes = {
        name: {"pairs": len(split_rows), "references": split_rows.reference_count}
        for name, split_rows in kept_rows.items()
    }
    data.write_manifest(split_sizes, asdict(options))

    source_files = {name: split.source for name, split in splits.items()}
    target_files = {name: split.target for name, split in splits.items()}
    counts = np.sum([file.count_tokens(len(source_tokens)) for file in source_files.values()], 0)
    return BinarizationResult(
        kept_rows,
        _compute_side_statistics(processors[0], source, source_files),
        _compute_side_statistics(processors[1], target, target_files),
        dict(zip(source_tokens, counts.tolist(), strict=True)),
    )


def _choose_target_vocabulary(
    processor: TextProcessor,
    token_to_id: defaultdict[str, int],
    train_tokens: TokenFile,
    options: PrepareOptions,
) -> Vocabulary:
    max_size: int | None = options.target_vocab or _MAX_WORD_VOCAB_SIZE
    min_count = 1
    if subwords := processor.tokenizer.list_subwords():
        # Unused subwords are in the vocabulary too, so that any text can be encoded.
        max_size, min_count = None, 0
        for subword in subwords:
            token_to_id.setdefault(subword, len(token_to_id))
    counts = train_tokens.count_tokens(len(token_to_id))
    return choose_vocabulary(list(token_to_id), counts, min_count, max_size)


def _write_files(
    data: DataBin,
    bundle: PreprocessingBundle,
    splits: dict[str, TokenizedSplit],
    source: Vocabulary,
    target: Vocabulary,
) -> None:
    data.bundle_file.write_bytes(bundle.to_bytes())
    data.get_dictionary_file(data.source_lang).write_bytes(source.dictionary_text.encode())
    data.get_dictionary_file(data.target_lang).write_bytes(target.dictionary_text.encode())
    data.oov_words_file.write_bytes("".join(f"{word}\n" for word in source.oov_words).encode())
    for name, split in splits.items():
        for prefix, token_file, final_ids in (
            (data.get_tokens_prefix(name, data.source_lang), split.source, source.token_ids),
            (data.get_tokens_prefix(name, data.target_lang), split.target, target.token_ids),
            (data.get_extended_ids_prefix(name), split.source, source.extended_ids),
        ):
            chunks = map(final_ids.take, token_file.read_chunks())
            write_tokens(prefix, chunks, token_file.sentence_lengths, final_ids.max() + 1)


def _compute_side_statistics(
    processor: TextProcessor, vocabulary: Vocabulary, token_files: dict[str, TokenFile]
) -> SideStatistics:
    coverage = {}
    for name, token_file in token_files.items():
        counts = token_file.count_tokens(len(vocabulary.extended_ids))[1:]
        coverage[name] = (int(counts[vocabulary.token_ids[1:] != UNK].sum()), int(counts.sum()))
    return SideStatistics(processor, vocabulary.word_count, coverage)
