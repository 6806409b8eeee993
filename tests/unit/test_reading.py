"""Decoding bytes into lines."""

import gzip
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fairseq_stroke import InputError
from fairseq_stroke.corpus.lines import MAX_LINE_CHARACTERS, stream_lines
from support import generate_pairs

LINE = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n\ufeff"))


def decode_lines(content, language="zh", encoding=None):
    return list(stream_lines(io.BytesIO(content), "file", language, encoding))


@pytest.mark.parametrize("line_count", [6, 30_000])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "language", "line"),
    [
        *[
            (encoding, "zh", "河上的冰已经化了。")
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "gb18030")
        ],
        ("big5", "zh", "我每天早上坐地鐵去圖書館。"),
        ("cp1252", "en", "The café’s “menu” is new."),
    ],
)
def test_encodings_and_line_endings(encoding, language, line, ending, line_count):
    content = ((line + ending) * line_count).encode(encoding)
    assert decode_lines(content, language) == [line] * line_count


@pytest.mark.parametrize("language", ["zh", "en"])
@given(st.lists(LINE, max_size=4))
@example(["This will cost €30."])
@example(["啊，等一下！"])
def test_valid_utf8_is_read_as_utf8(language, lines):
    assert decode_lines("".join(f"{line}\n" for line in lines).encode(), language) == lines


def test_only_line_feed_ends_line():
    line = "a\rb\x0bc\x0cd\x1ce\x85f\u2028g\u2029h"
    assert decode_lines(f"{line}\nsecond\n".encode(), "en") == [line, "second"]


@given(st.binary(max_size=60))
def test_arbitrary_bytes_give_lines_or_input_error(content):
    try:
        lines = decode_lines(content)
    except InputError as error:
        assert "file" in str(error)
    else:
        assert not any("\n" in line or "\ufffd" in line for line in lines)


@pytest.mark.parametrize("stray_bytes", [b"\xe9", b"\x92 and \xe9 and \xe8", b"\xb1\xf9"])
@pytest.mark.parametrize(
    ("language", "line"), [("en", "It’s cold"), ("en", "A café"), ("zh", generate_pairs(1)[0][0])]
)
def test_stray_byte_in_utf8_is_rejected_at_its_line(language, line, stray_bytes):
    with pytest.raises(InputError, match="line 2: not utf-8"):
        decode_lines(f"{line}\nRen".encode() + stray_bytes + b".\n", language)


def test_errors_name_their_location():
    with pytest.raises(InputError, match="line 20001: not utf-8"):
        decode_lines("河里的冰已经化了。\n".encode() * 20_000 + b"\xff\n")
    with pytest.raises(InputError, match="line 2: longer than"):
        decode_lines(b"a\n" + b"a" * (MAX_LINE_CHARACTERS + 1) + b"\n")
    with pytest.raises(InputError, match="cannot read file.*truncated"):
        decode_lines(gzip.compress(b"text\n" * 1000)[:30])
    for encoding in ("utf-9", "hex", "utf-16"):
        with pytest.raises(InputError, match=f"--encoding {encoding}"):
            decode_lines(b"text\n", encoding=encoding)
