"""TSV, CSV, and lines whose columns are separated by ` ||| `."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from fairseq_stroke.corpus.readers.base import READERS, Record
from fairseq_stroke.corpus.readers.table import SAMPLE_ROWS, TableReader, TableRow
from fairseq_stroke.corpus.schema.labels import Role
from fairseq_stroke.corpus.scripts import LETTER
from fairseq_stroke.errors import InputError

FORMULA_START = re.compile(r"(?![+-]?[\d.,]+$)\s*[=+@-]")
"""Matches text that a spreadsheet would evaluate. A leading apostrophe keeps it text."""
TRIPLE_BAR = re.compile(r"\s?\|\|\|\s?")

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*)"(?![^\t\n])')


class DelimitedReader(TableReader):
    """A table in a text file.

    Attributes:
        delimiter: The character between cells.
        output_delimiter: The same, or a comma for a CSV file with one column.
        is_quoted: Whether cells follow the quoting rules of CSV.
    """

    delimiter = output_delimiter = "\t"
    is_quoted = False

    @property
    def requires_equal_widths(self) -> bool:
        return True

    def read_records(self) -> Iterator[Record]:
        records = super().read_records()
        return map(self._unescape_formula, records) if self.file.options.is_hypothesis else records

    def _unescape_formula(self, record: Record) -> Record:
        """Remove the apostrophe that `translate` puts before a translation such as "- Hi"."""
        text = record.texts[0] if record.texts else ""
        is_escaped = text.startswith("'") and FORMULA_START.match(text, 1)
        if is_escaped and self.columns[self.selected_indices[0]].label.role == Role.HYPOTHESIS:
            return record._replace(texts=[text[1:]])
        return record

    def _parse_quoted_rows(self, lines: Iterable[str], line_offset: int = 0) -> Iterator[TableRow]:
        self.is_quoted = True
        parser, line_number = _build_csv_parser(lines, self.delimiter, True), line_offset + 1
        try:
            for cells in parser:
                yield TableRow(line_number, cells)
                line_number = line_offset + parser.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.file.name}, line {line_number}: a quoted cell is malformed ({error}). "
                "Export the file again."
            ) from error


@READERS.register(".tsv", ".tab")
class TsvReader(DelimitedReader):
    """Tab-separated values. The first block of lines with a `"` decides whether it is quoting."""

    format_name = "TSV"

    def read_table_rows(self) -> Iterator[TableRow]:
        lines, line_count, is_decided = self.file.read_lines(), 0, False
        while block := list(islice(lines, SAMPLE_ROWS)):
            if not is_decided and (quote_count := sum(line.count('"') for line in block)):
                is_decided = True
                for line in islice(lines, SAMPLE_ROWS if quote_count % 2 else 0):
                    block.append(line)  # Read to the end of an open cell.
                    if line.count('"') % 2:
                        break
                if _has_spreadsheet_quoting(block):
                    yield from self._parse_quoted_rows(chain(block, lines), line_count)
                    return
            for number, line in enumerate(block, line_count + 1):
                yield TableRow(number, line.split("\t"))
            line_count += len(block)


@READERS.register(".csv")
class CsvReader(DelimitedReader):
    """Values separated by commas, semicolons or tabs."""

    format_name = "CSV"

    def read_table_rows(self) -> Iterator[TableRow]:
        lines = self.file.read_lines()
        sample = list(islice(lines, SAMPLE_ROWS))
        counts = {delimiter: count_regular_rows(sample, delimiter) for delimiter in "\t;,"}
        # On a tie the rarer character wins, since text may well hold a comma in every row.
        self.delimiter = self.output_delimiter = max(counts, key=counts.__getitem__)
        has_one_column = 2 * counts[self.delimiter] < sum(map(bool, sample))
        if has_one_column and len(self.file.options.languages) == 1:
            self.delimiter, self.output_delimiter = "\t", ","  # Any commas are text.
        return self._parse_quoted_rows(chain(sample, lines))


@READERS.register(".bitext")
class TripleBarReader(DelimitedReader):
    """`source ||| target`, the input format of fast_align and cdec."""

    format_name = "lines with |||"

    def read_table_rows(self) -> Iterator[TableRow]:
        for number, line in enumerate(self.file.read_lines(), 1):
            yield TableRow(number, TRIPLE_BAR.split(line))


def count_regular_rows(lines: Iterable[str], delimiter: str) -> int:
    """Return how many of `lines` have the most common cell count above 1, with `delimiter`."""
    rows = (next(_build_csv_parser([line], delimiter, False)) for line in lines)
    widths = Counter(map(len, rows))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _build_csv_parser(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    terminated_lines = (line.replace("\r", " ") + "\n" for line in lines)
    return csv.reader(
        terminated_lines, delimiter=delimiter, strict=strict, skipinitialspace=delimiter != "\t"
    )


def _has_spreadsheet_quoting(lines: list[str]) -> bool:
    """Return whether a leading `"` in the TSV `lines` is quoting, and not text.

    A spreadsheet leaves no quote outside a quoted cell, and quotes a cell for a reason: it holds a
    quote or a line break, or every cell is quoted, or (in Excel) every cell with a comma.
    """
    text = "\n".join(lines)
    quoted_cells, unquoted_text = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if '"' in unquoted_text:
        return False
    is_ragged = len({line.count("\t") for line in lines if line.strip()}) > 1
    quotes_commas = "," not in unquoted_text and all("," in cell for cell in quoted_cells)
    return (
        any('""' in cell or ("\n" in cell and is_ragged) for cell in quoted_cells)
        or not LETTER.search(unquoted_text)
        or (len(quoted_cells) > 1 and quotes_commas)
    )
