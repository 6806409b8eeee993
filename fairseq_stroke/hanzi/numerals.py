"""The values of numbers that are written with Han numerals, or with digits and 万 or 亿."""

import re
from decimal import Context, Decimal

HAN_DIGITS = "一二三四五六七八九两兩壹贰貳叁參肆伍陆陸柒捌玖"
"""The nonzero digits, with their financial forms."""
HAN_UNITS = "十拾百佰千仟万萬亿億"
APPROXIMATION_MARKS = "多余餘"
"""They mean "more than", as in 5000多万."""
EXACT_CONTEXT = Context(prec=200)
"""Has enough precision for any numeral of `_MAX_NUMERAL_LENGTH` characters in ordinary use."""
SCALE_EXPONENTS = {"trillion": 12, "billion": 9, "million": 6}

_MAX_NUMERAL_LENGTH = 40
_TO_ASCII = str.maketrans(
    HAN_DIGITS + "零〇点點", "123456789221223345667890" + "0..", APPROXIMATION_MARKS + ", "
)
_UNIT_EXPONENTS = dict(zip(HAN_UNITS, (1, 1, 2, 2, 3, 3, 4, 4, 8, 8), strict=True))
_TERM_PATTERN = re.compile(rf"(?=.)([0-9]*(?:\.[0-9]+)?)([{HAN_UNITS}]|$)")
_NUMERAL = rf"[{HAN_DIGITS}{HAN_UNITS}零〇0-9]"
_RUN_PATTERN = re.compile(
    rf"(?:{_NUMERAL}|(?<={_NUMERAL})(?:[点點.](?={_NUMERAL})|,(?=[0-9]{{3}})"
    rf"|[{APPROXIMATION_MARKS} ](?=[万萬亿億])))+"
)
_ADJACENT_DIGITS_PATTERN = re.compile(rf"(.*?)([{HAN_DIGITS}])([{HAN_DIGITS}])(.*)")
_DIGIT_SEQUENCE_PATTERN = re.compile(f"[^点點]*[{HAN_DIGITS}][{HAN_DIGITS}零〇]")
_CONTRACTIONS = str.maketrans({"廿": "二十", "卅": "三十", "○": "〇"})
_NON_NUMBER_PATTERN = re.compile(rf"(?<!{_NUMERAL})(?:[百千]分之|[万萬]一(?!{_NUMERAL}))")


def parse_numeral(text: str) -> Decimal | None:
    """Return the exact value of `text`, such as 三万五 or 1亿2000万; None if it is malformed."""
    if len(text) > _MAX_NUMERAL_LENGTH or _DIGIT_SEQUENCE_PATTERN.match(text):
        return None
    text = text.translate(_TO_ASCII)
    terms = _TERM_PATTERN.findall(text)
    if not terms or "".join(map("".join, terms)) != text:
        return None
    stack: list[tuple[Decimal, int]] = []  # Values and their unit exponents, in decreasing order.
    for digits, unit in terms:
        value, exponent = Decimal(digits or 0), _UNIT_EXPONENTS.get(unit, 0)
        if not unit and stack and len(digits) == 1:
            exponent = stack[-1][1] - 1  # 三万五 is short for 三万五千.
        elif unit:
            while stack and stack[-1][1] < exponent + (not digits and exponent >= 4):
                value = EXACT_CONTEXT.add(value, stack.pop()[0])
            if not value and (exponent == 1 or not (stack or digits)):
                value = Decimal(1)
        value = value.scaleb(exponent, EXACT_CONTEXT)
        if stack and not 0 < value < 10 ** stack[-1][1]:
            return None
        stack.append((value, exponent))
    total = Decimal(0)
    for value, _ in stack:
        total = EXACT_CONTEXT.add(total, value)
    return total


def format_decimal(value: Decimal, exponent: int = 0, separator: str = "") -> str:
    """Write `value` / 10 ** `exponent` without trailing zeros, with `separator` at thousands."""
    scaled = value.scaleb(-exponent, EXACT_CONTEXT).normalize(EXACT_CONTEXT)
    return format(scaled, ",f").replace(",", separator)


def find_number_values(text: str) -> set[str]:
    """Return the numbers that a translation may write in digits for the Han numerals of `text`.

    Args:
        text: Normalized source text.

    Returns:
        Numbers without thousands separators, with "." as the decimal point. A value of a million
        or more also gives its coefficient: 十四亿 gives 1400000000, 1400 and 1.4.
    """
    text = _NON_NUMBER_PATTERN.sub(" ", text.translate(_CONTRACTIONS))
    numbers: set[str] = set()
    for match in _RUN_PATTERN.finditer(text):
        run, suffix = match[0], text[match.end() : match.end() + 3]
        if len(run) > _MAX_NUMERAL_LENGTH:
            continue
        if not run.isascii():
            numbers |= _list_readings(run)
        hour, *minutes = re.split("[点點]", run + suffix[:1] * (suffix[:1] in "点點"))
        if minutes:
            numbers |= _list_time_readings(hour, minutes[0], suffix)
        elif value := parse_numeral(run):
            numbers |= set(map(format_decimal, _list_derived_values(value, suffix)))
    return numbers


def _list_readings(run: str) -> set[str]:
    """Return the numbers that one `run` of numerals can denote."""
    readings, values = set(), [parse_numeral(run)]
    if (digits := run.translate(_TO_ASCII)).isdecimal():
        readings.add(digits)  # Digit by digit, as in 一九八五.
    if (
        values[0] is None
        and (len(run) == 2 or not readings)
        and (match := _ADJACENT_DIGITS_PATTERN.fullmatch(run))
    ):
        # Adjacent digits are alternatives: 三四十 is 30 or 40.
        values = [parse_numeral(match[1] + digit + match[4]) for digit in match.group(2, 3)]
    for value in values:
        if value is not None:
            exponents = [exponent for exponent in SCALE_EXPONENTS.values() if value >= 10**exponent]
            readings |= {format_decimal(value, exponent) for exponent in (0, *exponents)}
    return readings


def _list_time_readings(hour: str, minute: str, suffix: str) -> set[str]:
    """Return the numbers of the time `hour`点`minute`, which the text `suffix` follows."""
    hour_value = parse_numeral(hour)
    if hour_value is None or hour_value > 24 or re.search("[万萬亿億]", minute):
        return set()
    hours = {int(hour_value), int(hour_value) % 12 or 12, int(hour_value) % 12 + 12}
    minute_value = int(parse_numeral(minute) or 0)
    if suffix.startswith("刻"):
        minute_value *= 15
    elif suffix[1:].startswith("半") and not minute:
        minute_value = 30
    return {*map(str, hours), f"{int(hour_value):02}", f"{minute_value:02}"} | (
        {str(minute_value)} if minute_value else set()
    )


def _list_derived_values(value: Decimal, suffix: str) -> list[Decimal]:
    """Return the values that the word at the start of `suffix` makes of `value`."""
    if suffix.startswith("年代") and value < 100:
        return [1900 + value, 2000 + value]
    if suffix.startswith(("成", "折")) and value < 100:  # Tenths; 七折 is also 30% off.
        percent = value * 10 if value < 10 else value
        return [percent, 100 - percent] if suffix[0] == "折" else [percent]
    if suffix.startswith("半") and value == 1:
        return [Decimal(50)]
    return [value + Decimal("0.5")] if suffix[1:2] == "半" else []
