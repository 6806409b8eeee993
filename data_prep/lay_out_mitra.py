"""Split MITRA-parallel (Nehrdich and Keutzer) into train, valid and test files.

The input is v3/zh-bo_matches.ndjson.gz from github.com/dharmamitra/mitra-parallel. Its licence,
CC BY-NC-SA 4.0, allows only non-commercial use. Each Tibetan work goes to one split only. Tibetan
in Wylie transliteration is converted to Tibetan script.
"""

import argparse
import json
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

from fairseq_stroke.atomic_io import write_atomically
from fairseq_stroke.corpus.lines import read_lines
from fairseq_stroke.errors import InputError, import_optional_module
from fairseq_stroke.hanzi.normalization import normalize_target

TIBETAN_LETTER = re.compile("[\u0f40-\u0fbc]")
HELD_OUT_PAIR_COUNT = 1000
MAX_HELD_OUT_PAIRS_PER_WORK = 50

Pair = tuple[str, str]


def _get_work_ids(segment_ids: list[str]) -> set[str]:
    return {segment_id.partition(":")[0] for segment_id in segment_ids}


def read_pairs_by_work(path: Path) -> dict[str, list[Pair]]:
    """Read the records in `path`, and return the (Chinese, Tibetan) pairs of each Tibetan work."""
    wylie_converter = import_optional_module("pyewts", "tibetan").pyewts()
    pairs_by_work, dropped_count = defaultdict(list), 0
    for line_number, line in enumerate(read_lines(path, "zh"), 1):
        try:
            record = json.loads(line)
            chinese, tibetan = record["root_string"], record["par_string"]
            chinese_works, tibetan_works = map(
                _get_work_ids, (record["root_segnr"], record["par_segnr"])
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path}, line {line_number}: not a MITRA v3 record ({error!r}). "
                "Pass v3/zh-bo_matches.ndjson.gz."
            ) from error
        source_language, target_language = record.get("src_lang"), record.get("tgt_lang")
        if source_language == "sa" or target_language in ("sa", "zh"):
            raise InputError(
                f"{path}, line {line_number}: the direction must be zh-bo, got "
                f"{source_language}-{target_language}. Pass v3/zh-bo_matches.ndjson.gz."
            )
        # Release v2 has records that join several Chinese translations of one Tibetan line.
        if len(chinese_works) != 1 or len(tibetan_works) != 1:
            dropped_count += 1
            continue
        if not TIBETAN_LETTER.search(tibetan):
            tibetan = wylie_converter.toUnicode(tibetan)
        pair = normalize_target(chinese), normalize_target(tibetan)
        pairs_by_work[tibetan_works.pop()].append(pair)
    if dropped_count:
        print(f"dropped: {dropped_count:,} records that join several works. Release v3 has none.")
    return pairs_by_work


def split_works(pairs_by_work: dict[str, list[Pair]]) -> dict[str, list[Pair]]:
    """Assign each work in `pairs_by_work` to one split, and return the pairs of each split.

    Short works are held out, so that the test set covers many works and removes little training
    data. Training pairs that share a side with a held-out pair are dropped.
    """
    rng = random.Random(1)
    works = sorted(
        pairs_by_work.values(), key=lambda pairs: abs(len(pairs) - MAX_HELD_OUT_PAIRS_PER_WORK)
    )
    split_size = min(HELD_OUT_PAIR_COUNT, sum(map(len, works)) // 20)
    splits: dict[str, list[Pair]] = {"valid": [], "test": []}
    for pairs in splits.values():
        while len(pairs) < split_size and len(works) > 1:
            work = works.pop(0)
            pairs += rng.sample(work, min(len(work), MAX_HELD_OUT_PAIRS_PER_WORK))
    held_out_text = {text for pairs in splits.values() for pair in pairs for text in pair}
    train_pairs = [pair for work in works for pair in work if held_out_text.isdisjoint(pair)]
    return splits | {"train": train_pairs}


def main() -> None:
    """Convert the downloaded file to a corpus directory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("download", type=Path)
    parser.add_argument("output_directory", type=Path, help="a directory that does not exist yet")
    args = parser.parse_args()
    if args.output_directory.exists():
        raise InputError(f"output_directory {args.output_directory} exists. Pass a new path.")
    splits = split_works(read_pairs_by_work(args.download))
    with write_atomically(args.output_directory) as temporary_path:
        temporary_path.mkdir(parents=True)
        for split, pairs in splits.items():
            for column, language in enumerate(("zh", "bo")):
                text = "".join(f"{pair[column]}\n" for pair in pairs)
                (temporary_path / f"{split}.{language}").write_text(text, "utf-8", newline="\n")
            print(f"{split}: {len(pairs):,} pairs")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
