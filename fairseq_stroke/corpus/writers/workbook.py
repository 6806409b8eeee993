"""Excel workbooks."""

from collections.abc import Sequence
from io import BytesIO
from typing import IO, cast
from zipfile import ZipFile

from fairseq_stroke.corpus.readers.base import HEADER_ROW, Reader, Record
from fairseq_stroke.corpus.readers.table import TableRow
from fairseq_stroke.corpus.readers.workbook import WorkbookReader
from fairseq_stroke.corpus.writers.base import WRITERS, Writer, choose_column_name
from fairseq_stroke.errors import InputError

_MAX_CELL_CHARACTERS = 32_767


@WRITERS.register(".xlsx", ".xlsm")
class WorkbookWriter(Writer):
    """Adds a column of text cells to the sheet, and keeps the other cells, styles and sheets."""

    supports_nbest = False

    def __init__(self, reader: Reader, stream: IO[bytes]) -> None:
        super().__init__(reader, stream)
        self._texts_by_row_number: dict[int, str] = {}

    def write_record(self, record: Record, translations: Sequence[str]) -> None:
        row = cast(TableRow, record.payload)
        if record.skip_reason == HEADER_ROW:
            translations = [choose_column_name(row.cells)]
        if translations and len(translations[0]) > _MAX_CELL_CHARACTERS:
            raise InputError(
                f"the translation of row {row.number} has {len(translations[0]):,} characters, but "
                f"a cell holds {_MAX_CELL_CHARACTERS:,}. Use an --output that ends in .txt."
            )
        if any(translations):
            self._texts_by_row_number[row.number] = translations[0]

    def finish_document(self) -> None:
        import openpyxl
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        reader = cast(WorkbookReader, self.reader)
        content = BytesIO(reader.content)
        has_macros = b"macroEnabled" in ZipFile(content).read("[Content_Types].xml")
        book = openpyxl.load_workbook(content, keep_vba=has_macros, rich_text=True)
        sheet = book[reader.sheet_title]
        # `iter_rows` would create every cell up to the last formatted one.
        filled_columns = [cell.column for cell in sheet._cells.values() if cell.value is not None]
        column = max([*filled_columns, *(cells.max_col for cells in sheet.merged_cells.ranges)]) + 1
        for row_number, text in self._texts_by_row_number.items():
            cell = sheet.cell(row_number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            cell.data_type = "s"  # Text that begins with "=" is not a formula.
        packed = BytesIO()  # A compressed stream cannot seek.
        book.save(packed)
        self.stream.write(packed.getvalue())
