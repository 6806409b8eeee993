"""The steps of `prepare`, in order."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_stroke.corpus.discovery import Corpus
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.strokes import StrokeTable
from fairseq_stroke.preprocessing import holdout, summary
from fairseq_stroke.preprocessing.binarization import binarize_splits
from fairseq_stroke.preprocessing.destination import DROPPED_PAIRS_FILE, stage_data_bin
from fairseq_stroke.preprocessing.drop_log import DropLog
from fairseq_stroke.preprocessing.loading import load_split
from fairseq_stroke.preprocessing.options import PrepareOptions
from fairseq_stroke.preprocessing.row_store import RowStore


@dataclass(frozen=True)
class PrepareRequest:
    """The inputs and settings of one run of `prepare`.

    Attributes:
        corpora: The corpus of each split: train, and any of valid, test, test1, ...
        destination: The data-bin to write.
        options: The text, vocabulary and holdout options.
        strokes: The stroke table to store.
        user_words: The parsed --user-dict, or "".
        worker_count: The number of processes.
        overwrite: Whether an earlier data-bin in `destination` may be replaced.
        additional_train_corpora: Further training corpora, which follow the one in `corpora`.
        filters: The cleaning filters to apply. The default is none, because `compare` prepares a
            data-bin's text again, and cleaning that text with new thresholds would drop more.
    """

    corpora: dict[str, Corpus]
    destination: DataBin
    options: PrepareOptions
    strokes: StrokeTable
    user_words: str = ""
    worker_count: int = 1
    overwrite: bool = False
    additional_train_corpora: Sequence[Corpus] = ()
    filters: Sequence[str] = ()

    def list_corpora(self, split: str) -> list[Corpus]:
        """Return all corpora of `split`."""
        return [self.corpora[split], *(self.additional_train_corpora if split == "train" else ())]


def prepare(request: PrepareRequest) -> str:
    """Write the data-bin that `request` describes, atomically, and return the summary."""
    corpora = [*request.corpora.values(), *request.additional_train_corpora]
    input_paths = [path for corpus in corpora for path in corpus.paths]
    with stage_data_bin(request.destination, input_paths, request.overwrite) as data:
        summary_text = _build_data_bin(request, data)
    return f"{summary_text}\n\nWrote {request.destination.path}"


def _build_data_bin(request: PrepareRequest, data: DataBin) -> str:
    options, work_directory = request.options, data.path.parent
    log_path = work_directory / "dropped.jsonl"
    with log_path.open("w", encoding="utf-8", newline="\n") as log_file:
        drop_logs = {split: DropLog(log_file, split) for split in request.corpora}
        splits = {
            split: load_split(
                request.list_corpora(split),
                work_directory / f"{split}.rows",
                drop_logs[split],
                request.filters if split == "train" else None,
                request.worker_count,
            )
            for split in request.corpora
        }
        rows = {split: loaded.rows for split, loaded in splits.items()}
        notes = _hold_out_splits(rows, options)
        held_out_count = len(splits["train"].rows) - len(rows["train"])
        if options.train_share < 1:
            mask = holdout.subsample_rows(
                rows["train"].selection_mask, options.train_share, options.seed
            )
            drop_logs["train"].counts["outside --train-share"] = len(rows["train"]) - int(
                mask.sum()
            )
            rows["train"] = rows["train"].select_rows(mask)
        result = binarize_splits(
            rows, data, options, request.strokes, request.user_words, request.worker_count
        )
        too_long_mask = rows["train"].selection_mask & ~result.rows["train"].selection_mask
        drop_logs["train"].add_rows(
            f"longer than {options.max_length} tokens", rows["train"].select_rows(too_long_mask)
        )
    if log_path.stat().st_size:
        log_path.rename(data.path / DROPPED_PAIRS_FILE)
        notes.append(f"Dropped pairs are listed in {request.destination.path / DROPPED_PAIRS_FILE}")
    origins = dict.fromkeys(rows, f"held out, seed {options.seed}")
    for split in request.corpora:
        origins[split] = ", ".join(str(corpus.paths[0]) for corpus in request.list_corpora(split))
    return "\n".join(
        [
            *(summary.describe_input(split, splits[split], drop_logs[split]) for split in splits),
            "",
            summary.describe_pairs(len(result.rows["train"]), drop_logs["train"], held_out_count),
            *notes,
            summary.describe_side("Source", result.source),
            summary.describe_side("Target", result.target),
            summary.describe_strokes(result.source_token_counts, request.strokes),
            *(f"Warning: {warning}" for loaded in splits.values() for warning in loaded.warnings),
            "",
            summary.describe_splits(result, origins),
        ]
    )


def _hold_out_splits(rows: dict[str, RowStore], options: PrepareOptions) -> list[str]:
    """Move training rows into the splits that `rows` lacks. Return notes for the summary."""
    train = rows["train"]
    requested_sizes = {"valid": options.valid_size, "test": options.test_size}
    split_sizes = {
        split: holdout.choose_holdout_size(len(train)) if size is None else size
        for split, size in requested_sizes.items()
        if split not in rows and size != 0
    }
    if sum(split_sizes.values()) >= len(train):
        raise InputError(
            f"cannot hold out {sum(split_sizes.values()):,} of {len(train):,} pairs. "
            "Lower --valid-size and --test-size."
        )
    masks = holdout.select_holdout_rows(train.keys[train.selection_mask], split_sizes, options.seed)
    for split, mask in masks.items():
        rows[split] = train.filter_rows(mask)
        remaining_mask = rows["train"].selection_mask & ~rows[split].selection_mask
        rows["train"] = train.select_rows(remaining_mask)
    missing_splits = " or ".join(split for split in split_sizes if split not in masks)
    if not missing_splits:
        return []
    return [
        f"The corpus is too small to split: no {missing_splits} set was held out. That requires "
        f"{holdout.MIN_PAIRS_TO_SPLIT} pairs that do not all share a side."
    ]
