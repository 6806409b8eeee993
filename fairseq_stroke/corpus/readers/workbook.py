"""Excel workbooks."""

import re
import zlib
from collections.abc import Iterator
from contextlib import closing
from decimal import ROUND_HALF_UP, Decimal
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile

from fairseq_stroke.corpus.readers.base import READERS
from fairseq_stroke.corpus.readers.table import TableReader, TableRow
from fairseq_stroke.errors import InputError

MAX_UNPACKED_BYTES = 4 << 30

_PLAIN_NUMBER_FORMAT = re.compile(r"(?P<grouping>#,##)?0(\.(?P<decimals>0{1,9}))?(?P<percent>%?)")
_MAX_GENERAL_NUMBER = 1e11  # From here on, Excel displays scientific notation.


@READERS.register(".xlsx", ".xlsm")
class WorkbookReader(TableReader):
    """Reads each cell as Excel displays it, or marks it as a defect.

    Attributes:
        content: The file's bytes, which are compressed.
        sheet_title: The sheet that is read.
    """

    format_name = "Excel"
    signature = re.compile(r"PK\x03\x04(?s:.*?)xl/(work|_rels|theme|styles)")
    content = b""
    sheet_title = ""

    def read_table_rows(self) -> Iterator[TableRow]:
        import openpyxl

        name = self.file.name
        self.content = self.file.stream.read(MAX_UNPACKED_BYTES)
        stream = BytesIO(self.content)
        try:
            if sum(part.file_size for part in ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{name} unpacks to more than 4 GiB. Save it as CSV.")
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                yield from _read_sheet_rows(self._select_sheet(book))
        except (
            *(BadZipFile, zlib.error, OSError, EOFError, NotImplementedError, RuntimeError),
            *(LookupError, ValueError, TypeError, SyntaxError),
        ) as error:
            raise InputError(
                f"{name} is not a readable workbook ({error}). Save it again as .xlsx, or as CSV."
            ) from error

    def _select_sheet(self, book: Any) -> Any:
        filled_sheets = [sheet for sheet in book.worksheets if any(_read_sheet_rows(sheet))]
        sheets = [
            sheet for sheet in filled_sheets if self.file.options.sheet in (None, sheet.title)
        ]
        if len(sheets) != 1:
            titles = ", ".join(repr(sheet.title) for sheet in filled_sheets) or "none"
            raise InputError(
                f"{self.file.name}: the sheets with text are {titles}. Name one with --sheet."
            )
        self.sheet_title = sheets[0].title
        self.file.details.append(f"sheet {self.sheet_title!r}")
        return sheets[0]


def _read_sheet_rows(sheet: Any) -> Iterator[TableRow]:
    """Omit the empty cells and rows that formatting leaves beyond the end of the table."""
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs record too small a size.
    last_filled_number = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells, defects = [], {}
        for index, cell in enumerate(row):
            text = _format_cell(cell)
            if text is None:
                is_error = cell.data_type == "e"
                defects[index] = "error cell" if is_error else "date or formatted number cell"
            cells.append(unescape(text or ""))
        while cells and not cells[-1] and len(cells) - 1 not in defects:
            cells.pop()
        if cells:
            yield from (TableRow(blank, []) for blank in range(last_filled_number + 1, number))
            yield TableRow(number, cells, defects=defects)
            last_filled_number = number


def _format_cell(cell: Any) -> str | None:
    """Return the displayed text of `cell`, or None if it is an error or depends on the locale."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return None if cell.data_type == "e" else value
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return None
    if cell.number_format in ("General", "@"):
        text = f"{value:.11g}"
        return text if abs(value) < _MAX_GENERAL_NUMBER and "e" not in text else None
    if not (match := _PLAIN_NUMBER_FORMAT.fullmatch(cell.number_format)) or abs(value) > 1e15:
        return None
    number = Decimal(str(value)) * (100 if match["percent"] else 1)
    number = number.quantize(Decimal(10) ** -len(match["decimals"] or ""), ROUND_HALF_UP)
    return format(number, ",f" if match["grouping"] else "f") + match["percent"]
