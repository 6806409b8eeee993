"""Serializing sentence pairs in each input format, with other libraries than the readers use."""

import csv
import io
import json
from xml.sax.saxutils import escape

import openpyxl
import pytest

from fairseq_stroke.corpus.discovery import Corpus, find_corpus_files
from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.reader import read_rows
from support import generate_pairs

PAIRS = [
    *generate_pairs(4),
    ("“研发”好，a<b。", '"R&D" is good; yes, a<b &amp; <unk>.'),
    ("英语", "English"),
]


def write_file(directory, name, content):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory / name


def read_corpus(path, source="zh", target="en", **options):
    """Return the rows of the file or prefix `path`, as tuples."""
    options = ReaderOptions(source, target, **options)
    if path.exists():
        return list(map(tuple, read_rows(path, options)))
    return list(map(tuple, Corpus(find_corpus_files(str(path), (source, target)), options).rows()))


def build_delimited(pairs, delimiter, first_rows=()):
    text = io.StringIO()
    rows = [(index, english, chinese) for index, (chinese, english) in enumerate(pairs)]
    csv.writer(text, delimiter=delimiter).writerows([*first_rows, *rows])
    return text.getvalue().encode()


def build_workbook(pairs, other_sheets=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["My glossary"], [], ["No", "中文", "English (US)"]]:
        book.active.append(row)
    for index, pair in enumerate(pairs):
        book.active.append([index, *pair])
        for cell in book.active[book.active.max_row][1:]:
            cell.data_type = "s"
    book.active.cell(len(pairs) + 50, 9).number_format = "0.00"
    book.create_sheet("Empty")
    for title in other_sheets:
        book.create_sheet(title).append(["冰", "ice"])
    book.save(content)
    return content.getvalue()


def build_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def build_hub_rows(pairs):
    return [{"id": "x", "translation": {"en": en, "zh": zh}} for zh, en in pairs]


def build_parquet(pairs):
    arrow, content = pytest.importorskip("pyarrow"), io.BytesIO()
    table = arrow.Table.from_pylist(build_hub_rows(pairs))
    pytest.importorskip("pyarrow.parquet").write_table(table, content)
    return content.getvalue()


def build_tmx(pairs, prolog=""):
    units = "".join(
        f'<tu><tuv xml:lang="EN-us"><seg><bpt i="1">&lt;b&gt;</bpt>{escape(english)}</seg></tuv>'
        f'<tuv xml:lang="de"><seg>nein</seg></tuv>'
        f'<tuv xml:lang="zh-CN"><seg><hi>{escape(chinese)}</hi></seg></tuv></tu>\n'
        for chinese, english in pairs
    )
    return f'{prolog}<tmx version="1.4"><header/><body>{units}</body></tmx>'.encode()


def build_xliff_1(pairs):
    units = "".join(
        f'<trans-unit id="{index}"><source><g id="1">{escape(english)}</g></source>'
        f"<target>{escape(chinese)}</target><alt-trans><target>不</target></alt-trans></trans-unit>"
        for index, (chinese, english) in enumerate(pairs)
    )
    return (
        '<?xml version="1.0"?><xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file source-language="en" target-language="zh-CN"><body>{units}</body></file></xliff>'
    ).encode()


def build_xliff_2(pairs):
    units = "".join(
        f'<unit id="{index}"><segment><source>{escape(chinese)}</source>'
        f'<target>{escape(english)}<ph id="1"/></target></segment></unit>'
        for index, (chinese, english) in enumerate(pairs)
    )
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="zh" trgLang="en">'
        f'<file id="f">{units}</file></xliff>'
    ).encode()


def build_po(pairs):
    def quote(text):
        return json.dumps(text, ensure_ascii=False)

    entries = "".join(
        f'\nmsgctxt "{index}"\nmsgid {quote(english)}\nmsgstr {quote(chinese)}\n'
        for index, (chinese, english) in enumerate(pairs)
    )
    return f'msgid ""\nmsgstr "Language: zh_CN\\n"\n{entries}'.encode()


def build_segments(texts, encode=escape):
    return "".join(f'<seg id="{n}">{encode(text)}</seg>\n' for n, text in enumerate(texts, 1))


def build_wmt_xml(pairs):
    chinese, english = (build_segments(side) for side in zip(*pairs, strict=True))
    versions = f'<src lang="en"><p>{english}</p></src><ref lang="zh"><p>{chinese}</p></ref>'
    output = f'<hyp system="a" lang="zh"><p>{english}</p></hyp>'
    return f'<dataset><doc id="d">{versions}{output}</doc></dataset>'.encode()


def build_lines(pairs, template):
    """The separators of a line format cannot occur in its text."""
    pairs = [[" ".join(text.replace("|", "").split()) for text in pair] for pair in pairs]
    return "".join(template.format(*pair) for pair in pairs).encode()


ESCAPING_FORMATS = {
    "comma.csv": lambda pairs: build_delimited(pairs, ",", [["Export"], ["id", "eng", "zho"]]),
    "semicolon.CSV": lambda pairs: build_delimited(
        pairs, ";", [["ID", "Target text", "Source text"]]
    ),
    "quoted.tsv": lambda pairs: build_delimited(pairs, "\t"),
    "book.xlsx": build_workbook,
    "flat.jsonl": lambda pairs: build_json_lines(
        {"id": 1, "en": en, "cmn": zh} for zh, en in pairs
    ),
    "hub.jsonl": lambda pairs: build_json_lines(build_hub_rows(pairs)),
    "array.json": lambda pairs: json.dumps(build_hub_rows(pairs), indent=1).encode(),
    "wrapped.json": lambda pairs: json.dumps({"data": pairs}).encode(),
    "hub.parquet": build_parquet,
    "memory.tmx": build_tmx,
    "version1.xlf": build_xliff_1,
    "version2.xliff": build_xliff_2,
    "catalog.po": build_po,
    "wmt.xml": build_wmt_xml,
    "wmt.sgm": build_wmt_xml,
}
"""For each file name, a function of pairs that returns content in which any text is preserved."""

LINE_FORMATS = {
    "tabs.txt": lambda pairs: build_lines(pairs, "{0}\t{1}\n"),
    "bars.txt": lambda pairs: build_lines(pairs, "{0} ||| {1}\n"),
    "alternating.txt": lambda pairs: build_lines(pairs, "{1}\n{0}\n"),
}
FORMATS = ESCAPING_FORMATS | LINE_FORMATS
