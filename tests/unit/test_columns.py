"""Detecting a table's header, columns and quoting."""

import csv
import io

import pytest

from corpus_files import read_corpus, write_file
from fairseq_stroke import InputError
from support import generate_pairs

PAIRS = [*generate_pairs(5), ("“你找谁？”他问。", '"Who?" he asked.'), ("好，走。", "Fine, go.")]
OUTLETS = ["人民日报", "新华社", "光明网", "澎湃", "南方周末", "财新", "央视"]


@pytest.fixture
def read_table(tmp_path):
    """Return a function that reads `first_lines`, followed by `template` for each pair."""

    def read_rows(first_lines, template="{zh}\t{en}", *sides, **options):
        body = "".join(
            template.format(zh=zh, en=en, n=index, outlet=OUTLETS[index]) + "\r\n"
            for index, (zh, en) in enumerate(PAIRS)
        )
        text = f"{first_lines}\n{body}" if first_lines else body
        return read_corpus(write_file(tmp_path, "a.tsv", text), *sides, **options)

    return read_rows


@pytest.mark.parametrize(
    "header",
    [
        "源语言\t目标语言",
        "中文句子\t英文参考译文",
        "简体中文\t英文（美国）",
        "zho_Hans\teng_Latn",
        "sourceText\ttargetText",
        "input\toutput",
        "sentence1\tsentence2",
        "0\t1",
        "My corpus\nExported\t2024-01-01\n\nzh\ten",
        "zh\ten\nzh\ten",
    ],
)
def test_header_is_not_data(header, read_table):
    assert read_table(header) == PAIRS


@pytest.mark.parametrize(
    "pair", ["英语\tEnglish", "译文\ttranslation", "来源\tSource", "编号\tID", "DNA\tDNA"]
)
def test_glossary_entry_is_not_header(pair, read_table):
    assert read_table(pair) == [tuple(pair.split("\t")), *PAIRS]


def test_header_cannot_follow_data(read_table):
    assert read_table("冰\tice\n中文\tEnglish") == [("冰", "ice"), ("中文", "English"), *PAIRS]


def test_ambiguous_first_row_requires_option(read_table):
    with pytest.raises(InputError, match="row 1 .*--header.*--no-header"):
        read_table("OK\tOkay")
    assert read_table("OK\tOkay", has_header=True) == PAIRS
    assert read_table("OK\tOkay", has_header=False) == [("OK", "Okay"), *PAIRS]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{en}\t{zh}"),
        ("", "{n}\t{zh}\t{n}\t{en}"),
        ("", "cmn\teng\t{zh}\t{en}\tnews"),
        ("", "{en}\t{zh}\tCC-BY 2.0 (France) Attribution: tatoeba.org #{n}"),
        ("note\tzh-CN\ten-US", "On {en}\t{zh}\t{en}"),
        ("source\ttarget", "{zh}\t{en}\t"),
        ("\tzh\tfr\ten", "{n}\t{zh}\tLe {en}\t{en}"),
        ("zh\ten\tsource", "{zh}\t{en}\t{outlet}"),
        ("source\ttarget\toutlet", "{zh}\t{en}\t{outlet}"),
        ("sentence\ttranslation\tsource", "{zh}\t{en}\t新华社"),
        ("source\ttarget\thuman", "{zh}\t{en}\tyes"),
        ("src\tmt\tpe", "{zh}\tA {en}\t{en}"),
        ("src_lang\ttgt_lang\tsrc\ttgt", "zh\ten\t{zh}\t{en}"),
    ],
)
def test_columns_are_detected(header, template, read_table):
    assert read_table(header, template) == PAIRS


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{zh}\t{en}\tOn {en}"),
        ("zh\tRussian", "{zh}\t{en}"),
        ("中文\t法文翻译", "{zh}\t{en}"),
        ("中文\tFrançais", "{zh}\t{en}"),
        ("en\tzh", "{zh}\t{en}"),
        ("target\tsource", "{zh}\t{en}"),
        ("content\ttranslation\tsource", "{zh}\t{en}\t{outlet}"),
        ("zh\tkjv\treference", "{zh}\t{en}\tJob 1:{n}"),
        ("src\ttgt\ttgt_lang", "{zh}\t{en}\tfr"),
    ],
)
def test_ambiguous_table_requires_columns(header, template, read_table):
    with pytest.raises(InputError, match="--columns"):
        read_table(header, template)
    assert read_table(header, template, columns=[1, 2]) == PAIRS


def test_columns_by_name(read_table):
    assert read_table("en\tzh", columns=["en", "zh"]) == PAIRS
    with pytest.raises(InputError, match=r"'de', but .* 1 \(en\), 2 \(zh\)"):
        read_table("en\tzh", columns=["de", 2])
    with pytest.raises(InputError, match="a different column for each side"):
        read_table("", columns=[1, 1])


def test_numbered_references(read_table):
    rows = read_table("src\tref1\tref2", "{zh}\t{en}\tSo {en}")
    assert rows == [(zh, en, f"So {en}") for zh, en in PAIRS]


@pytest.mark.parametrize(
    "header",
    [
        "source\ttarget\tprediction",
        "source\treference\tnllb",
        "src\ttgt\toutput",
        "zh\ten\ten_pred",
        "input\tlabels\tpreds",
        "source\ttranslation\tmodel_output",
        "原文\t参考译文\t机器译文",
    ],
)
def test_hypothesis_column_is_detected(header, read_table):
    rows = read_table(f"system\t{header}", "nllb\t{zh}\t{en}\tA {en}", None, is_hypothesis=True)
    assert rows == [(f"A {en}",) for _, en in PAIRS]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("source\ttarget\tnllb", "{zh}\t{en}\tA {en}"),
        ("source\ttarget\tnllb", "{zh}\t{en}\t{zh}"),
        ("source\ttarget\tnllb", "{zh}\t{en}\t"),
        ("source\ttranslation\tresult", "{zh}\t{en}\tA {en}"),
        ("zh\ten\ttranslation", "{zh}\t{en}\tA {en}"),
        ("src\thyp1\thyp2", "{zh}\t{en}\tA {en}"),
        ("src\tref", "{zh}\t{en}"),
    ],
)
def test_reference_is_never_the_hypothesis(header, template, read_table):
    with pytest.raises(InputError, match="holds the hypothesis.*--columns"):
        read_table(header, template, None, is_hypothesis=True)


def test_extra_delimiter_is_rejected_at_its_line(read_table):
    with pytest.raises(InputError, match="line 2: 3 columns"):
        read_table("冰\tice\n火\thot\tfire")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("repeat_count", [0, 1001])
def test_spreadsheet_quoting_is_removed(quoting, repeat_count, tmp_path):
    text, pairs = io.StringIO(), [*PAIRS[:5] * repeat_count, *PAIRS, ("两行", "two\nlines")]
    csv.writer(text, "excel-tab", quoting=quoting).writerows(pairs)
    assert read_corpus(write_file(tmp_path, "a.tsv", text.getvalue())) == pairs


@pytest.mark.parametrize(
    "quoted_pairs", [[("“走。”", '"Go."')], [("“走，", '"Go,'), ("快。”", 'quickly."')]]
)
def test_literal_quotes_are_kept(quoted_pairs, tmp_path):
    pairs = generate_pairs(3) + quoted_pairs
    text = "".join(f"{zh}\t{en}\n" for zh, en in pairs)
    assert read_corpus(write_file(tmp_path, "a.tsv", text)) == pairs
