"""TSV and CSV."""

import codecs
import csv
import io
from collections.abc import Sequence
from typing import IO, cast

from fairseq_stroke.corpus.readers.base import HEADER_ROW, Reader, Record
from fairseq_stroke.corpus.readers.delimited import FORMULA_START, DelimitedReader
from fairseq_stroke.corpus.readers.table import TableRow
from fairseq_stroke.corpus.writers.base import (
    WRITERS,
    Writer,
    choose_column_name,
    replace_separators,
)


@WRITERS.register(".tsv", ".tab", ".csv")
class DelimitedWriter(Writer):
    """Appends a column. A row is repeated for each of its translations."""

    def __init__(self, reader: Reader, stream: IO[bytes]) -> None:
        super().__init__(reader, stream)
        file = reader.file
        self._line_ending = "\r\n" if b"\r" in file.head else "\n"
        # Such a file is from Excel, which reads UTF-8 only after a byte-order mark.
        if file.head.startswith(codecs.BOM_UTF8) or codecs.lookup(file.encoding).name != "utf-8":
            stream.write(codecs.BOM_UTF8)

    def write_record(self, record: Record, translations: Sequence[str]) -> None:
        cells = list(cast(TableRow, record.payload).cells)
        if record.skip_reason == HEADER_ROW:
            translations = [choose_column_name(cells)]
        if not translations or not any(cells):
            self._write_cells(cells)
            return
        width = len(cast(DelimitedReader, self.reader).columns) or len(cells)
        cells = (cells + [""] * width)[:width]
        for translation in map(replace_separators, translations):
            is_formula = FORMULA_START.match(translation.lstrip('"'))
            self._write_cells([*cells, "'" + translation if is_formula else translation])

    def _write_cells(self, cells: list[str]) -> None:
        reader = cast(DelimitedReader, self.reader)
        text = io.StringIO()
        if reader.is_quoted:
            csv.writer(text, delimiter=reader.output_delimiter).writerow(cells)
        line = text.getvalue().removesuffix("\r\n") if reader.is_quoted else "\t".join(cells)
        self.stream.write((line + self._line_ending).encode())
