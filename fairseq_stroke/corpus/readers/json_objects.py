"""JSON Lines, and JSON documents that hold an array of rows."""

import json
import re
from collections.abc import Iterator

from fairseq_stroke.corpus.readers.base import READERS
from fairseq_stroke.corpus.readers.objects import ObjectReader
from fairseq_stroke.errors import InputError


class _SpelledFloat(float):
    """A number whose text is as in the file: 1.50 does not become 1.5."""

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __str__(self) -> str:
        return "" if self._spelling == "NaN" else self._spelling  # pandas' missing value.


@READERS.register(".jsonl", ".ndjson", ".json")
class JsonReader(ObjectReader):
    """Reads either layout under each suffix.

    Attributes:
        document: The parsed file, or None for JSON Lines. A row's payload is its object in
            `document`, or its line.
    """

    format_name = "JSON"
    signature = re.compile(r'\s*(\[\s*\{\s*"|\{\s*"[^"\n]*"\s*:.*\}\s*\n\s*(\{\s*"|\Z))')
    document: object = None

    def read_objects(self) -> Iterator[tuple[int, object, object]]:
        if self._has_one_value_per_line():
            for number, line in enumerate(self.file.read_lines(), 1):
                if line.strip():
                    yield number, self._parse_json(line, number - 1), line
            return
        self.document = self._parse_json(self.file.read_text(), 0)
        for number, value in enumerate(_find_rows(self.document), 1):
            yield number, value, value

    def _has_one_value_per_line(self) -> bool:
        lines = [line.strip() for line in self.file.head_lines if line.strip()]
        if len(lines) == 1 and lines[0].startswith("{"):  # One row, or a whole minified document?
            value = self._parse_json(lines[0], 0)
            return _find_rows(value) == [value]
        is_complete = len(lines) > 1 and lines[0][0] + lines[0][-1] in ("{}", "[]", '""')
        return is_complete or not self.file.head.strip()

    def _parse_json(self, text: str, line_offset: int) -> object:
        try:
            return json.loads(text, parse_float=_SpelledFloat, parse_constant=_SpelledFloat)
        except (RecursionError, ValueError) as error:
            line_number = line_offset + min(getattr(error, "lineno", 1), text.count("\n") or 1)
            is_too_deep = isinstance(error, RecursionError)
            cause = "nested too deeply" if is_too_deep else getattr(error, "msg", error)
            raise InputError(
                f"{self.file.name}, line {line_number}: not valid JSON ({cause}). Expected an "
                "array of objects, or one object on each line."
            ) from error


def _find_rows(document: object) -> list[object]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return [document]
    values = list(document.values())
    arrays = [value for value in values if isinstance(value, list)]
    if len(arrays) == len(values) > 1 and len(set(map(len, arrays))) == 1:  # An array per column.
        return [dict(zip(document, row, strict=True)) for row in zip(*arrays, strict=True)]
    if len(arrays) == 1 and arrays[0] and all(isinstance(row, dict | list) for row in arrays[0]):
        return arrays[0]  # {"data": [...]}
    has_id_keys = len(values) > 1 and all(key[-1:].isdecimal() for key in document)
    return values if has_id_keys and all(isinstance(row, dict) for row in values) else [document]
