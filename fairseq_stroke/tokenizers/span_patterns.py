"""The grammar of protected spans in normalized text, for the `regex` module.

Matching takes linear time: a repetition is possessive, and it is bounded if what follows it can
fail.
"""

from fairseq_stroke.hanzi.numerals import APPROXIMATION_MARKS, HAN_DIGITS, HAN_UNITS
from fairseq_stroke.hanzi.patterns import EMOJI, KEYCAP, URL_CHARACTER, URL_HAN, URL_START

_ATTRIBUTE = r""" [\w:-]{1,40}+(?: ?= ?(?:"[^"<>]{0,500}+"|'[^'<>]{0,500}+'|[^ <>"']{1,500}+))"""
MARKUP = (
    rf"</?[A-Za-z0-9][A-Za-z0-9:_.-]{{0,40}}+"
    rf"(?:(?:{_ATTRIBUTE}){{1,30}}+(?: [a-z]{{1,20}}+)?)? ?/?>"
    r"|\[/?(?:[biu]|url|color|size|code|quote|img)(?:=[^\]\[ ]{1,200}+)?\](?<![A-Za-z]\[i\])"
    r"|\{\\[!-z]{1,80}+\}"
    rf"|{EMOJI}(?:{EMOJI})*+"
)

_URL_PART = rf"(?:{URL_CHARACTER}|{URL_HAN})"
_URL_PUNCTUATION = r"[.,;:!?'*|~]"
_URL_TAIL = (
    rf"(?:(?!{_URL_PUNCTUATION}){_URL_PART}"
    rf"|\({URL_CHARACTER}{{0,200}}+\)|\[{URL_CHARACTER}{{0,200}}+\]"
    rf"|{_URL_PUNCTUATION}{{1,4}}+(?=[\p{{Latin}}0-9/#%&=_@$+-]))"
)
_PRINTF = r"%(?:\([A-Za-z_0-9]{1,40}+\)|[0-9]\$)?[-+#0]?[0-9*]{0,3}+(?:\.[0-9*]{1,3}+)?"
LITERAL = (
    rf"{URL_START}{_URL_TAIL}++"
    r"|(?:mailto:)?[A-Za-z0-9][A-Za-z0-9._%+-]{0,63}+@[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]++)++"
    # Inline code of Markdown and reStructuredText, with its role.
    r"|(?::[a-z]{1,12}+){1,2}+:`[ -_a-~]{1,200}+`"
    r"|(?<!`)(?P<fence>``?+)(?! )[ -_a-~]{1,200}+(?P=fence)_{0,2}+"
    rf"|(?<![0-9])(?:{_PRINTF}(?:ll?|h|z)?[A-Za-z@]|%[1-9](?![0-9]))"
    rf"(?:(?<=[YymdHMS])[-/:.]?%[YymdHMS])*+"
    r"|[$#%]?\{\{ ?[!-z]{1,80}+ ?\}\}|[$#%]?\{[!-z]{0,80}+\}|\$[A-Za-z_][A-Za-z_0-9]*+"
    r"|&(?:[A-Za-z][A-Za-z0-9]{1,30}+|#[0-9]{1,7}+|#[xX][0-9A-Fa-f]{1,6}+);"
    r"|\\[nrt](?![a-z])"
)
"""URLs, e-mail addresses, inline code, format specifiers and character entities."""

_SUPERSCRIPT = r"[⁰¹²³⁴-⁻ⁿ₀-₋]"
WORD_CHARACTER = rf"(?:(?!{KEYCAP})[\p{{Latin}}0-9_μ\u0300-\u036f]|{_SUPERSCRIPT})"
_SEGMENT = rf"{WORD_CHARACTER}++"
_ARGUMENTS = r"[A-Za-z0-9_.,=*'\"/+ -]{1,60}+"
WORD_TAIL = (
    rf"(?:(?:[-.'’&@=+]|::|:?\\{{1,2}}|/\.?|\?(?=[a-z_]{{1,30}}=)|(?<=\.[a-z]{{2,4}}):(?=[0-9]))"
    rf"{_SEGMENT}(?<!&[a-z]{{2,6}}(?=;))"
    # Brackets after a capitalized word hold a gloss, as in Anna(CEO), and not arguments.
    rf"|\(\)|(?<=(?<![\p{{Latin}}0-9])[a-z_][A-Za-z0-9_]{{0,40}})"
    rf"(?:\({_ARGUMENTS}\)|\[{_ARGUMENTS}\]))*+"
    r"(?:\+\+[0-9]*+|(?<=\b[CF]|\p{Han}[CF])#|(?<=/[\w.-]{1,40})/(?!\p{Han}))?"
)
_WORD_PREFIX = (
    r"(?<![\p{Latin}\p{Greek}0-9_./)-])"
    r"(?:--(?=[a-z])|(?<!\p{Han})-(?=[A-Za-z])|-(?=[A-Za-z](?![A-Za-z]))"
    r"|~/\.?|\.\.?/|(?<!\p{Han})/|/(?=[a-z]{1,40}+/)|(?<!\p{Han})\.(?=[A-Za-z])|\.(?=[a-z])"
    r"|[@#](?=[A-Za-z])|\\{1,2})"
)
WORD = rf"(?:{_WORD_PREFIX})?(?=[\p{{Latin}}_μ]){_SEGMENT}{WORD_TAIL}"
"""One Latin word, identifier or path."""

# After a quantity (3月-5月) or a model name (歼-20), a hyphen is not a sign.
SIGN = (
    r"(?<![\p{Latin}\p{N}%‰°)\]+\-]|[歼殲轰轟苏蘇图圖表铀鈾碳]|波音|米格|东风|東風|新冠"
    rf"|[0-9{HAN_DIGITS}十] ?\p{{Han}}{{1,3}}(?<![是为為于於到至达達得了和与與或约約从從在]))[-+−±]"
)
CURRENCY = r"(?:(?:US|HK|NT|[ACRS])?\p{Sc})"
_GROUPED = r"[0-9]{1,3}+(?:(?:,[0-9]{3}(?![0-9]))++|(?: [0-9]{3}(?![0-9]))++(?!-[0-9]))"
_DECIMAL = rf"(?:{_GROUPED}|[0-9]++)(?:\.[0-9]++)*+"
DECIMAL_COMMA = r",[0-9]++"
_QUANTITY = (
    rf"(?!{KEYCAP}){_DECIMAL}(?:{DECIMAL_COMMA})?(?:[eE][-+]?[0-9]++(?![A-Za-z]))?"
    rf"(?:{_SUPERSCRIPT}|⁄| ?\p{{dt=fraction}})*+(?:[%‰‱](?![sd](?![A-Za-z]))|°[CF]?(?![a-z]))?"
)
_PHONE_NUMBER = (
    r"(?:\+[0-9]{1,3}+(?: \([0-9]{1,4}\))?|\(0[0-9]{1,3}\)|\([0-9]{3}\)(?= ?[0-9]{3}-))"
    r"(?:[ -]?[0-9]{2,11}+){2,5}+|\+[0-9]{1,3}+ [0-9]{7,11}+"
)
NUMBER = (
    rf"(?<![0-9]){_PHONE_NUMBER}"
    rf"|(?:{SIGN})?{CURRENCY}?(?:(?<![^ (=+−-])\.)?{_QUANTITY}"
    # The right side of a range such as 2万-3万 is an amount of its own.
    rf"(?:(?:\*\*|[-–~/×*^]|(?<=⁄)|(?<![0-9]{{4}}):|(?<=-[0-9]{{2}})T)"
    rf"[-−]?{CURRENCY}?{_QUANTITY}"
    rf"(?! ?[{APPROXIMATION_MARKS}]?[百千]?[万萬亿億]))*+"
    r"(?:\p{Sc}(?![0-9A-Za-z{]))?"
    rf"|(?:{SIGN})?(?:{_SUPERSCRIPT}|\p{{dt=fraction}})++|(?![\p{{Tibetan}}\p{{Han}}])\p{{No}}"
)
"""A number in digits, or several that form a date, a time, a version or a range."""

_UNIT = (
    r"(?:[十拾佰仟亿億]|[万萬](?![圣聖科达達岁歲维維])|百(?![分度科货貨强強])"
    r"|千(?![米克瓦卡伏焦赫帕兆禧]|字[节節]|[万萬](?:[别別]|不[要能可]|要|[记記]|小心)))"
)
_UNITS = rf"(?:[{APPROXIMATION_MARKS}]?{_UNIT}){{1,3}}+"
_ARABIC = r"(?:[0-9]{1,3}+(?:,[0-9]{3}){1,4}+|[0-9]{1,15}+)(?:\.[0-9]{1,12}+)?"
_HAN_FRACTION = rf"[点點][{HAN_DIGITS}零]{{1,4}}+"
_COEFFICIENT = rf"(?:{_ARABIC}|[{HAN_DIGITS}](?:{_HAN_FRACTION})?|{_HAN_FRACTION})"
# 三万五 is 35,000, but 三万一个 is "30,000 each", and 三万两 is "30,000 taels".
_LAST_DIGITS = (
    r"(?:零?[0-9]{1,4}+(?![0-9年月日号號%A-Za-z]|[.,:/-][0-9])"
    r"|零?(?:[二三四五六七八九]|(?<=[十零])一|一(?!\p{Han})))"
)
_AMOUNT = (
    rf"(?:{_ARABIC} ?(?![十拾](?![万萬亿億]))(?!(?<=[0-9]{{4}} ?)[百千](?![万萬亿億元]))"
    rf"|[{HAN_DIGITS}](?:{_HAN_FRACTION})?|(?=十))"
    rf"{_UNITS}(?:零?{_COEFFICIENT}{_UNITS}){{0,15}}+{_LAST_DIGITS}?"
)
RANGE_SEPARATOR = r" ?[-–—~至到] ?"
AMOUNT = (
    rf"(?:(?=[-+−±\p{{Sc}}0-9A-Z])|(?<![{HAN_DIGITS}{HAN_UNITS}零〇几幾数數第周期统統唯之]))"
    rf"(?P<prefix>(?:{SIGN})?{CURRENCY}?)"
    rf"(?:(?P<minimum>{_ARABIC}|[{HAN_DIGITS}十百]{{1,5}}+){RANGE_SEPARATOR})?(?P<numeral>{_AMOUNT})"
)
"""A number with Han units, such as 3.5万 or 三万五千, or a range that shares them: 3至5万."""

FIRST_CHARACTER = (
    rf"[!-~\p{{Latin}}\p{{No}}\p{{Sc}}\p{{Extended_Pictographic}}\p{{Regional_Indicator}}"
    rf"−±μ⁺⁻₊₋{HAN_DIGITS}十]"
)
"""Every span starts with one of these."""
