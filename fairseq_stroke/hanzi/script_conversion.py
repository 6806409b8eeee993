"""Detection of Simplified and Traditional Chinese, and conversion between them with OpenCC."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import cache

from fairseq_stroke.hanzi.strokes import HAN_PATTERN

TO_SIMPLIFIED = "t2s-contextual"
"""Converts Traditional text, 著 included, and leaves Simplified text unchanged."""
OPENCC_TO_SIMPLIFIED = "t2s"
"""OpenCC's unconditional conversion, which format 1 bundles name."""
_TO_TRADITIONAL = ("s2t", "s2tw")  # They differ in variants: 裏 and 裡, 爲 and 為.
CONVERSIONS = (TO_SIMPLIFIED, OPENCC_TO_SIMPLIFIED, *_TO_TRADITIONAL)
_MIN_TRADITIONAL_FRACTION = 0.95

# Simplified text uses these in names, but GB 2312 lacks them and OpenCC replaces them.
_NAME_CHARACTERS = frozenset("昇陞堃喆淼犇甦迺邨氾仝谿甯脩蒐鎔祇")
# Traditional 著 is 着, except where it is read zhù ("to write", "notable").
_ZHE_IN_TRADITIONAL = re.compile(
    r"(?<![显卓昭土名原巨钜专编论译遗拙撰所》])(?<!(?<![配混结符迎融])合)著"
    r"(?!名(?![字单片牌])|作(?![业品])|称|述|者|录(?![音影像])|书立|有《)"
)
_ZHE_IN_EITHER_SCRIPT = re.compile(
    r"(?<=[看望盯瞪坐站躺趴跪靠穿戴拿握抱提背扛推拉睡醒跟接沿朝向笑哭等活留放住走跑唱想找"
    r"下吃喝忙吹照指待守陪跳叫喊亮含披牵抓按用打不得味有])著(?![名作称述者])"
    r"|(?<![名原巨土])著(?=[急火迷想手呢])"
)


def convert(text: str, conversion: str) -> str:
    """Convert Chinese text to one script.

    Args:
        text: One line in either script, or in a mixture of both.
        conversion: One of `CONVERSIONS`.
    """
    if conversion == TO_SIMPLIFIED:
        return _convert_to_simplified(text)
    convert_text = _load_converter(conversion)
    if conversion == OPENCC_TO_SIMPLIFIED or _compute_traditional_score(text) < 0:
        return convert_text(text)
    # Phrase conversion corrupts text that is already Traditional: 云何 would become 雲何.
    return "".join(
        convert_text(character) if _classify_character(character) < 0 else character
        for character in text
    )


def converts_to_simplified(conversion: str | None) -> bool:
    """Return whether the output of `conversion` is Simplified Chinese."""
    return conversion in (TO_SIMPLIFIED, OPENCC_TO_SIMPLIFIED)


def choose_conversion(lines: Sequence[str], script: str) -> str | None:
    """Choose the conversion of a corpus's source side.

    Args:
        lines: A sample of the training text.
        script: The value of `--script`: "auto", "simplified", "traditional" or "keep".

    Returns:
        One of `CONVERSIONS`, or None for no conversion.
    """
    if script == "keep":
        return None
    if script == "auto":
        scores = list(filter(None, map(_compute_traditional_score, lines)))
        traditional_count = sum(score > 0 for score in scores)
        is_traditional = scores and traditional_count >= _MIN_TRADITIONAL_FRACTION * len(scores)
        script = "traditional" if is_traditional else "simplified"
    if script == "simplified":
        return TO_SIMPLIFIED

    def count_round_trips(conversion: str) -> int:
        restore_text = _load_converter(conversion)
        return sum(restore_text(convert(line, OPENCC_TO_SIMPLIFIED)) == line for line in lines)

    return max(_TO_TRADITIONAL, key=count_round_trips)


@cache
def compute_conversion_fingerprint(conversion: str) -> str:
    """Hash the installed OpenCC's mapping of the basic CJK block under `conversion`."""
    if conversion == TO_SIMPLIFIED:
        return compute_conversion_fingerprint(OPENCC_TO_SIMPLIFIED)
    characters = " ".join(map(chr, range(0x4E00, 0xA000)))
    return hashlib.sha256(_load_converter(conversion)(characters).encode()).hexdigest()


def _convert_to_simplified(text: str) -> str:
    """Convert `text` without changing its length, so that character offsets stay valid."""
    convert_text = _load_converter(OPENCC_TO_SIMPLIFIED)
    converted = convert_text(text)
    if converted == text and "著" not in text:
        return text
    if len(converted) != len(text):
        converted = "".join(convert_text(character)[:1] or character for character in text)
    scripts = [
        0 if character in _NAME_CHARACTERS else _classify_character(character) for character in text
    ]
    if sum(scripts) > 0:
        return _ZHE_IN_TRADITIONAL.sub("着", converted)
    # A character of both scripts, such as 乾, is Traditional only where a round trip restores it:
    # in 乾杯, but not in the name 王乾.
    is_simplified = sum(scripts) < 0
    restored = "" if is_simplified else _load_converter("s2t")(converted)
    converted = "".join(
        converted[index] if script > 0 or restored[index : index + 1] == character else character
        for index, (character, script) in enumerate(zip(text, scripts, strict=True))
    )
    return converted if is_simplified else _ZHE_IN_EITHER_SCRIPT.sub("着", converted)


@cache
def _load_converter(configuration: str) -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC(configuration).convert


def _compute_traditional_score(text: str) -> int:
    """Count the Traditional-only characters of `text`, minus the Simplified-only ones."""
    return sum(map(_classify_character, text))


@cache
def _classify_character(character: str) -> int:
    """Return 1 if `character` is only Traditional, -1 if it is only Simplified, and otherwise 0."""
    if not HAN_PATTERN.match(character):
        return 0
    for encoding, conversion, script in (("gb2312", OPENCC_TO_SIMPLIFIED, 1), ("big5", "s2t", -1)):
        is_encodable = character.encode(encoding, "ignore")
        if not is_encodable and _load_converter(conversion)(character) != character:
            return script
    return 0
