"""Text with one segment on each line: plain, with IWSLT's metadata, or with alternating sides."""

import re
from collections.abc import Iterator, Sequence

from fairseq_stroke.corpus.readers.base import BLANK_ROW, READERS, Reader, Record
from fairseq_stroke.corpus.schema.content import Column
from fairseq_stroke.errors import InputError

_IWSLT_METADATA = re.compile(
    r"\s*(</?doc\b[^>]*>|<(url|keywords|speaker|talkid|title|description|reviewer|translator)\b"
    r"[^>]*(/>|>.*</\2>))\s*"
)


@READERS.register(".lines")
class LineReader(Reader):
    """One side of a corpus. Every character of a line is text."""

    format_name = "plain text"

    def read_records(self) -> Iterator[Record]:
        if len(self.file.options.languages) > 1:
            raise InputError(
                f"{self.file.name} has no tabs, no ` ||| ` and no lines that alternate between "
                "two scripts, so it seems to hold one side. Pass one file for each side with "
                "--train-files, or name its format with --input-format."
            )
        self.file.may_hold_other_languages = False
        return (Record((line,)) for line in self.file.read_lines())


@READERS.register(".tags")
class TalkReader(LineReader):
    """IWSLT's train.tags files, in which lines of metadata surround each talk."""

    format_name = "IWSLT tags"
    signature = re.compile(r"(\s*<(doc|url|keywords|speaker|title)\b.*\n){1,6}\s*<talkid>\d+<")

    def read_records(self) -> Iterator[Record]:
        for record in super().read_records():
            is_metadata = _IWSLT_METADATA.fullmatch(record.texts[0])
            yield Record(skip_reason="metadata line") if is_metadata else record


@READERS.register(".alternating")
class AlternatingReader(Reader):
    """Each pair on two consecutive lines, as in UM-Corpus. Blank lines may separate pairs."""

    format_name = "alternating lines"

    def read_records(self) -> Iterator[Record]:
        languages = self.file.options.languages
        offsets = find_alternating_offsets(self.file.head_lines, languages)
        is_verifiable = offsets is not None and len(languages) > 1
        offsets = offsets or ([0, 1] if len(languages) > 1 else [int(not self.file.options.source)])
        self.file.details.append(f"{languages[0]} {('first', 'second')[offsets[0]]}")
        for number, pair in self._read_pairs():
            if not pair:
                yield Record(skip_reason=BLANK_ROW)
                continue
            texts = [pair[offset] for offset in offsets]
            if is_verifiable and _fit_languages([texts[1:], texts[:1]], languages):
                raise self._build_alignment_error(number)
            yield Record(texts)

    def _read_pairs(self) -> Iterator[tuple[int, Sequence[str]]]:
        is_double_spaced = _is_double_spaced(self.file.head_lines)
        first_line, number = None, 0
        for number, line in enumerate(self.file.read_lines(), 1):
            if not line.strip() and (first_line is None or is_double_spaced):
                yield number, ()
            elif first_line is None:
                first_line = line
            else:
                yield number, (first_line, line)
                first_line = None
        if first_line is not None:
            raise self._build_alignment_error(number)

    def _build_alignment_error(self, line_number: int) -> InputError:
        return InputError(
            f"{self.file.name}, line {line_number}: the languages no longer alternate. A line is "
            "missing or extra at or shortly before this one."
        )


def find_alternating_offsets(
    lines: Sequence[str], languages: Sequence[str], sample_sizes: Sequence[int] = (200, 4)
) -> list[int] | None:
    """Return each language's offset in a pair of lines, or None unless scripts determine it.

    Args:
        lines: The first lines of a file.
        languages: The requested languages.
        sample_sizes: The numbers of lines to try. If a line is missing, only the start alternates.
    """
    texts = [line for line in lines if line.strip()]
    for size in sample_sizes:
        orders = [
            offsets
            for offsets in ([0, 1], [1, 0])
            if _fit_languages([texts[offset:size:2] for offset in offsets], languages)
        ]
        if len(orders) == 1:
            return orders[0][: len(languages)]
    return None


def _fit_languages(sides: Sequence[Sequence[str]], languages: Sequence[str]) -> bool:
    return all(
        Column(0, texts).fits_language(language)
        for texts, language in zip(sides, languages, strict=False)
    )


def _is_double_spaced(lines: Sequence[str]) -> bool:
    return not any(a.strip() and b.strip() for a, b in zip(lines, lines[1:], strict=False))
