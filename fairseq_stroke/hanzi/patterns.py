"""Pattern fragments for the `regex` module that normalization and span detection must agree on."""

_PICTOGRAPH = r"\p{Extended_Pictographic}"
_EMOJI_ELEMENT = rf"{_PICTOGRAPH}[\ufe0e\ufe0f\p{{Emoji_Modifier}}\U000e0020-\U000e007f]*+"
KEYCAP = r"[0-9#*]\ufe0f?\u20e3"
EMOJI = rf"(?:{_EMOJI_ELEMENT}(?:\u200d{_EMOJI_ELEMENT})*+|\p{{Regional_Indicator}}|{KEYCAP})"
"""One emoji with its modifiers, selectors and joiners, or half of a flag."""

URL_START = r"(?:(?<![A-Za-z])[A-Za-z][A-Za-z0-9]{1,15}+://|(?<![A-Za-z0-9])www\.)"
URL_CHARACTER = r"[\p{Latin}0-9\-._~:/?#@!$&'*+,;=%|]"
# Chinese prose follows a URL without a space, so Han characters count only in these positions.
URL_HAN = r"(?:(?<==|/wiki/|/item/)\p{Han}++|(?<=/)\p{Han}{1,40}+(?=/|\.[a-z]{2,4}\b))"
