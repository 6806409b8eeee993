"""The stroke table and the `strokes` command."""

import subprocess
import sys

from fairseq_stroke.hanzi.strokes import StrokeTable
from support import get_shared_path, read_lines, run_cli


def parse_strokes(result):
    return [tuple(line.split("\t")[:2]) for line in result.stdout.splitlines()]


def test_table_matches_independent_reference():
    actual = StrokeTable.load_default().entries
    expected = dict(
        line.split("\t") for line in read_lines(get_shared_path("data/strokes/cnchar.tsv"))
    )
    assert len(expected) == 6939
    assert {character for character in expected if actual[character] != expected[character]} == set(
        "邶炽弢媾皙锺德撅膝鲺黏"
    )


def test_table_covers_basic_cjk_block():
    assert (
        StrokeTable.load_default().find_missing_characters("".join(map(chr, range(0x4E00, 0x9FA6))))
        == []
    )


def test_word_strokes_are_concatenated():
    result = run_cli("strokes", "大", "冰水", "〇", "iPhone15，", "⼤", "𠮷田")
    assert parse_strokes(result) == [
        *[("大", "134"), ("冰水", "4125342534"), ("〇", "5")],
        *[("iPhone15，", ""), ("⼤", "134"), ("𠮷田", "25121")],
    ]
    assert "1 Han character" in result.stderr and "𠮷" in result.stderr


def test_radical_variants_are_merged():
    result = run_cli("strokes", "林树", "智晶", "河泉", "说說", "情想", "a𠮷。")
    radicals = [line.split("\t")[4] for line in result.stdout.splitlines()]
    assert radicals == ["木木", "日日", "水水", "言言", "心心", "口"]


def test_stdin_and_arguments_in_c_locale():
    c_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert parse_strokes(run_cli("strokes", stdin="大 人\n", env=c_locale)) == [
        ("大", "134"),
        ("人", "34"),
    ]
    assert parse_strokes(run_cli("strokes", "大", env=c_locale)) == [("大", "134")]


def test_user_table_extends_and_overrides(tmp_path):
    table_path = tmp_path / "user.tsv"
    table_path.write_bytes("\ufeff# comment\r\n𠮷\t121251\r\n\r\n大，１１１\r\n".encode())
    result = run_cli("strokes", "--stroke-table", table_path, "𠮷大")
    assert parse_strokes(result) == [("𠮷大", "121251111")] and not result.stderr
    table_path.write_text("大\t134\n小\t27\n", encoding="utf-8")
    assert (
        "line 2"
        in run_cli("strokes", "--stroke-table", table_path, "大", expect_failure=True).stderr
    )


def test_strokes_imports_no_slow_library():
    script = (
        "import sys; from fairseq_stroke.cli import main; main(['strokes', 'x']);"
        "sys.exit(' '.join({'torch', 'fairseq', 'numpy', 'jieba'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""
