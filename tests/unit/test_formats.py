"""The input formats, and finding and aligning a corpus's files."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import os
import pickle
import tarfile
import threading
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_files import (
    ESCAPING_FORMATS,
    FORMATS,
    PAIRS,
    build_delimited,
    build_json_lines,
    build_po,
    build_segments,
    build_tmx,
    build_wmt_xml,
    build_workbook,
    build_xliff_1,
    read_corpus,
    write_file,
)
from fairseq_stroke import InputError
from fairseq_stroke.corpus.discovery import Corpus
from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.reader import ReadReport, read_aligned
from support import generate_pairs, get_shared_path, write_corpus

OTHER_LAYOUTS = {
    "headerless.csv": lambda pairs: build_delimited(pairs, ";"),
    "gbk.csv": lambda pairs: build_delimited(pairs, ",").decode().encode("gb18030"),
    "prompt.jsonl": lambda pairs: build_json_lines({"answer": e, "prompt": z} for z, e in pairs),
    "columns.json": lambda pairs: json.dumps(
        dict(zip(("zh", "en"), zip(*pairs, strict=True), strict=True))
    ).encode(),
    "utf16.tmx": lambda pairs: (
        build_tmx(pairs, '<!DOCTYPE tmx SYSTEM "tmx14.dtd">').decode().encode("utf-16")
    ),
    "memory.xml": build_tmx,
}
CELL = st.text(st.sampled_from("冰a,;\t\"'<>&=\n 1") | st.characters(categories=["L", "S"]))


def read_segments(path, source="zh"):
    report = ReadReport()
    records = list(Corpus((path,), ReaderOptions(source, "en")).read_segments(report))
    return [record.defect or tuple(record.texts) for record in records], report.skip_counts


@pytest.mark.parametrize("name", FORMATS | OTHER_LAYOUTS)
def test_format_gives_requested_sides(name, tmp_path):
    content = (FORMATS | OTHER_LAYOUTS)[name](PAIRS)
    path = write_file(tmp_path, name, content)
    options = {"input_format": "alternating"} if name == "alternating.txt" else {}
    assert read_corpus(path) == PAIRS
    assert read_corpus(path, "cmn", None, **options) == [pair[:1] for pair in PAIRS]
    assert read_corpus(path, None, "en-US", **options) == [pair[1:] for pair in PAIRS]
    for suffix, module in (("gz", gzip), ("bz2", bz2), ("xz", lzma)):
        assert (
            read_corpus(write_file(tmp_path, f"{name}.{suffix}", module.compress(content))) == PAIRS
        )


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", [*sorted(FORMATS.keys() - {"wrapped.json"}), "gbk.csv"])
def test_pipe_reads_like_file(name, tmp_path):
    content = (FORMATS | OTHER_LAYOUTS)[name](PAIRS)
    os.mkfifo(tmp_path / "pipe")

    def write_in_small_blocks():
        with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
            for offset in range(0, len(content), 7):
                pipe.write(content[offset : offset + 7])

    threading.Thread(target=write_in_small_blocks, daemon=True).start()
    assert read_corpus(tmp_path / "pipe") == PAIRS


@pytest.mark.parametrize("name", ESCAPING_FORMATS)
@settings(max_examples=20)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5))
def test_any_text_stays_in_its_row(name, tmp_path_factory, pairs):
    expected = PAIRS + pairs + PAIRS
    path = write_file(tmp_path_factory.getbasetemp(), name, FORMATS[name](expected))
    actual = [tuple(map(str.split, row)) for row in read_corpus(path)]
    assert actual == [tuple(map(str.split, row)) for row in expected]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("junk", [b"", b"x", b"\xff", b"\0", b"<![", b'"'])
def test_corruption_is_local_or_rejected(name, junk, tmp_path):
    """Three bytes are replaced. The file is rejected by name, or nearly all pairs are intact."""
    pairs = [*PAIRS, *generate_pairs(14, seed=1)]
    content = FORMATS[name](pairs)
    for offset in range(len(content) // 7, len(content), len(content) // 5):
        path = write_file(tmp_path, name, content[:offset] + junk + content[offset + 3 :])
        try:
            rows = read_corpus(path)
        except InputError as error:
            assert name in str(error)
        else:
            assert len(set(pairs) - set(rows)) <= 2 and abs(len(rows) - len(pairs)) <= 1


def build_archive(module):
    content = io.BytesIO()
    if module is zipfile:
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("a.txt", "text")
    else:
        with tarfile.open(fileobj=content, mode="w:gz") as archive:
            archive.addfile(tarfile.TarInfo("a.txt"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.csv", build_archive(zipfile), "ZIP"),
        ("a.gz", build_archive(tarfile), "TAR"),
        ("a.txt", b"%PDF-1.7\n", "PDF"),
        ("a.zh", b"\x28\xb5\x2f\xfd\x00\x58", "ZST"),
        ("a.bin", pickle.dumps(PAIRS, 5), "Python pickle"),
        ("a.vtt", "你好".encode(), "WebVTT"),
        ("a.docx", build_archive(zipfile), "Word"),
        ("a.tsv", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_format_is_named(name, content, format_name, tmp_path):
    with pytest.raises(InputError, match=f"the {format_name} format is not supported"):
        read_corpus(write_file(tmp_path, name, content), "zh", None)


def test_text_that_resembles_another_format_is_text(tmp_path):
    lines = ["BMW, yes.", "a\tb ||| c", "<title>x</title>", "Well, no."]
    path = write_file(tmp_path, "train.et", "\n".join(lines))
    assert read_corpus(path, "et", None) == [(line,) for line in lines]


@pytest.mark.parametrize(
    ("prefix", "source", "row_count", "first_row"),
    [
        ("tables/label-in-data.tsv", "zh", 6, ("姓名", "Name")),
        ("tables/label-in-second-row.tsv", "zh", 3, ("我喜欢冰。", "I like ice.")),
        *[
            (prefix, "zh", 7, ("我每天早上", "I take the subway"))
            for prefix in (
                *("tables/provenance-corpus.csv", "tables/header-chinese.tsv"),
                *("tables/header-locale.tsv", "corpora/triple-bar.txt", "corpora/pairs.tsv.bz2"),
            )
        ],
        *[
            (f"corpora/{name}", "zh", 6, ("院子里", "The osmanthus"))
            for name in ("id-column/train", "talk-tags/train.tags.zh-en", "array.json")
        ],
        ("corpora/alternating.txt", "zh", 6, ("院子里", "The osmanthus")),
        ("corpora/cwmt/dev", "zh", 3, ("院子里", "The osmanthus", "Well, The osmanthus")),
        ("corpora/wmt-supplemental.xml", "zh", 1, ("你好", "Hi")),
        ("corpora/wmt-testsuite.xml", "zh", 2, ("你好", "Hi there")),
        ("corpora/line-break.tmx", "zh", 1, ("第一行", "First line second line")),
        ("corpora/variants.tmx", "zh-CN", 1, ("冰", "color")),
    ],
)
def test_shared_inputs(prefix, source, row_count, first_row):
    rows = read_corpus(get_shared_path(f"inputs/{prefix}"), source)
    assert len(rows) == row_count and all(map(all, rows))
    assert all(text.startswith(start) for text, start in zip(rows[0], first_row, strict=True))


def test_shared_inputs_for_translation():
    def read_sources(name):
        return [row[0] for row in read_corpus(get_shared_path(f"inputs/{name}"), "zh", None)]

    assert read_sources("tables/provenance-input.csv") == ["我喜欢冰。", "他们需要咖啡。"]
    assert read_sources("tables/label-in-second-row.tsv") == [
        "我喜欢冰。",
        "句子",
        "他们需要咖啡。",
    ]
    assert read_sources("corpora/wmt-testsuite.xml") == ["你好", "再见"]


@pytest.mark.parametrize(
    ("prefix", "message"),
    [
        ("tables/other-language.tsv", r"reference in en.*2 \(fr\)"),
        ("corpora/stray-byte/train", "train.en, line 3: not utf-8"),
        ("corpora/output-beside-references/news", "ambiguous.*news.en, .*news.en0.*--test-files"),
    ],
)
def test_shared_inputs_are_rejected(prefix, message):
    with pytest.raises(InputError, match=message):
        read_corpus(get_shared_path(f"inputs/{prefix}"))


@pytest.mark.parametrize(
    ("name", "source", "target", "row_count", "reference_count"),
    [
        ("newsdev2017-zhen", "zh", "en", 2002, 1),
        ("wmttest2022.en-zh.all.xml.gz", "en", "zh", 2037, 2),
        ("wmttest2022.en-zh.all.xml.gz", "zh", "en", 2037, 1),
        ("tico19.all.en-zh.tmx", "zh", "en", 3071, 1),
    ],
)
def test_published_test_sets(name, source, target, row_count, reference_count):
    rows = read_corpus(get_shared_path(f"data/formats/{name}"), source, target)
    assert len(rows) == row_count and set(map(len, rows)) == {1 + reference_count}
    assert all(map(all, rows))


def test_workbook_cells_read_as_displayed(tmp_path):
    cases = [
        (0.5, "0%", "50%"),
        (0.12345, "0.00%", "12.35%"),
        (1250000, "#,##0", "1,250,000"),
        (2.5, "0", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (5, '"$"0.00', None),
        (datetime.date(2024, 3, 1), "mmmm d", None),
    ]
    book = openpyxl.Workbook()
    book.active.append(["中文", "英文"])
    for value, number_format, _ in cases:
        book.active.append(["数", value])
        book.active.cell(book.active.max_row, 2).number_format = number_format
    for row in [("错", "#N/A"), *PAIRS]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    expected = [("数", text) if text else "date or formatted number cell" for *_, text in cases]
    assert read_segments(tmp_path / "a.xlsx")[0] == [*expected, "error cell", *PAIRS]
    with pytest.raises(InputError, match="segment 7: date or formatted number cell"):
        read_corpus(tmp_path / "a.xlsx", None, "en")


def test_several_sheets_require_option(tmp_path):
    path = write_file(tmp_path, "a.xlsx", build_workbook(PAIRS, ["Other"]))
    with pytest.raises(InputError, match="'Sheet', 'Other'.*--sheet"):
        read_corpus(path)
    assert read_corpus(path, sheet="Other") == [("冰", "ice")]


def test_unfinished_translations_are_marked(tmp_path):
    entries = '\n#, fuzzy\nmsgid "fire"\nmsgstr "水"\n\n#~ msgid "old"\n#~ msgstr "旧"\n'
    path = write_file(tmp_path, "a.po", build_po(PAIRS) + entries.encode())
    assert read_segments(path) == ([*PAIRS, "fuzzy translation"], {"obsolete entry": 1})
    content = build_xliff_1(PAIRS).replace(b"<target>", b'<target state="needs-translation">', 1)
    rows, _ = read_segments(write_file(tmp_path, "a.xlf", content))
    assert rows == ["unfinished translation", *PAIRS[1:]]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("one<ph>&lt;br/&gt;</ph>two", "one two"),
        ('one<ph x="1"/>two', "one two"),
        ("one<ept>&lt;/p&gt;</ept>two", "one two"),
        ("<bpt>&lt;b&gt;</bpt>O<ept>&lt;/b&gt;</ept>ne<ph>{1}</ph>.", "One."),
    ],
)
def test_inline_codes_do_not_join_words(markup, expected, tmp_path):
    content = build_tmx([("冰", "HERE")]).replace(b"HERE", markup.encode())
    assert read_corpus(write_file(tmp_path, "a.tmx", content)) == [("冰", expected)]


def test_tmx_variant_is_selected_for_whole_file(tmp_path):
    path = write_file(tmp_path, "a.tmx", build_tmx(PAIRS).replace(b"zh-CN", b"zh-TW", 1))
    assert read_segments(path, "zh-CN") == (PAIRS[1:], {"other language variant": 1})
    assert read_corpus(path) == PAIRS


def test_xml_never_reads_another_file(tmp_path):
    other_path = write_file(tmp_path, "other", "other text")
    prolog = f'<!DOCTYPE tmx [<!ENTITY x SYSTEM "{other_path.as_uri()}">]>'
    content = build_tmx([("冰", "HERE")], prolog).replace(b"HERE", b"&x;")
    with pytest.raises(InputError, match="never expanded"):
        read_corpus(write_file(tmp_path, "a.tmx", content))


def test_wmt_xml_hypothesis_is_the_system_output(tmp_path):
    path = write_file(tmp_path, "a.xml", build_wmt_xml(PAIRS))
    assert read_corpus(path, None, "zh", is_hypothesis=True) == [pair[1:] for pair in PAIRS]
    write_file(tmp_path, "a.xml", build_wmt_xml(PAIRS).replace(b"hyp", b"supplemental"))
    with pytest.raises(InputError, match="0 system outputs"):
        read_corpus(path, None, "zh", is_hypothesis=True)


def test_sgml_references_are_matched_by_id(tmp_path):
    def build_documents(system, texts):
        return [
            f"<DOC docid={name} sysid={system}>{build_segments([text], str)}</DOC>\n"
            for name, text in texts
        ]

    sources = build_documents("", [("x", "研发"), ("y", "小于")])
    first = build_documents("A", [("y", "a <b & c"), ("x", "R&D &copy &amp; <unk>")])
    write_file(tmp_path, "mt-src.sgm", f'<srcset srclang="Chinese">{"".join(sources)}</srcset>')
    references = "".join(first + build_documents("B", [("y", "less")]))
    write_file(tmp_path, "mt-ref.sgm", f'<refset trglang="English">{references}</refset>')
    expected = [("研发", "R&D &copy & <unk>", ""), ("小于", "a <b & c", "less")]
    assert read_corpus(tmp_path / "mt") == expected
    write_file(tmp_path, "mt-ref.sgm", f"<refset>{first[0]}</refset>")
    with pytest.raises(InputError, match="only one of .* has segment 1 of document 'x'"):
        read_corpus(tmp_path / "mt")


def test_iwslt_files_are_found_by_prefix(tmp_path):
    chinese, english = (build_segments(side) for side in zip(*PAIRS, strict=True))
    for code, tag, body in (("zh", "srcset", chinese), ("en", "refset", english)):
        talk = f'<doc docid="1"><title>A talk</title>{body}</doc>'
        text = f'<mteval><{tag} srclang="chinese" trglang="english">{talk}</{tag}></mteval>'
        write_file(tmp_path, f"tst.zh-en.{code}.xml", text)
    assert read_corpus(tmp_path / "tst.zh-en") == PAIRS


def test_id_columns_align_side_files(tmp_path):
    def write_side(side, ids, indices):
        lines = [f"s{ids[index]}\t{PAIRS[index][side]}\n" for index in indices]
        write_file(tmp_path, f"a.{('zh', 'en')[side]}", "".join(lines))

    write_side(0, range(6), range(6))
    write_side(1, range(6), [5, 0, 1, 3, 2, 4])
    assert read_corpus(tmp_path / "a") == PAIRS
    write_side(1, range(100, 106), range(6))
    assert read_corpus(tmp_path / "a") == PAIRS
    write_side(1, range(1, 7), range(6))
    with pytest.raises(InputError, match="only one of .* has segment s0"):
        read_corpus(tmp_path / "a")


def test_alternating_lines_must_stay_aligned(tmp_path):
    lines = [text for pair in PAIRS for text in pair]
    for separator, pair_separator in (("\n", "\n\n"), ("\n\n", "\n\n")):
        text = pair_separator.join(map(separator.join, PAIRS))
        assert read_corpus(write_file(tmp_path, "a.txt", text)) == PAIRS
    del lines[9], lines[5]
    with pytest.raises(InputError, match="line 8: the languages no longer alternate"):
        read_corpus(write_file(tmp_path, "a.txt", "\n".join(lines)))


def test_late_json_key_is_rejected(tmp_path):
    rows = [{"zh": zh, "en": en} for zh, en in PAIRS] * 1000
    path = write_file(tmp_path, "a.jsonl", build_json_lines([*rows, rows[0] | {"note": "x"}]))
    assert len(read_corpus(path)) == 6001
    write_file(tmp_path, "a.jsonl", build_json_lines([*rows, {"cn": "冰", "en": "ice"}]))
    with pytest.raises(InputError, match="row 6001: 'cn'"):
        read_corpus(path)


def test_language_variants_in_file_names(tmp_path):
    write_corpus(tmp_path / "b", PAIRS, ("zh-CN", "en_US.txt"))
    write_file(tmp_path, "b.zh-TW", "冰\n")
    assert read_corpus(tmp_path / "b", "zh_cn") == PAIRS
    with pytest.raises(InputError, match="zh-cn and zh-tw.*-s"):
        read_corpus(tmp_path / "b")


def test_columns_option_is_split_between_hypothesis_and_references(tmp_path):
    rows = "".join(f"A {english}\tB {english}\n" for _, english in PAIRS[:2])
    path, options = write_file(tmp_path, "a.tsv", rows), ReaderOptions(None, "en", columns=[2, 1])
    assert next(read_aligned([path, path], options, options)) == [
        f"B {PAIRS[0][1]}",
        f"A {PAIRS[0][1]}",
    ]
    options = ReaderOptions(None, "en", columns=[2])
    with pytest.raises(InputError, match="holds the reference"):
        next(read_aligned([path, path], options, options))
