"""Parsing and matching of language codes and names."""

import re
from collections.abc import Sequence

from fairseq_stroke.errors import InputError

_ALIASES = {
    "zh": (
        "zho",
        "chi",
        "cmn",
        "cn",
        "chs",
        "cht",
        "lzh",
        "chinese",
        "mandarin",
        "中文",
        "简体中文",
        "繁體中文",
        "汉语",
        "漢語",
    ),
    "en": ("eng", "english", "英文", "英语", "英語"),
    "bo": ("bod", "tib", "tibetan", "藏文", "藏语", "藏語"),
    "ja": ("jpn", "jp", "japanese", "日文", "日语", "日語"),
    "de": ("deu", "ger", "german"),
    "fr": ("fra", "fre", "french"),
    "es": ("spa", "spanish"),
    "ko": ("kor", "korean"),
    "th": ("tha", "thai"),
}
_LATIN_SCRIPT_CODES = (
    "af ca cs cy da de en eo es et eu fi fr ga gl ha hr hu id is it la lt lv ms mt nb nl nn no pl "
    "pt ro sk sl sq sv sw tl tr vi yo zu"
)
_ALIAS_TO_CODE = {alias: code for code, aliases in _ALIASES.items() for alias in aliases}


def get_base_language(name: str) -> str:
    """Return `name` without its region or script: zh-CN, ZH, zho and Chinese all give "zh"."""
    primary_subtag = re.split(r"[-_ (]", name.strip().lower())[0]
    return _ALIAS_TO_CODE.get(primary_subtag, primary_subtag)


def is_language(name: str) -> bool:
    """Return whether `name` is a known language code or name, with an optional region or script."""
    return get_base_language(name) in _ALIASES


def find_language_matches(language: str, names: Sequence[str], location: str) -> list[int]:
    """Find the entries of `names` that equal `language`, or else those of its only variant.

    Args:
        language: The requested language code.
        names: The language codes of an input's columns, files or elements.
        location: The origin of `names`, for the error that two matching variants raise.

    Returns:
        Indices into `names`; empty if no entry has that base language.
    """
    for get_key in (_normalize_code, get_base_language):
        indices = [index for index, name in enumerate(names) if get_key(name) == get_key(language)]
        variants = sorted({_normalize_code(names[index]) for index in indices})
        if len(variants) > 1:
            raise InputError(
                f"{location} has {' and '.join(variants)}, which both match {language}. "
                "Give the language as one of them, with -s, -t or --lang."
            )
        if indices:
            return indices
    return []


def get_file_code(name: str) -> str:
    """Return the code of `name` for data-bin file names, which fairseq splits at "-"."""
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"{name!r} is not a language code. Use one like zh, en or zh-TW.")
    # Every alias of a language gives the same data-bin.
    return get_base_language(name) if "-" in name or is_language(name) else name


def uses_tibetan_script(language: str) -> bool:
    """Return whether `language` is Tibetan or Dzongkha."""
    return get_base_language(language) in ("bo", "dz")


def uses_latin_script(language: str) -> bool:
    """Return whether `language` is one of the common languages written in the Latin alphabet."""
    return get_base_language(language) in _LATIN_SCRIPT_CODES.split()


def may_contain_han(language: str) -> bool:
    """Return whether ordinary text in `language` can contain Han characters."""
    return get_base_language(language) in ("zh", "ja", "ko", "yue", "wuu", "nan", "hak")


def _normalize_code(name: str) -> str:
    return name.strip().lower().replace("_", "-")
