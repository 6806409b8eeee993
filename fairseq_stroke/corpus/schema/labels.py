"""Parsing a header cell into the language and the role that it names."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from fairseq_stroke.languages import get_base_language, is_language


class Role(Enum):
    """What a header word says about its column. If a cell has several, the earliest here wins."""

    HYPOTHESIS = auto()
    REFERENCE = auto()
    SOURCE = auto()
    TARGET = auto()
    TRANSLATION = auto()
    """A reference or a hypothesis."""
    SOURCE_OR_PROVENANCE = auto()
    """The bare word "source", which may also head the names of newspapers or websites."""
    TEXT = auto()
    METADATA = auto()


_ROLE_WORDS = {
    Role.HYPOTHESIS: "hypothesis hypotheses hyp mt machine prediction predicted pred system sys "
    "model generated candidate 机器 機器 机翻 机译 预测 預測 模型 系统 系統",
    Role.REFERENCE: "reference ref gold human expected truth 参考 參考 人工 标准 標準",
    Role.SOURCE: "src original orig input 原文 原句 源文 输入 輸入",
    Role.TARGET: "target tgt trg 目标 目標",
    Role.TRANSLATION: "translation translated trans output 译文 譯文 翻译 翻譯 输出 輸出",
    Role.SOURCE_OR_PROVENANCE: "source 来源 來源 源",
    Role.TEXT: "text sentence sent segment content string phrase term word language lang "
    "句子 文本 内容 內容 语言 語言 语句 語句 句 术语 術語 词语 詞語",
    Role.METADATA: "id no num number index idx key score url link date time length len count note "
    "comment remark context domain category tag author speaker translator license name file status "
    "split type meta metadata pinyin 序号 序號 编号 編號 备注 備註 出处 出處 分类 分類 类别 類別 "
    "领域 領域 日期 时间 時間 作者 拼音",
}
_WORD_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
_SCRIPT_WORDS = dict.fromkeys(("simplified", "简体", "簡體", "chs"), "hans")
_SCRIPT_WORDS |= dict.fromkeys(("traditional", "繁体", "繁體", "cht"), "hant")
_OTHER_LANGUAGE_NAMES = {
    **dict.fromkeys(("汉语", "漢語", "汉文", "漢文"), "zh"),
    "deutsch": "de",
    "español": "es",
    "français": "fr",
    "italiano": "it",
    "português": "pt",
    "русский": "ru",
    "日本語": "ja",
    "한국어": "ko",
    "བོད་ཡིག": "bo",
    "བོད་སྐད": "bo",
}
_SUBTAG = re.compile("[a-z]{2}|hans|hant|latn|tibt|cyrl|arab|jpan|hang")
_WORD_BOUNDARY = re.compile("(?<=[a-z])(?=[A-Z])")
_PARENTHESES = re.compile(r"[(\[].*?[)\]]")
_SENTENCE_PUNCTUATION = re.compile(r"(?<!\b[Nn][Oo])[.。][\"”’']*$|[!?,;。、།]")
_MAX_LABEL_WORDS = 5
_MAX_LABEL_CHARACTERS = 60


@dataclass(frozen=True)
class Label:
    """The meaning of a header cell.

    Attributes:
        language: The language that it names, such as "zh-cn", or "".
        role: The role that it names, if any.
        is_exact: Whether all its words are known: true for "en_text", false for "en_cleaned".
    """

    language: str = ""
    role: Role | None = None
    is_exact: bool = False


def may_be_label(cell: str) -> bool:
    """Return whether `cell` is short enough for a header, and has no sentence punctuation."""
    text = _PARENTHESES.sub("", unicodedata.normalize("NFKC", cell[:200])).strip()
    return (
        len(cell) <= _MAX_LABEL_CHARACTERS
        and len(text.split()) <= _MAX_LABEL_WORDS
        and not _SENTENCE_PUNCTUATION.search(text)
    )


def parse_label(cell: str, requested_languages: Sequence[str]) -> Label:
    """Return what `cell` names. A code in `requested_languages` is never taken for another word."""
    if not may_be_label(cell):
        return Label()
    cell = unicodedata.normalize("NFKC", cell).strip()
    for language in requested_languages:
        if cell.lower().replace("_", "-") == language.lower().replace("_", "-"):
            return Label(language, is_exact=True)
    requested = set(map(get_base_language, requested_languages))
    words, required_words = _split_words(cell), _split_words(_PARENTHESES.sub(" ", cell))
    language, subtags, roles, is_exact = "", [], [], bool(words)
    for word in words:
        role = _WORD_ROLES.get(word) or _WORD_ROLES.get(word.removesuffix("s"))
        if role and word not in requested:
            roles.append(role)
        elif word in _SCRIPT_WORDS:
            subtags.append(_SCRIPT_WORDS[word])
        elif language and _SUBTAG.fullmatch(word):
            subtags.append(word)
        elif not language and (code := _parse_language(word, requested)):
            language, language_word = code, word
        elif word in required_words:
            is_exact = False
    if language and not is_exact and len(language_word) < 4 and not is_language(language):
        language = language if language in requested else ""  # "is_valid" is not Icelandic.
    if subtags and not language and is_exact:
        language = "zh"
    if Role.METADATA in roles:
        return Label("", Role.METADATA, is_exact)
    if Role.SOURCE_OR_PROVENANCE in roles and (language or Role.TEXT in roles):
        roles.append(Role.SOURCE)
    role = min(roles, key=lambda role: role.value, default=None)
    return Label("-".join([language, *subtags]) if language else "", role, is_exact)


def _split_words(text: str) -> list[str]:
    return _get_word_pattern().findall(_WORD_BOUNDARY.sub(" ", text).lower())


def _parse_language(word: str, requested: set[str]) -> str:
    if is_language(word) or word in requested:
        return get_base_language(word)
    code = _load_language_names().get(word, "")
    # The user may have spelled this language in another way: -t rus for a column "Russian".
    return next((name for name in requested if _load_language_names().get(name) == code), code)


@cache
def _get_word_pattern() -> re.Pattern[str]:
    """Chinese has no spaces, so its known terms are listed, the longest first."""
    terms = [*_WORD_ROLES, *_SCRIPT_WORDS, *_load_language_names()]
    other_terms = sorted((term for term in terms if not term.isascii()), key=len, reverse=True)
    return re.compile("|".join([*map(re.escape, other_terms), "[a-z]+", r"[^\W\d_]"]))


@cache
def _load_language_names() -> dict[str, str]:
    """Map CLDR's English and Chinese language names, and ISO 639 codes, to two-letter codes."""
    from babel.core import Locale, get_global  # Slow to import.

    names = dict(_OTHER_LANGUAGE_NAMES)
    for locale in (Locale("en"), Locale("zh"), Locale("zh", script="Hant")):
        for code, name in locale.languages.items():
            if len(code) == 2:
                spellings = (name, *(re.sub("[语語文]$", end, name) for end in "语語文"))
                names |= dict.fromkeys((code, *map(str.lower, spellings)), code)
    aliases = get_global("language_aliases").items()
    return {alias: code for alias, code in aliases if code in names and alias.isalpha()} | names
