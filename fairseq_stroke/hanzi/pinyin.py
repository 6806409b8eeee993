"""Transliteration of Chinese words that a model cannot translate."""

from fairseq_stroke.hanzi.script_conversion import TO_SIMPLIFIED, convert
from fairseq_stroke.hanzi.strokes import HAN_PATTERN
from fairseq_stroke.hanzi.word_dictionary import find_entries

# Surnames whose reading differs from the most common reading of their characters.
_SURNAME_READINGS = {
    "尉迟": "yuchi",
    "万俟": "moqi",
    "长孙": "zhangsun",
    "澹台": "tantai",
    "乐正": "yuezheng",
    "曾": "zeng",
    "单": "shan",
    "解": "xie",
    "仇": "qiu",
    "区": "ou",
    "查": "zha",
    "朴": "piao",
    "乐": "yue",
    "盖": "ge",
    "缪": "miao",
    "翟": "zhai",
    "覃": "qin",
    "召": "shao",
    "隗": "wei",
    "郇": "huan",
    "蕃": "pi",
    "阚": "kan",
    "谌": "chen",
}
_COMMON_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩邓冯曹彭肖田董潘袁蔡蒋余于杜叶程魏苏吕丁"
    "卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊孟秦邱侯江尹薛闫雷龙黎史陶贺毛段郝顾龚邵钱戴严莫孔常汤"
)
_MAX_GIVEN_NAME_LENGTH = 2
_MIN_WORD_COUNT = 100
# Function words, and the second character of foreign names such as 查尔斯.
_NON_NAME_CHARACTERS = "在被是的了过着不把将与和到出个尔"


def is_personal_name(word: str) -> bool:
    """Return whether the Simplified `word` is only a common surname and a given name."""
    return (
        1 < len(word) <= 1 + _MAX_GIVEN_NAME_LENGTH
        and (word[0] in _COMMON_SURNAMES or word[0] in _SURNAME_READINGS)
        and all(map(HAN_PATTERN.match, word))
        and word[1] not in _NON_NAME_CHARACTERS
        and not _is_ordinary_word(word, 1)
        and not _is_ordinary_word(word[:2], _MIN_WORD_COUNT)
    )


def transliterate_word(word: str) -> str:
    """Return the capitalized toneless pinyin of `word`, or `word` if it has no Han character.

    A personal name gets the surname's reading: 曾志远 gives Zengzhiyuan, but 曾经 gives Cengjing.
    """
    if not HAN_PATTERN.search(word):
        return word
    from pypinyin import lazy_pinyin  # Its tables are slow to load.

    surname = _find_surname(convert(word, TO_SIMPLIFIED))
    syllables = [
        _SURNAME_READINGS.get(surname, ""),
        *lazy_pinyin(word[len(surname) :], v_to_u=True),
    ]
    pinyin = HAN_PATTERN.sub("", "".join(syllables))
    return pinyin[:1].upper() + pinyin[1:]


def _find_surname(word: str) -> str:
    """Return the key of `_SURNAME_READINGS` that starts `word` if it is a name, or else ""."""
    surname = next((word[:length] for length in (2, 1) if word[:length] in _SURNAME_READINGS), "")
    given_name = word[len(surname) :]
    if len(surname) != 1:
        return surname
    if not 0 < len(given_name) <= _MAX_GIVEN_NAME_LENGTH:
        return ""
    if given_name[0] in _NON_NAME_CHARACTERS:
        return ""
    if len(given_name) == 1:
        return "" if find_entries(word + " ") else surname
    # jieba tags many ordinary compounds as names, so the parts of `word` decide.
    is_compound = _is_ordinary_word(word[:2], 1) or _is_ordinary_word(given_name, _MIN_WORD_COUNT)
    return "" if is_compound or _is_ordinary_word(word, _MIN_WORD_COUNT) else surname


def _is_ordinary_word(word: str, min_count: int) -> bool:
    """Return whether jieba lists `word`, not as a name, with a count of at least `min_count`."""
    entries = find_entries(word + " ")
    return any(int(count) >= min_count and not tag.startswith("nr") for _, count, tag in entries)
