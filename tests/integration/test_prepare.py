"""`fairseq-stroke prepare`."""

import json
import re

import pytest
from fairseq.data import Dictionary, data_utils

from corpus_files import FORMATS, PAIRS, write_file
from fairseq_stroke import InputError
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment.config import System
from fairseq_stroke.experiment.system_data import prepare_system_data
from support import (
    ROOT,
    generate_pairs,
    get_shared_path,
    read_lines,
    run_cli,
    run_command,
    run_prepare,
    snapshot_directory,
    write_corpus,
)

# For tests that do not concern tokenization: this avoids loading jieba's dictionary.
FAST = ("--source-segmentation", "characters")
LANGUAGE_FLAGS = ("-s", "zh", "-t", "en")


def read_tokens(directory, split, language):
    """Return a split's tokens, as fairseq's own classes read them."""
    dictionary = Dictionary.load(str(directory / f"dict.{language}.txt"))
    dataset = data_utils.load_indexed_dataset(str(directory / f"{split}.zh-en.{language}"))
    return [dictionary.string(dataset[index]).split() for index in range(len(dataset))]


@pytest.fixture(scope="module")
def clean_snapshot(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clean") / "bin"
    summary = run_prepare(get_shared_path("inputs/clean"), directory, *FAST).stdout
    assert "6 kept, 0 dropped" in summary and "too small to split" in summary
    return snapshot_directory(directory)


@pytest.mark.parametrize(
    "name",
    [
        *("blank-rows", "bom-crlf", "full-width", "gbk", "spaces", "stray-cr"),
        *("quotes.tsv", "hub.jsonl", "spreadsheet.csv"),
    ],
)
def test_equivalent_corpus_gives_same_bytes(name, clean_snapshot, tmp_path):
    run_prepare(get_shared_path(f"inputs/same/{name}"), tmp_path / "bin", *FAST)
    assert snapshot_directory(tmp_path / "bin") == clean_snapshot


def test_named_files_equal_other_layouts(tmp_path):
    directory = get_shared_path("inputs/corpora")
    files = ("--train-files", directory / "named/chinese.txt", directory / "named/english.txt")
    run_cli("prepare", *LANGUAGE_FLAGS, *files, "--destdir", tmp_path / "named", *FAST)
    summary = run_prepare(directory / "talk-tags/train.tags.zh-en", tmp_path / "tags", *FAST).stdout
    assert "14 rows" in summary and "6 kept, 8 dropped (metadata line: 8)" in summary
    assert snapshot_directory(tmp_path / "named") == snapshot_directory(tmp_path / "tags")


def test_language_spellings_and_pipes_give_same_bytes(tmp_path):
    prefix = write_corpus(tmp_path / "a", PAIRS, ("ZH", "eng.txt"))
    run_prepare(prefix, tmp_path / "files", *FAST, languages=("zh-CN", "en"))
    content = FORMATS["quoted.tsv"](PAIRS)
    run_prepare("/dev/stdin", tmp_path / "pipe", *FAST, languages=("zho", "EN"), stdin=content)
    assert snapshot_directory(tmp_path / "files") == snapshot_directory(tmp_path / "pipe")


def test_several_corpora_are_read_cleaned_and_reported(tmp_path):
    pairs = generate_pairs(120, seed=3)
    prefix = write_corpus(tmp_path / "a", [*pairs[:60], ("=冰", "=冰")])
    table = write_file(tmp_path, "b.csv", FORMATS["comma.csv"](pairs[59:]))
    test = write_corpus(tmp_path / "t", [("冰", "冰", "ice")] * 2, ("x", "y", "z"))
    flags = ("--trainpref", table, "--test-files", *(f"{test}.{end}" for end in "xzy"), *FAST)
    summary = run_prepare(prefix, tmp_path / "bin", *flags).stdout
    for expected in (
        "Read for train: 61 rows, 1 reference",
        "a.en (plain text; utf-8)",
        "Read for train: 62 rows, 1 reference",
        "b.csv (CSV; utf-8; header in row 2; columns 3 (zho), 2 (eng) of 3)",
        "Read for test: 2 rows, 2 references",
        "114 kept, 3 dropped (above the header: 1, untranslated: 1, duplicate: 1), 6 held out",
    ):
        assert expected in summary
    data = DataBin.open(tmp_path / "bin")
    targets = [row[0] for split in ("train", "valid") for row in data.read_references(split)]
    assert sorted(targets) == sorted(target for _, target in pairs)
    assert data.read_references("test") == [["ice", "冰"]] * 2
    entries = list(map(json.loads, read_lines(data.path / "stroke/dropped.jsonl")))
    assert [(entry["reason"], entry["target"]) for entry in entries] == [
        ("untranslated", "=冰"),
        ("duplicate", pairs[59][1]),
    ]
    for option, count in ((("--skip-filter", "duplicate"), 2), (("--no-clean",), 1)):
        summary = run_prepare(prefix, data.path, *flags, *option, "--overwrite").stdout
        assert f" kept, {count} dropped" in summary


def test_system_preparation_drops_nothing_more(tmp_path):
    pairs = [('{"a": "冰"}', '{"a": "ice"}')] * 2 + [("水", "水"), *generate_pairs(120)]
    corpus = write_corpus(tmp_path / "c", pairs)
    flags = ("--no-clean", "--input-format", "lines", "--validpref", corpus, "--test-size", 0)
    run_prepare(corpus, tmp_path / "bin", *flags, *FAST)
    data, system = DataBin.open(tmp_path / "bin"), System("a", "lstm", prepare="--source-vocab 9")
    system_data = prepare_system_data(system, data, tmp_path / "systems")
    assert system_data.read_references("train") == [[target] for _, target in pairs]


def test_preprocessed_corpus_is_reported(tmp_path):
    prefix = get_shared_path("inputs/corpora/processed/train")
    summary = run_prepare(prefix, tmp_path / "bin", *FAST).stdout
    assert re.search("train.en is already BPE-encoded.*sed -E", summary)
    assert "train.en is already escaped" in summary


def test_documented_format_plugin(tmp_path):
    section = (ROOT / "docs/input.md").read_text("utf-8").split("## Adding an input format")[1]
    write_file(tmp_path, "pair_format.py", section.split("```python")[1].split("```")[0])
    corpus = write_file(tmp_path, "a.pairs", "# A glossary\n冰 => ice\n水 => water\n")
    environment = {"PYTHONPATH": str(tmp_path), "FAIRSEQ_STROKE_PLUGINS": "pair_format"}
    summary = run_prepare(corpus, tmp_path / "bin", *FAST, env=environment).stdout
    assert "2 kept, 1 dropped (comment: 1)" in summary
    assert DataBin.open(tmp_path / "bin").read_references("train") == [["ice"], ["water"]]


def test_only_training_pairs_are_dropped(tmp_path):
    corpus = get_shared_path("inputs/one-side-empty")
    summary = run_prepare(corpus, tmp_path / "bin", "--testpref", corpus, *FAST).stdout
    assert "5 kept, 1 dropped (one side empty: 1)" in summary
    data = DataBin.open(tmp_path / "bin")
    assert data.read_sources("train")[2] == "她买了3公斤苹果。"
    assert data.read_references("train")[2] == ["She bought 3 kilos of apples."]
    assert len(read_tokens(data.path, "test", "zh")) == len(data.read_references("test")) == 6
    assert summary.split("\ntest")[1].split()[3] == "5"  # Sources that are also in training.


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("refuse/unequal", (), "unequal.zh has 6 lines but .*unequal.en has 5"),
        ("refuse/swapped", (), "swapped.zh should hold Chinese.*seem to be swapped"),
        ("absent", (), "absent.zh does not exist"),
        ("clean.zh", (), "no tabs"),
        ("clean", ("--valid-files", "a", "b") * 2, "one validation set, got 2"),
    ],
)
def test_invalid_corpus_writes_nothing(name, flags, message, tmp_path):
    corpus = get_shared_path(f"inputs/{name}")
    result = run_prepare(corpus, tmp_path / "new" / "bin", *flags, expect_failure=True)
    assert re.search(message, result.stderr)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("segmentation", ["sentencepiece", "words"])
def test_reserved_symbols_are_text(segmentation, tmp_path):
    flags = ("--target-segmentation", segmentation, "--source-min-count", 1, "--no-protect-spans")
    run_prepare(get_shared_path("inputs/reserved"), tmp_path / "bin", *flags)
    target = DataBin.open(tmp_path / "bin").bundle.target
    decoded = list(map(target.decode, read_tokens(tmp_path / "bin", "train", "en")))
    assert decoded == read_lines(get_shared_path("inputs/reserved.en"))
    source_tokens = read_tokens(tmp_path / "bin", "train", "zh")[0]
    assert "".join(source_tokens) == "文件里有<unk>和</s>两个标记。"


def test_singletons_are_stored_as_oov_words(tmp_path):
    corpus = write_corpus(tmp_path / "c", [("冰 化 了", "a"), ("饕餮 化 了 </s> </s> 𠮷", "b")])
    flags = ("--source-segmentation", "spaces", "--no-protect-spans")
    summary = run_prepare(corpus, tmp_path / "bin", *flags).stdout
    assert read_tokens(tmp_path / "bin", "train", "zh")[1] == ["<unk>", "化", "了", *["<unk>"] * 3]
    assert DataBin.open(tmp_path / "bin").read_oov_words() == ["冰", "饕餮", "</s>", "𠮷"]
    assert "87.50% of 8 Han characters; 1 missing" in summary


def test_user_dictionary_and_stroke_table_are_stored(tmp_path):
    corpus = write_corpus(tmp_path / "c", [("河裡的冰化了", "The ice melted")])
    flags = (
        *("--user-dict", write_file(tmp_path, "words", "裡的冰 99999 n\n")),
        *("--stroke-table", write_file(tmp_path, "strokes", "冰\t55\n")),
        *("--script", "simplified", "--source-min-count", 1),
    )
    run_prepare(corpus, tmp_path / "bin", *flags)
    bundle = DataBin.open(tmp_path / "bin").bundle
    assert "里的冰" in read_tokens(tmp_path / "bin", "train", "zh")[0]
    assert "里的冰" in bundle.source.encode("河里的冰") and bundle.strokes.get_strokes("冰") == "55"


def test_only_chinese_source_is_converted(tmp_path):
    corpus = write_corpus(tmp_path / "c", [("東京の図書館", "東京的圖書館")], ("ja", "zh"))
    run_prepare(corpus, tmp_path / "bin", "--source-min-count", 1, languages=("ja", "zh"))
    for language in ("ja", "zh"):
        assert "東" in (tmp_path / f"bin/dict.{language}.txt").read_text("utf-8")


def test_paper_preset(tmp_path):
    rows = [("冰化了", "The ice melted."), ("水", "w " * 50), ("火", "w " * 51)]
    corpus, directory = write_corpus(tmp_path / "c", rows), tmp_path / "bin"
    summary = run_prepare(corpus, directory, "--preset", "paper", *FAST).stdout
    assert "2 kept, 1 dropped (longer than 50 tokens: 1)" in summary
    assert json.loads((directory / "stroke/dropped.jsonl").read_bytes())["source"] == "火"
    assert read_tokens(directory, "train", "en")[0] == ["The", "ice", "melted", "￭."]
    data = DataBin.open(directory)
    assert data.read_sources("train") == ["冰化了", "水"]
    assert data.manifest["options"]["protect_spans"] is False


def test_held_out_splits_are_seeded_and_disjoint(tmp_path):
    pairs = generate_pairs(3000)
    pairs += [(zh, f"Well, {en}") for zh, en in pairs[:500]]
    pairs += [(zh.replace("电脑", "電腦"), f"So {en}") for zh, en in pairs[:500]]
    corpus = write_corpus(tmp_path / "c", [(zh, en + " x" * 60) for zh, en in pairs])
    for name, flags in (("a", ("--workers", 1)), ("b", ("--workers", 2)), ("c", ("--seed", 2))):
        run_prepare(corpus, tmp_path / f"bin-{name}", *flags, *FAST)
    assert snapshot_directory(tmp_path / "bin-a") == snapshot_directory(tmp_path / "bin-b")
    data, splits = DataBin.open(tmp_path / "bin-a"), ("train", "valid", "test")
    assert data.read_sources("test") != DataBin.open(tmp_path / "bin-c").read_sources("test")
    assert sum(len(data.read_sources(split)) for split in splits) == 4000
    assert 200 <= len(data.read_sources("test")) < 220
    sources = [
        {line.replace("電腦", "电脑") for line in data.read_sources(split)} for split in splits
    ]
    assert sum(map(len, sources)) == len(set().union(*sources)) == 3000


def test_train_share_keeps_other_splits(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", generate_pairs(800))
    run_prepare(corpus, tmp_path / "full", *FAST)
    run_prepare(corpus, tmp_path / "subset", "--train-share", 0.25, *FAST)
    full, subset = (
        list(map(DataBin.open(tmp_path / name).read_sources, ("train", "valid", "test")))
        for name in ("full", "subset")
    )
    assert subset[1:] == full[1:] and set(subset[0]) < set(full[0])
    assert len(subset[0]) == round(len(full[0]) / 4)


def test_overwrite_replaces_only_own_files(tmp_path):
    corpus, directory = write_corpus(tmp_path / "c", generate_pairs(5)), tmp_path / "bin"
    run_prepare(corpus, directory, *FAST)
    original = snapshot_directory(directory)
    assert "--overwrite" in run_prepare(corpus, directory, expect_failure=True).stderr
    write_corpus(corpus, [("no Chinese", "冰")])
    run_prepare(corpus, directory, "--overwrite", expect_failure=True)
    assert snapshot_directory(directory) == original
    write_corpus(corpus, generate_pairs(7))
    run_prepare(corpus, directory, "--overwrite", *FAST)
    assert len(DataBin.open(directory).read_sources("train")) == 7
    for name, create_entry in (
        ("checkpoint.pt", lambda path: path.touch()),
        ("stroke/link", lambda path: path.symlink_to(tmp_path)),
        ("runs", lambda path: path.mkdir()),
    ):
        create_entry(directory / name)
        result = run_prepare(corpus, directory, "--overwrite", expect_failure=True)
        assert f"holds {name}, which" in result.stderr
        (directory / name).rename(tmp_path / "moved" if name == "runs" else tmp_path / "file")


def test_corrupted_or_newer_data_bin_is_rejected(tmp_path):
    run_prepare(write_corpus(tmp_path / "c", generate_pairs(5)), tmp_path / "bin", *FAST)
    (tmp_path / "bin/train.zh-en.en.bin").write_bytes(b"")
    with pytest.raises(InputError, match="train.zh-en.en.bin is missing"):
        DataBin.open(tmp_path / "bin").verify_split("train")
    (tmp_path / "bin/stroke/manifest.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        DataBin.open(tmp_path / "bin")


def test_fairseq_trains_without_plugin(data, tmp_path):
    sizes = ("--encoder-embed-dim", 8, "--decoder-embed-dim", 8, "--decoder-out-embed-dim", 8)
    training = ("--optimizer", "adam", "--max-tokens", 500, "--max-update", 2)
    run_command("fairseq-train", data, "--arch", "lstm", *sizes, *training, "--save-dir", tmp_path)
    assert (tmp_path / "checkpoint_best.pt").is_file()
