"""The choice of a metric's tokenizer, and the checks that text is fit to be scored with it."""

import unicodedata
from collections.abc import Sequence

import regex

from fairseq_stroke.errors import InputError
from fairseq_stroke.languages import get_base_language, uses_tibetan_script

# These languages put no spaces between words, so sacreBLEU's default would score whole clauses.
_TOKENIZER_BY_LANGUAGE = {
    **dict.fromkeys(("zh", "yue"), "zh"),
    **dict.fromkeys(("ja", "th", "lo", "km", "my"), "char"),
}
_UNSPACED_LETTER = regex.compile(r"(?=\p{L})[\p{Han}\p{Tibetan}\p{Thai}\p{Hiragana}]")
_TOKENIZATION_ARTIFACT = regex.compile(r" \.$|&apos;|&quot;|@@ |▁")
_MIN_TOKENIZED_LINE_COUNT = 100  # As in sacreBLEU.


def choose_tokenizer_name(language: str) -> str:
    """Return the member of `METRIC_TOKENIZERS` that suits `language`."""
    if uses_tibetan_script(language):
        return "bo-syllable"
    return _TOKENIZER_BY_LANGUAGE.get(get_base_language(language), "13a")


def normalize_for_scoring(text: str) -> str:
    """Apply NFC to `text` and replace the non-breaking tsheg, so that equal text matches."""
    return unicodedata.normalize("NFC", text).replace("\u0f0c", "\u0f0b")


def check_language(language: str, references: Sequence[Sequence[str]]) -> None:
    """Raise `InputError` if `language` splits at spaces, but `references` are unspaced."""
    text = "".join(texts[0] for texts in references[:1000])
    unspaced_count = len(_UNSPACED_LETTER.findall(text))
    letter_count = sum(map(str.isalpha, text))
    if choose_tokenizer_name(language) == "13a" and 2 * unspaced_count > letter_count:
        raise InputError(
            "the references are in a script without spaces between words, which does not fit the "
            f"language {language!r}. Pass the translation's language, such as zh or bo, or choose "
            "a tokenizer with --tokenize."
        )


def describe_tokenized_text(lines: Sequence[str], origin: str) -> str | None:
    """Return a warning if half of `lines`, or 100 of them, look tokenized.

    Args:
        lines: Hypotheses or references.
        origin: The name of their file, for the warning.
    """
    line_count = sum(bool(_TOKENIZATION_ARTIFACT.search(line)) for line in lines)
    if line_count < max(1, min(_MIN_TOKENIZED_LINE_COUNT, len(lines) / 2)):
        return None
    return (
        f"{line_count:,} of the {len(lines):,} lines of {origin} end in a tokenized period (' .'), "
        "or hold escapes or subword markers. Detokenize them: scores of tokenized text are not "
        "comparable with sacreBLEU's published scores."
    )
