"""Splitting of normalized text into sentences and clauses."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import regex

from fairseq_stroke.tokenizers.spans import Span, SpanKind

# In the masked text, these replace a span's punctuation, and markup that ends a sentence.
_MASK, _TRAILING_MASK = "_", "\x00"
_PUNCTUATION_PATTERN = regex.compile(r"[^\p{L}\p{N}]")
_CONTENT_PATTERN = regex.compile(r"[\p{L}\p{N}]")

_TERMINATORS = "。!?.།༎।؟"
_CLOSING = rf"(?: ?[”’」』》〉】)\]»{_TRAILING_MASK}]|'(?!\p{{L}})|(?<=[.。!?])[“\x22](?= |$))"
_SENTENCE_END_PATTERN = regex.compile(
    rf"(?P<terminator>[{_TERMINATORS}]++(?: [།༎]++)*+)(?:{_CLOSING}[{_TERMINATORS}]*+)*+"
)
_CLAUSE_END_PATTERN = regex.compile(
    rf"(?:[、;،།༎༔]|(?<![0-9])[,:]|[,:](?![0-9])|\.{{3}}|——|(?<=\p{{Han}}) (?=\p{{Han}}{{4}}))"
    rf"(?:[,、;:{_TERMINATORS}]| [།༎]|{_CLOSING})*+"
)
_QUOTED_PATTERN = regex.compile(r'"([^"]*+)"')
_ENCLOSED_PATTERN = regex.compile(
    r"《[^《》]{1,100}+》|(?<=[\p{L}\p{N}_》”」] ?)"
    r"(?:\([^()]{1,200}+\)|(?<![说說问問道称稱曰言示] ?)(?:“[^“”。]{1,30}+”|「[^「」。]{1,30}+」))"
)
_ABBREVIATION_PATTERN = regex.compile(
    r"(?<=(?<!\p{Latin})(?:(?<![\p{Han}0-9'’_])\p{Lu}|\p{Latin}[._]\p{Latin}|Mrs?|Ms|Mme|Dr"
    r"|Prof|St|Mt|[JS]r|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt|Capt|Inc|Ltd|Co|Corp|Ph[._]D|vs?|cf|al"
    r"|approx|bzw|ca|Sra|Det|Sens|Reps))\."
    r"|(?<=(?<!\p{Latin})(?:No|Nr|[Ff]ig|[Vv]ol|pp?|Art|Jan|Feb|Aug|Sept?|Oct|Nov|Dec))\. ?[0-9]"
    r"|(?<=etc)\. ?\P{Lu}(?<! )"
    # An ordinal in a German date, and the number of a list item.
    r"|(?<=[0-9])\. (?:Januar|Februar|März|April|Mai|Ju[nl]i|August|\w{3,6}[eo]m?ber)\b"
    r"|(?<=(?:^|[:;。!?] ?)(?:[0-9]{1,3}|[a-z一二三四五六七八九十]{1,2}))\."
    r"|(?<= [0-9]{1,2})\.\p{Han}"
)
_CAPITAL_PATTERN = regex.compile(r" \p{Lu}")
_CONTINUATION_PATTERN = regex.compile(r" ?[,、;:=]| \p{Ll}| ?(?:ཞེས|ཅེས)")
_ATTRIBUTION_PATTERN = regex.compile(
    r" ?(?:と|って|的(?![确確])"
    r"|[^。!?,:“「]{0,24}?(?:[说說问問道喊叫答想称稱嚷吼]|表示|指出|补充|補充|解释|解釋|回应|回應)"
    r"[着著了道]?[我你他她]?[们們]? ?(?:[。.,]|$)"
    r"|[^།]{0,20}?(?:བཤད|ཟེར|དྲིས|གསུངས)[^།]{0,6}།"
    r"|(?:\p{Lu}\w*+ ){1,3}(?:said|asked|replied|shouted|cried|added)[.,])"
)
# A Tibetan clause that ends with one of these particles continues after its shad.
_CONNECTIVE_PATTERN = regex.compile(
    r"(?<=(?:^|[་ ])(?:དང|ནས|ལས|ཏེ|སྟེ|ཞིང|ཅིང|ཤིང|ནི|ན|ལ|ཀྱང|ཡང|པས|བས|པར|བར|ཕྱིར|དུ|ཏུ|སུ|ཀྱིས|གྱིས|གིས)[་༌]?)"
)


def split_sentences(text: str, spans: Sequence[Span]) -> list[tuple[int, int]]:
    """Split a line into sentences, in linear time.

    Args:
        text: One normalized line.
        spans: `find_spans(text)`. No boundary falls inside a span.

    Returns:
        Ordered (start, end) offsets into `text`, which cover everything but the spaces between
        sentences. Closing marks, and the attribution of a quotation, stay with their sentence.
    """
    masked_text = _mask_spans(text, spans)
    return _build_ranges(text, _find_sentence_ends(masked_text))


def split_clauses(text: str, spans: Sequence[Span]) -> list[tuple[int, int]]:
    """Split `text` as `split_sentences` does with `spans`, and also at each clause delimiter."""
    masked_text = _mask_spans(text, spans)
    clause_ends = (match.end() for match in _CLAUSE_END_PATTERN.finditer(masked_text))
    return _build_ranges(text, sorted({*clause_ends, *_find_sentence_ends(masked_text)}))


def _mask_spans(text: str, spans: Sequence[Span]) -> str:
    """Return `text` at the same length, with no punctuation in `spans` and with paired quotes."""
    parts, position = [], 0
    for span in spans:
        masked = _PUNCTUATION_PATTERN.sub(_MASK, text[span.start : span.end])
        is_emoji = not span.text.startswith(("<", "[", "{"))
        if span.kind is SpanKind.MARKUP and (is_emoji or span.text[1] == "/"):
            masked = _TRAILING_MASK * len(masked)
        parts += [text[position : span.start], masked]
        position = span.end
    masked_text = "".join(parts) + text[position:]
    return _QUOTED_PATTERN.sub(r"“\1”", masked_text) if '"' in masked_text else masked_text


def _find_sentence_ends(text: str) -> Iterator[int]:
    """Yield the offset after each sentence of the masked `text`, except the last."""
    matches = [match for match in _SENTENCE_END_PATTERN.finditer(text) if match.end() < len(text)]
    if not matches:
        return
    # A title, or a short parenthesis or quotation inside a sentence, is part of that sentence.
    is_enclosed = bytearray(len(text))
    for match in _ENCLOSED_PATTERN.finditer(text):
        if not match[0].endswith("。)"):
            is_enclosed[match.start() : match.end()] = b"\1" * len(match[0])
    for match in matches:
        if not is_enclosed[match.start()] and _ends_sentence(text, match):
            yield match.end()


def _ends_sentence(text: str, match: "regex.Match[str]") -> bool:
    """Return whether `match`, of `_SENTENCE_END_PATTERN` in `text`, ends a sentence."""
    start, end = match.span()
    terminator, previous, following = (
        match["terminator"],
        text[start - 1 : start],
        text[end : end + 2],
    )
    if terminator != "。":
        # The mark itself can be the topic, as in 以 . 开头 and '?'.
        is_quoted = previous in "“‘「([" or previous == text[start + 1] == "'"
        is_symbol = previous == " " and (terminator == "." or following[0] != " ")
        is_symbol = is_symbol and terminator.isascii() and not _CAPITAL_PATTERN.match(text, end)
        if is_quoted or is_symbol or _CONTINUATION_PATTERN.match(text, end):
            return False
    if regex.search("[”’」』»]", match[0]) and _ATTRIBUTION_PATTERN.match(text, end):
        return False
    if terminator[0] in "།༎":
        return len(terminator) > 1 or not _CONNECTIVE_PATTERN.match(text, start)
    if terminator == ".":
        is_joined = previous.isascii() and following[0].isascii() and following[0] != " "
        return not is_joined and not _ABBREVIATION_PATTERN.match(text, start)
    if not terminator.strip(".") or terminator == "。。。":  # An ellipsis.
        return end > match.end("terminator") or bool(_CAPITAL_PATTERN.match(text, end))
    return True


def _build_ranges(text: str, boundaries: Iterable[int]) -> list[tuple[int, int]]:
    """Split `text` at `boundaries`, attach parts without content to a neighbor, and trim spaces."""
    ranges: list[tuple[int, int]] = []
    has_content = False
    for start, end in pairwise([0, *boundaries, len(text)]):
        part = text[start:end]
        if not part.strip():
            continue
        start, end = end - len(part.lstrip()), start + len(part.rstrip())
        part_has_content = bool(_CONTENT_PATTERN.search(part))
        if ranges and not (has_content and part_has_content):
            start = ranges.pop()[0]
        ranges.append((start, end))
        has_content |= part_has_content
    return ranges
