"""The cleaning filters, the accounting of rows, and the warnings about a corpus."""

import io
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_files import FORMATS, PAIRS, write_file
from fairseq_stroke import InputError
from fairseq_stroke.corpus.discovery import Corpus, find_corpus_files
from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.preprocessing.drop_log import DropLog
from fairseq_stroke.preprocessing.loading import load_split
from fairseq_stroke.preprocessing.options import FILTER_NAMES
from support import generate_pairs, generate_tibetan_pairs, get_shared_path, write_corpus

CLEAN_PAIRS = generate_pairs(40, seed=2)
EXPECTED_REASONS = {
    ("冰化了。", "The ice melted."): None,
    ("2019年", "2019"): None,
    ("3.14", "3.14"): None,
    ("参见 :func:`os.path.join` 和 ``PYTHONPATH``。", "See os.path.join and PYTHONPATH."): None,
    ("冰是什么意思？", "What does 冰 mean?"): None,
    CLEAN_PAIRS[0]: "duplicate",
    ("水很冷，真的。", "水很冷，真的。"): "untranslated",
    ("Hello, world!", "hello world"): "untranslated",
    ("水很冷。", "我用 iPhone 拍了照片。"): "wrong script",
    ("火很热。", "Огонь горячий."): "wrong script",
    ("これは氷ですね。", "This is ice."): "wrong script",
    ("好。", "This sentence goes on for far longer than its source does. " * 2): "length ratio",
    ("火", ""): "one side empty",
    ("", "fire"): "one side empty",
}


def load_corpus(directory, prefix, languages=("zh", "en"), filters=FILTER_NAMES):
    """Return the loaded split, the counts of dropped rows, and the entries of the log."""
    corpus = Corpus(find_corpus_files(str(prefix), languages), ReaderOptions(*languages))
    log_file = io.StringIO()
    drop_log = DropLog(log_file, "train")
    loaded = load_split([corpus], directory / "rows", drop_log, filters, 1)
    return loaded, +drop_log.counts, list(map(json.loads, log_file.getvalue().split("\n")[:-1]))


@pytest.mark.parametrize(("pair", "reason"), EXPECTED_REASONS.items())
def test_pair_is_dropped_for_its_reason(pair, reason, tmp_path):
    prefix = write_corpus(tmp_path / "c", [*CLEAN_PAIRS, pair])
    loaded, counts, entries = load_corpus(tmp_path, prefix)
    assert counts == ({reason: 1} if reason else {}) and len(loaded.rows) == 41 - bool(reason)
    expected = [(reason, pair[1].strip())] if reason else []
    assert [(entry["reason"], entry["target"]) for entry in entries] == expected
    if reason and reason != "one side empty":
        other_filters = set(FILTER_NAMES) - {reason.replace(" ", "-")}
        assert len(load_corpus(tmp_path, prefix, filters=other_filters)[0].rows) == 41


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=10)
@given(st.lists(st.sampled_from([*EXPECTED_REASONS, ("", "")]), max_size=12))
def test_rows_read_equal_rows_kept_plus_dropped(name, tmp_path_factory, extra_pairs):
    if name == "alternating.txt":  # There, a blank line is a separator.
        extra_pairs = list(filter(all, extra_pairs))
    pairs = [*PAIRS, *CLEAN_PAIRS[:20], *extra_pairs, CLEAN_PAIRS[20]]
    directory = tmp_path_factory.getbasetemp()
    loaded, counts, entries = load_corpus(
        directory, write_file(directory, name, FORMATS[name](pairs))
    )
    title_count = {"comma.csv": 1, "book.xlsx": 2}.get(name, 0)
    assert loaded.reports[0].row_count == len(pairs) + title_count
    assert len(loaded.rows) + counts.total() == len(pairs) + title_count
    assert len(loaded.rows) + len(entries) == sum(map(any, pairs))
    assert (
        len(loaded.rows)
        == len({pair for pair in pairs if not EXPECTED_REASONS.get(pair)} - {("", "")}) + 1
    )


def test_rows_with_several_references_are_accounted_for(tmp_path):
    rows = [(zh, en, f"So {en}" * (index % 2)) for index, (zh, en) in enumerate(CLEAN_PAIRS)]
    rows += [("", "", ""), ("", "a", "b"), ("水", "water", "water")]
    prefix = write_corpus(tmp_path / "c", rows, ("zh", "en0", "en1"))
    loaded, counts, _ = load_corpus(tmp_path, prefix)
    assert (loaded.reports[0].row_count, loaded.extra_pair_count, len(loaded.rows)) == (43, 21, 61)
    assert counts == {"blank row": 1, "one side empty": 1, "duplicate": 1}


@pytest.mark.parametrize(
    ("language", "generate"), [("en", generate_pairs), ("bo", generate_tibetan_pairs)]
)
def test_noise_does_not_shift_thresholds(language, generate, tmp_path):
    pairs = generate(690)
    clean_pairs = pairs[:420]
    noisy_pairs = [
        *clean_pairs[:90],
        *[(source, source) for source, _ in pairs[420:510]],
        *[(target, source) for source, target in pairs[510:600]],
        *[(source, target * 9) for source, target in pairs[600:]],
    ]
    prefix = write_corpus(tmp_path / "c", clean_pairs + noisy_pairs, ("zh", language))
    loaded, counts, _ = load_corpus(tmp_path, prefix, ("zh", language))
    assert [row[1] for row in loaded.rows] == [target for _, target in clean_pairs]
    assert counts == dict.fromkeys(
        ("duplicate", "untranslated", "wrong script", "length ratio"), 90
    )


@pytest.mark.parametrize(
    ("prefix", "language", "expected_counts"),
    [
        ("data/zh-en/ntrex/test", "en", {}),
        ("data/zh-en/python-docs/all", "en", {"duplicate": 1}),
        ("data/zh-bo/mitra/valid", "bo", {}),
        ("data/zh-bo/flores200/devtest", "bo", {}),
        ("inputs/corpora/wrong-target/train", "en", {"untranslated": 3}),
        ("inputs/corpora/talk-tags/train.tags.zh-en", "en", {"metadata line": 8}),
        (
            "inputs/tables/cell-types.xlsx",
            "en",
            {"error cell": 2, "date or formatted number cell": 1},
        ),
    ],
)
def test_drops_in_shared_corpora(prefix, language, expected_counts, tmp_path):
    loaded, counts, _ = load_corpus(tmp_path, get_shared_path(prefix), ("zh", language))
    assert counts == Counter(expected_counts) and loaded.warnings == []


def test_romanized_side_is_kept_with_warning(tmp_path):
    prefix = write_corpus(tmp_path / "c", CLEAN_PAIRS, ("zh", "bo"))
    loaded, _, _ = load_corpus(tmp_path, prefix, ("zh", "bo"))
    assert len(loaded.rows) == 40 and "0 of 40 sampled lines use its script" in loaded.warnings[0]


def test_side_in_other_language_is_rejected(tmp_path):
    prefix = write_corpus(tmp_path / "c", [(zh, f"好{zh}") for zh, _ in CLEAN_PAIRS])
    with pytest.raises(InputError, match="c.en should be in en.*most are in zh"):
        load_corpus(tmp_path, prefix)


@pytest.mark.parametrize(
    ("template", "description"),
    [
        ("un@@ like {}", "BPE-encoded"),
        ("▁So ▁{}", "SentencePiece-encoded"),
        ("It &apos;s {}", "escaped"),
        ("{} yes .", "tokenized"),
    ],
)
def test_preprocessed_text_is_reported(template, description, tmp_path):
    prefix = write_corpus(tmp_path / "c", [(zh, template.format(en)) for zh, en in CLEAN_PAIRS])
    (warning,) = load_corpus(tmp_path, prefix)[0].warnings
    assert f"c.en is already {description}" in warning and "undo that with" in warning
