"""`translate_document`, with a mock in place of a model."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import sys

import openpyxl
import pytest

from fairseq_stroke import InputError
from fairseq_stroke.corpus.documents import check_document_paths, translate_document
from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.reader import read_rows
from support import get_shared_path

TRANSLATIONS = {
    "": "",
    "你好。": "Hello.",
    "我很累。": 'I\'m "tired", yes.',
    "一加一": "=1+1",
    "走吧。": "- Go.",
    "负五": "-5",
}
SRT = "7\n00:00:04,000 --> 00:00:06,000\n{}\n\n3\n00:00:01,000 --> 00:00:03,500 X1:40\n{}\n\n"


def translate_lines(lines):
    return [[TRANSLATIONS[line]] for line in lines]


def translate_nbest(lines):
    return [[TRANSLATIONS[line], "Other."] for line in lines]


def run_translation(input_path, output_path, translate=translate_lines, buffer_size=2):
    options = ReaderOptions("zh", None)
    translate_document(input_path, output_path, options, "en", translate, buffer_size)


def translate_file(directory, name, content, output_name=None, **options):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    output_path = directory / (output_name or f"out-{name}")
    run_translation(directory / name, output_path, **options)
    return output_path.read_bytes()


def test_srt_keeps_indices_and_timestamps(tmp_path, capsys):
    content = SRT.format("你\n好。", "我很累。").replace("\n", "\r\n").encode("utf-8-sig")
    expected = SRT.format("Hello.", TRANSLATIONS["我很累。"])
    assert translate_file(tmp_path, "a.srt", content).decode() == expected
    run_translation(tmp_path / "a.srt", None)
    assert capsys.readouterr().out == expected
    assert translate_file(tmp_path, "a.srt", content, "a.txt").startswith(b"Hello.\nI'm")


def test_shared_subtitles_keep_timestamps(tmp_path):
    path = get_shared_path("inputs/source-text/subtitles.srt")
    run_translation(path, tmp_path / "a.srt")
    expected = path.read_text("utf-8").split()
    actual = (tmp_path / "a.srt").read_text("utf-8").split()
    assert actual[:9] == [*expected[:4], "Hello.", *expected[5:9]]


@pytest.mark.parametrize("timing", ["00:00:01,000 -> soon", "00:01 --> 00:03"])
def test_malformed_srt_cue_is_rejected(timing, tmp_path):
    with pytest.raises(InputError, match="a.srt, line (9|10): not an SRT cue"):
        translate_file(tmp_path, "a.srt", SRT.format("你好。", "你好。") + f"4\n{timing}\n你好。\n")


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("csv", ";"), ("tsv", "\t")])
def test_table_gains_one_text_column(suffix, delimiter, tmp_path):
    rows = [["Export"], ["id", "中文", "note"], ["01", "你好。", 'a "b"'], [], ["02", "我很累。"]]
    rows += [["03", "一加一", "x\ny"], ["04", "走吧。", ""], ["05", "负五", ""]]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    output = translate_file(tmp_path, f"a.{suffix}", text.getvalue().encode("utf-8-sig"))
    assert output.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(output.decode("utf-8-sig")), delimiter=delimiter)) == [
        ["Export"],
        ["id", "中文", "note", "machine_translation"],
        ["01", "你好。", 'a "b"', "Hello."],
        [],
        ["02", "我很累。", "", TRANSLATIONS["我很累。"]],
        ["03", "一加一", "x\ny", "'=1+1"],
        ["04", "走吧。", "", "'- Go."],
        ["05", "负五", "", "-5"],
    ]
    hypotheses = read_rows(
        tmp_path / f"out-a.{suffix}", ReaderOptions(None, "en", is_hypothesis=True)
    )
    assert [row[0] for row in hypotheses][-3:] == ["=1+1", "- Go.", "-5"]


def test_single_column_tables(tmp_path):
    assert translate_file(tmp_path, "a.csv", "你好。\n").decode() == "你好。,Hello.\n"
    assert translate_file(tmp_path, "a.tsv", "我很累。\n").decode() == (
        '我很累。\tI\'m "tired", yes.\n'
    )


def test_json_gains_one_key(tmp_path):
    line = '{"id":1.50,"zh":"\\u4f60\\u597d\\u3002","machine_translation":null'
    output = translate_file(tmp_path, "a.jsonl", line + "}\n").decode()
    assert output == line + ', "machine_translation_2": "Hello."}\n'
    document = {"version": 1, "data": [{"zh": "你好。", "tags": [1.5]}]}
    output = translate_file(tmp_path, "a.json", json.dumps(document))
    document["data"][0]["machine_translation"] = "Hello."
    assert json.loads(output) == document


def test_workbook_gains_text_cells(tmp_path, caplog):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["No", "中文"], [1, "你好。"], ["=A2+1", "一加一"], [3, "#N/A"]):
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(content)
    book = openpyxl.load_workbook(
        io.BytesIO(translate_file(tmp_path, "a.xlsx", content.getvalue()))
    )
    assert list(book.active.values) == [
        ("No", "中文", "machine_translation"),
        (1, "你好。", "Hello."),
        ("=A2+1", "一加一", "=1+1"),
        (3, "#N/A", None),
    ]
    assert (book.active["A3"].data_type, book.active["C3"].data_type) == ("f", "s")
    assert book.sheetnames == ["Sheet", "Empty"] and "error cell" in caplog.text


def test_nbest_output(tmp_path):
    def get_output(name, content):
        return translate_file(tmp_path, name, content, translate=translate_nbest).decode()

    assert get_output("a.zh", "你好。\n") == "Hello.\nOther.\n"
    assert get_output("a.tsv", "1\t你好。\n") == "1\t你好。\tHello.\n1\t你好。\tOther.\n"
    output = json.loads(get_output("a.jsonl", '{"zh": "你好。"}'))
    assert output["machine_translation"] == ["Hello.", "Other."]
    with pytest.raises(InputError, match="--nbest must be 1"):
        get_output("a.srt", SRT.format("你好。", "你好。"))
    with pytest.raises(InputError, match="--nbest must be 1"):
        check_document_paths(tmp_path / "a.srt", None, nbest=2)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_output_is_compressed_by_suffix(suffix, module, tmp_path):
    output = translate_file(tmp_path, "a.zh", "你好。\n\n负五\n", f"a.en.{suffix}")
    assert module.decompress(output) == b"Hello.\n\n-5\n"
    output = translate_file(tmp_path, f"a.tsv.{suffix}", module.compress("1\t负五\n".encode()))
    assert module.decompress(output).decode() == "1\t负五\t-5\n"


@pytest.mark.parametrize(
    ("input_name", "output_name", "message"),
    [
        ("a.zh", "b.srt", "same format"),
        ("a.csv", "b.xlsx.gz", "same format"),
        ("a.jsonl", "b.json", "cannot convert"),
        ("a.tmx", "b.tmx", "TMX format cannot be written"),
        ("a.zh", "b.docx", "Word format"),
        ("a.zh", "b.en.zst", "Zstandard format"),
        ("a.zh", "a.zh", "would overwrite"),
        ("a.zh", "absent/b.en", "directory that exists"),
    ],
)
def test_unwritable_output_is_rejected_in_advance(input_name, output_name, message, tmp_path):
    (tmp_path / input_name).touch()
    with pytest.raises(InputError, match=message):
        check_document_paths(tmp_path / input_name, tmp_path / output_name)


def test_output_is_atomic_and_keeps_permissions(tmp_path):
    output_path = tmp_path / "out-a.zh"
    output_path.write_bytes(b"old\n")
    output_path.chmod(0o640)
    with pytest.raises(KeyError):
        translate_file(tmp_path, "a.zh", "你好。\n你好。\n未知\n")
    assert output_path.read_bytes() == b"old\n" and len(list(tmp_path.iterdir())) == 2
    assert translate_file(tmp_path, "a.zh", "你好。\n") == b"Hello.\n"
    assert output_path.stat().st_mode & 0o777 == 0o640


def test_pipe_is_translated_before_it_ends(monkeypatch, capsys):
    read_descriptor, write_descriptor = os.pipe()
    pending_lines, earlier_outputs = ["负五\n"], []

    def translate_and_send_more(lines):
        earlier_outputs.append(capsys.readouterr().out)
        if pending_lines:
            os.write(write_descriptor, pending_lines.pop().encode())
            os.close(write_descriptor)
        return translate_lines(lines)

    os.write(write_descriptor, "你好。\n".encode())
    with open(read_descriptor) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        run_translation(None, None, translate_and_send_more, buffer_size=1)
    assert [*earlier_outputs, capsys.readouterr().out] == ["", "Hello.\n", "-5\n"]
