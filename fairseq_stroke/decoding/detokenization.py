"""From search results to finished text: restoring spans, replacing <unk> and joining sentences."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import regex
from fairseq.data import Dictionary
from fairseq.data.data_utils import post_process

from fairseq_stroke.constants import BOS, EOS, PAD, UNK
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.copy_placeholders import PLACEHOLDER_SUBWORDS
from fairseq_stroke.data.placeholders import PLACEHOLDER_PATTERN, PLACEHOLDERS, is_placeholder
from fairseq_stroke.decoding.constraints import DIGITS, SentenceConstraints
from fairseq_stroke.decoding.history import SearchResult
from fairseq_stroke.decoding.source_encoding import SourceSentence
from fairseq_stroke.hanzi.pinyin import transliterate_word
from fairseq_stroke.hanzi.strokes import HAN_PATTERN

_MARKER = next(iter(PLACEHOLDERS))
_CLOSING_TAG = re.compile(r"</([\w:-]+)")
_OPENING_TAG = re.compile(r"<\w[^<>]*(?<!/)>")
_ENDS_IN_OPENING_TAG = regex.compile(f"{_OPENING_TAG.pattern}$", regex.REVERSE)
_ENDS_IN_WORD = regex.compile(r"[\p{Latin}\p{N}]$", regex.REVERSE)
_STARTS_WITH_WORD = regex.compile(r"[\p{Latin}\p{N}]")
_NUMBER_SUFFIX = re.compile(r"(st|nd|rd|th|s)\b")
_ENDS_IN_SEPARATOR = regex.compile(r"[0-9][:/]$|\w[.,;!?]$", regex.REVERSE)
_CONTINUES_NUMBER = re.compile(r"[.,:/][0-9]")


@dataclass(frozen=True)
class Hypothesis:
    """A translation of one line.

    Attributes:
        text: The finished text.
        score: The mean natural log-probability of a token, if the length penalty is 1.
        tokens: The target tokens, with each span's text in place of its placeholder, and </s>.
        result: The token IDs, their scores and the attention weights.
    """

    text: str
    score: float
    tokens: list[str] = field(repr=False)
    result: SearchResult = field(repr=False, compare=False)


def detect_subword_marker(tokens: Sequence[str]) -> str | None:
    """Return the value of --post-process that a dictionary's `tokens` call for, if any."""
    sample = tokens[:5000]
    if sum(token.endswith("@@") and len(token) > 2 for token in sample) * 100 > len(sample):
        return "@@ "
    is_sentencepiece = sum(token.startswith("▁") for token in sample) * 100 > len(sample)
    return "sentencepiece" if is_sentencepiece else None


class Detokenizer:
    """Turns one model's search results into hypotheses."""

    def __init__(self, bundle: PreprocessingBundle, dictionary: Dictionary, copy_unk: bool) -> None:
        """
        Args:
            bundle: The model's bundle.
            dictionary: The target dictionary.
            copy_unk: Whether to replace <unk> with the source word that has the most attention.
        """
        self._target = bundle.target
        self._vocabulary = bundle.vocabularies[1]
        self._subword_marker = None if bundle.target else detect_subword_marker(self._vocabulary)
        self.copies_unk = copy_unk and not bundle.has_subword_target
        self._keeps_han = self.copies_unk and _uses_han(dictionary)
        language = bundle.target.language if bundle.target else ""
        self._separator = "" if language in ("zh", "ja") else " "

    def detokenize_ids(self, token_ids: Sequence[int]) -> str:
        """Return the text of `token_ids`, without restoring any span."""
        kept_ids = (index for index in token_ids if index not in (BOS, PAD, EOS))
        return self._detokenize([self._vocabulary[index] for index in kept_ids])

    def has_invented_number(self, result: SearchResult, constraints: SentenceConstraints) -> bool:
        """Return whether `result` spells a number that `constraints` does not account for."""
        if constraints.numbers is None or constraints.allowed_ids.isdisjoint(
            result.tokens.tolist()
        ):
            return False
        text = self.detokenize_ids(result.tokens.tolist())
        return not constraints.numbers.issuperset(DIGITS.findall(text))

    def build_hypothesis(self, result: SearchResult, sentence: SourceSentence) -> Hypothesis:
        """Detokenize `result`, the translation of `sentence`.

        Each span occurs exactly once in the text, even if the search could not enforce that
        because of a length limit, a prefix or a lexical constraint.
        """
        pending: defaultdict[str, list[str]] = defaultdict(list)
        for placeholder, text in sentence.spans.values():
            pending[placeholder].append(text)
        tokens, span_texts = [], {}
        for index, token_id in enumerate(result.tokens[:-1].tolist()):
            token = self._vocabulary[token_id]
            if is_placeholder(token) or token in PLACEHOLDER_SUBWORDS:
                span_texts[index] = pending[token].pop(0) if pending[token] else ""
            elif token_id == UNK and self.copies_unk and result.attention is not None:
                token = self._copy_attended_word(result.attention[:-1, index], sentence)
            tokens.append(token)
        _reorder_closing_tags(span_texts)
        marked = [_MARKER if index in span_texts else token for index, token in enumerate(tokens)]
        text = self._detokenize([token for token in marked if token not in ("<s>", "")])
        missing = [text for texts in pending.values() for text in texts]
        text = _substitute_spans(
            text + f" {_MARKER}" * len(missing), [*span_texts.values(), *missing]
        )
        display_tokens = [span_texts.get(index, token) for index, token in enumerate(tokens)]
        return Hypothesis(text, result.score, [*display_tokens, "</s>"], result)

    def join_hypotheses(
        self, parts: Sequence[Hypothesis], length_penalty: float, keep_attention: bool
    ) -> Hypothesis:
        """Concatenate the translations of a line's sentences.

        Args:
            parts: One hypothesis for each sentence.
            length_penalty: Normalizes the joint score.
            keep_attention: Whether to build the attention matrix, which is quadratic in the length.
        """
        if len(parts) == 1:
            return parts[0]
        results = [part.result for part in parts]
        token_ids = np.concatenate([*(result.tokens[:-1] for result in results), [EOS]])
        eos_score = sum(result.token_scores[-1] for result in results)
        token_scores = np.concatenate([*(r.token_scores[:-1] for r in results), [eos_score]])
        score = float(token_scores.sum()) / len(token_ids) ** length_penalty
        blocks = [result.attention[:-1, :-1] for result in results if result.attention is not None]
        attention = (
            _build_block_diagonal(blocks)
            if keep_attention and len(blocks) == len(results)
            else None
        )
        return Hypothesis(
            self._separator.join(part.text for part in parts if part.text),
            score,
            [*(token for part in parts for token in part.tokens[:-1]), "</s>"],
            SearchResult(token_ids.astype(int), score, token_scores.astype(np.float32), attention),
        )

    def _detokenize(self, tokens: list[str]) -> str:
        if self._target:
            return self._target.decode(tokens)
        return post_process(" ".join(tokens), self._subword_marker or "none")

    def _copy_attended_word(self, weights: np.ndarray, sentence: SourceSentence) -> str:
        """A span is excluded, since its placeholder already puts it in the translation."""
        weights = weights.copy()
        weights[list(sentence.spans)] = -1
        word = sentence.words[int(weights.argmax())]
        return word if self._keeps_han or not HAN_PATTERN.search(word) else transliterate_word(word)


def build_verbatim_hypothesis(text: str) -> Hypothesis:
    """Return `text` as a hypothesis of one token, for a source of one token."""
    result = SearchResult(np.array([UNK, EOS]), 0.0, np.zeros(2, np.float32), np.eye(2))
    return Hypothesis(text, 0.0, [text, "</s>"], result)


def _substitute_spans(text: str, span_texts: Sequence[str]) -> str:
    """Replace the markers in `text`, adding a space wherever a neighbor would alter a span."""
    if not span_texts:
        return PLACEHOLDER_PATTERN.sub("", text)
    result, *following_texts = text.split(_MARKER)
    for span_text, following in zip(span_texts, following_texts, strict=False):
        if _OPENING_TAG.fullmatch(span_text) and following.startswith(" "):
            # Training moves the space before an opening tag behind it.
            result, following = (
                result + " " * (not _ENDS_IN_OPENING_TAG.search(result)),
                following[1:],
            )
        result += " " * _would_merge(result, span_text) + span_text
        is_suffix = result[-1:].isdigit() and _NUMBER_SUFFIX.match(following)
        is_link = "://" in span_text and span_text[0] != "<" and following[:2].strip(" .,;:!?)\"'")
        needs_space = not is_suffix and _would_merge(result, following)
        result += " " * bool(needs_space or (is_link and following[:1] != " ")) + following
    return " ".join(result.split())


def _would_merge(left: str, right: str) -> bool:
    left = left[-2:]
    return bool(
        (_ENDS_IN_WORD.search(left) and _STARTS_WITH_WORD.match(right))
        or (_ENDS_IN_SEPARATOR.search(left) and _STARTS_WITH_WORD.match(right))
        or (left[-1:].isdigit() and _CONTINUES_NUMBER.match(right))
    )


def _reorder_closing_tags(span_texts: dict[int, str]) -> None:
    """Swap a closing tag with its opening tag if the model has put that later."""
    indices = list(span_texts)
    for position, index in enumerate(indices):
        if closing := _CLOSING_TAG.match(span_texts[index]):
            opening = re.compile(rf"<{re.escape(closing[1])}[\s>]")
            earlier = [span_texts[other] for other in indices[:position]]
            if sum(bool(opening.match(text)) for text in earlier) > earlier.count(
                span_texts[index]
            ):
                continue
            for other in indices[position + 1 :]:
                if opening.match(span_texts[other]):
                    span_texts[index], span_texts[other] = span_texts[other], span_texts[index]
                    break


def _build_block_diagonal(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Combine the sentences' attention weights, and align the final </s> with the source's."""
    from scipy.linalg import block_diag  # Slow to import, and only alignments need it.

    return block_diag(*blocks, np.ones((1, 1))).astype(np.float32)


def _uses_han(dictionary: Dictionary) -> bool:
    """Return True for Chinese or Japanese, and False for English that quotes a few characters."""
    entries = zip(dictionary.symbols, dictionary.count, strict=True)
    han_count = sum(count for word, count in entries if HAN_PATTERN.search(word))
    return 10 * han_count > sum(dictionary.count)
