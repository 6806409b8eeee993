"""The summary that `prepare` prints."""

from collections import Counter

import numpy as np
from tabulate import tabulate

from fairseq_stroke.hanzi.script_conversion import TO_SIMPLIFIED
from fairseq_stroke.hanzi.strokes import HAN_PATTERN, StrokeTable
from fairseq_stroke.preprocessing.binarization import BinarizationResult, SideStatistics
from fairseq_stroke.preprocessing.drop_log import DropLog
from fairseq_stroke.preprocessing.loading import LoadedSplit


def describe_input(split: str, loaded: LoadedSplit, drop_log: DropLog) -> str:
    """Describe the files of `split` that were `loaded`, and the rows in its `drop_log`."""
    lines = []
    for report in loaded.reports:
        references = f"{report.reference_count} reference{'s' * (report.reference_count != 1)}"
        lines.append(f"Read for {split}: {report.row_count:,} rows, {references}")
        lines += [f"  {description}" for description in report.files]
    if loaded.extra_pair_count:
        lines.append(f"  Further references gave {loaded.extra_pair_count:,} more pairs.")
    if split != "train" and drop_log.counts.total():
        lines.append(f"  {drop_log.counts.total():,} dropped ({drop_log.describe_counts()})")
    return "\n".join(lines)


def describe_pairs(kept_count: int, drop_log: DropLog, held_out_count: int) -> str:
    """Account for the training rows: `kept_count`, those in `drop_log`, and `held_out_count`."""
    line = f"Training pairs: {kept_count:,} kept, {drop_log.counts.total():,} dropped"
    if reasons := drop_log.describe_counts():
        line += f" ({reasons})"
    return f"{line}, {held_out_count:,} held out" if held_out_count else line


def describe_side(name: str, side: SideStatistics) -> str:
    """Describe the tokenizer and vocabulary of `side`, under the label `name`."""
    processor = side.processor
    line = f"{name} ({processor.language}): {processor.segmentation}"
    if processor.conversion:
        script = "Simplified" if processor.conversion == TO_SIMPLIFIED else "Traditional"
        line += f", converted to {script}"
    return f"{line}, vocabulary {side.vocab_size:,}"


def describe_strokes(token_counts: dict[str, int], table: StrokeTable) -> str:
    """Describe how many of the Han characters in `token_counts` have an entry in `table`."""
    han_count = 0
    missing_counts: Counter[str] = Counter()
    for token, count in token_counts.items():
        han_count += len(HAN_PATTERN.findall(token)) * count
        for character in table.find_missing_characters(token):
            missing_counts[character] += count
    if not han_count:
        return "Stroke coverage: the source has no Han characters"
    coverage = _format_percentage(han_count - missing_counts.total(), han_count)
    line = f"Stroke coverage: {coverage} of {han_count:,} Han characters"
    if missing_counts:
        most_frequent = " ".join(character for character, _ in missing_counts.most_common(20))
        line += (
            f"; {len(missing_counts):,} missing from the table, used {missing_counts.total():,} "
            f"times: {most_frequent} (add them with --stroke-table)"
        )
    return line


def describe_splits(result: BinarizationResult, origins: dict[str, str]) -> str:
    """Tabulate the splits in `result`. `origins` says for each split where its rows came from."""
    source_keys = {name: rows.keys[rows.selection_mask, 0] for name, rows in result.rows.items()}
    table = []
    for name, keys in source_keys.items():
        overlap = "" if name == "train" else f"{_count_shared_keys(keys, source_keys['train']):,}"
        sides = (result.source, result.target)
        coverage = [_format_percentage(*side.coverage[name]) for side in sides]
        table.append([name, f"{len(keys):,}", *coverage, overlap, origins[name]])
    headers = ["split", "pairs", "source coverage", "target coverage", "also in training", "from"]
    alignment = ["left", *["right"] * 4, "left"]
    return tabulate(table, headers, disable_numparse=True, colalign=alignment)


def _count_shared_keys(keys: np.ndarray, train_keys: np.ndarray) -> int:
    return int(np.isin(keys, train_keys[np.isin(train_keys, keys)]).sum())


def _format_percentage(count: int, total: int) -> str:
    """Round down, so that 100% means all."""
    return f"{count * 10_000 // total / 100:.2f}%" if total else "-"
