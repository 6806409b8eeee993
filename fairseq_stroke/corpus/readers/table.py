"""The base class of formats that consist of rows and columns."""

from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from fairseq_stroke.corpus.input_file import InputFile
from fairseq_stroke.corpus.readers.base import BLANK_ROW, HEADER_ROW, Reader, Record
from fairseq_stroke.corpus.schema.content import Column, is_identifier
from fairseq_stroke.corpus.schema.header import find_header_index
from fairseq_stroke.corpus.schema.labels import Role, parse_label
from fairseq_stroke.corpus.schema.selection import select_columns
from fairseq_stroke.errors import InputError

SAMPLE_ROWS = 5000


class TableRow(NamedTuple):
    """A row of a table.

    Attributes:
        number: Its line or row number, from 1.
        cells: The text of its cells.
        skip_reason: See `Record`.
        defects: For each cell whose text is unusable, by index, the reason.
        payload: What a writer needs beside `cells`.
    """

    number: int
    cells: Sequence[str]
    skip_reason: str = ""
    defects: dict[int, str] | None = None
    payload: object = None


class TableReader(Reader):
    """Detects the header and the columns. Each record's payload is its `TableRow`.

    Attributes:
        field_names: Column names that the format stores apart from its rows. A subclass sets
            them before it yields its first row; otherwise a header row is searched for.
        columns: All columns, once the first record has been read.
        selected_indices: The indices of the columns that are read.
    """

    has_columns = True

    def __init__(self, file: InputFile) -> None:
        super().__init__(file)
        self.field_names: list[str] | None = None
        self.columns: list[Column] = []
        self.selected_indices: list[int] = []

    @abstractmethod
    def read_table_rows(self) -> Iterator[TableRow]:
        """Yield every row, including any titles and header."""

    def read_records(self) -> Iterator[Record]:
        rows = self.read_table_rows()
        sample = list(islice(rows, SAMPLE_ROWS))
        header: Sequence[str] = []
        body_start = 0
        if self.field_names is None:
            sample_cells = [row.cells for row in sample]
            index = find_header_index(sample_cells, self.file.name, self.file.options)
            if index is not None:
                header, body_start = sample[index].cells, index + 1
            self.file.details.append(
                f"header in row {sample[body_start - 1].number}" if header else "no header"
            )
        self._select_columns(sample[body_start:], self.field_names or header)
        for offset, row in enumerate(sample[:body_start], 1):
            reason = HEADER_ROW if offset == body_start else "above the header"
            yield Record(skip_reason=reason, payload=row)
        yield from self._read_body(chain(sample[body_start:], rows), header)

    def _select_columns(self, sample: Sequence[TableRow], names: Sequence[str]) -> None:
        name, options = self.file.name, self.file.options
        rows = [
            row.cells for row in sample if not row.skip_reason and any(map(str.strip, row.cells))
        ]
        side_count = len(options.languages)
        if not rows:
            self.selected_indices = list(range(side_count))
            return
        widths = Counter(len(cells) for cells in rows if len(cells) >= side_count)
        if not widths and len(names) < side_count:
            raise InputError(
                f"{name} has one column, so it does not hold both sides. Pass a table, or one file "
                "for each side with --train-files."
            )
        width = len(names) or widths.most_common(1)[0][0]
        if options.columns or not self.requires_equal_widths:
            width = max(width, *map(len, rows))
        for index in range(width):
            column_name = names[index].strip() if index < len(names) else ""
            label = parse_label(column_name, options.languages)
            self.columns.append(
                replace(Column.from_rows(rows, index), name=column_name, label=label)
            )
        selected = select_columns(self.columns, name, options)
        self.selected_indices = [column.index for column in selected]
        self.file.details.append(
            f"column{'s' * (len(selected) > 1)} {', '.join(map(str, selected))} of {width}"
        )
        if options.columns and self.requires_equal_widths:
            width = len(names) or widths.most_common(1)[0][0]
            del self.columns[max(width, max(self.selected_indices) + 1) :]

    @property
    def requires_equal_widths(self) -> bool:
        """Whether an extra cell means that a delimiter in the text has shifted the row."""
        return False

    def _read_body(self, rows: Iterator[TableRow], header: Sequence[str]) -> Iterator[Record]:
        indices, width = self.selected_indices, len(self.columns)
        id_index = self._find_id_index()
        checks_width = self.requires_equal_widths and width
        # Blank rows keep a test set aligned with its translations, but not those after its end.
        skips_final_blanks = len(self.file.options.languages) > 1
        blank_records: deque[Record] = deque()
        for row in rows:
            cells = row.cells
            if checks_width and len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{self.file.name}, line {row.number}: {len(cells)} columns, where other lines "
                    f"have {width}. Remove the delimiter from its text, or quote the cell."
                )
            texts = [cells[index] if index < len(cells) else "" for index in indices]
            is_repeated_header = len(header) > 1 and cells == header
            defect = next(filter(None, map(row.defects.get, indices)), "") if row.defects else ""
            if checks_width and len(cells) == 1 <= min(indices) and not is_identifier(cells[0]):
                defect = "no delimiter"  # Its text is in a column that is not read.
            record = Record(
                texts,
                "repeated header" if is_repeated_header else row.skip_reason,
                defect,
                cells[id_index].strip() if id_index is not None and id_index < len(cells) else "",
                row,
            )
            if skips_final_blanks and not row.defects and not any(map(str.strip, cells)):
                blank_records.append(record)
                if len(blank_records) > SAMPLE_ROWS:
                    yield blank_records.popleft()
                continue
            while blank_records:
                yield blank_records.popleft()
            yield record
        yield from (record._replace(skip_reason=BLANK_ROW) for record in blank_records)

    def _find_id_index(self) -> int | None:
        """The first column is a segment ID if its values are distinct, and it is not text."""
        if not self.columns or 0 in self.selected_indices:
            return None
        column = self.columns[0]
        is_id = column.label.role == Role.METADATA or not (column.holds_text or column.name)
        return 0 if is_id and len(set(column.cells)) == len(column.cells) else None
