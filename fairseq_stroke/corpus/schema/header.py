"""Deciding whether a table has a header row."""

from collections.abc import Sequence

from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.schema.content import Column, has_non_latin_letters, is_identifier
from fairseq_stroke.corpus.schema.labels import Label, Role, may_be_label, parse_label
from fairseq_stroke.errors import InputError
from fairseq_stroke.languages import get_base_language

_MAX_TITLE_ROWS = 10
_MAX_OUTLIER_FRACTION = 0.05


def find_header_index(
    rows: Sequence[Sequence[str]], name: str, options: ReaderOptions
) -> int | None:
    """Return the index of the header row, or None. Only titles, never data, may precede it.

    Args:
        rows: The first rows of the table.
        name: The file's name in error messages.
        options: The requested languages, and the value of --header.
    """
    if options.has_header is False:
        return None
    filled_counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    body_counts = sorted(filter(None, filled_counts))
    if not body_counts:
        return None
    typical_count = body_counts[len(body_counts) // 2]
    first_index = None
    for index, filled_count in enumerate(filled_counts[:_MAX_TITLE_ROWS]):
        if filled_count < min(2, typical_count):
            continue
        first_index = index if first_index is None else first_index
        text_count = sum(not is_identifier(cell.strip()) for cell in rows[index])
        is_title = text_count < min(2, typical_count) and index + 1 < len(rows)
        if is_title and filled_count >= typical_count and not may_be_label(" ".join(rows[index])):
            break  # An ID and a sentence.
        if _is_header(rows[index], rows[index + 1 :], f"{name}, row {index + 1}", options):
            return index
        if not is_title or filled_count >= typical_count > 2:
            break
    return first_index if options.has_header else None


def _is_header(
    row: Sequence[str], body: Sequence[Sequence[str]], location: str, options: ReaderOptions
) -> bool:
    cells = {index: cell.strip() for index, cell in enumerate(row) if cell.strip()}
    if not all(map(may_be_label, cells.values())):
        return False
    if len(cells) > 1 and list(cells.values()) == list(map(str, range(len(cells)))):
        return True  # The default column names of pandas.
    labels = [parse_label(cell, options.languages) for cell in cells.values()]
    if len(cells) == 1:
        return _names_single_column(labels[0], body, options)
    # A glossary may begin with 英语 and "English", or 译文 and "translation": the two sides of a
    # pair have the same meaning, and the columns of a header do not.
    meanings = {
        get_base_language(label.language) if label.language else _get_role_meaning(label.role)
        for label in labels
        if label.is_exact and label.role != Role.METADATA
    }
    if len(meanings) > 1:
        return True
    if len(set(cells.values())) == 1:
        return False
    # Otherwise the row must differ in type or in script from the cells below it.
    columns = {index: Column.from_rows(body, index) for index in cells}
    is_known = any(label.is_exact or label.language for label in labels)
    is_named = is_known or any(label.role for label in labels)
    if any(
        column.cells and not column.text_cells and not is_identifier(cells[index])
        for index, column in columns.items()
    ) and (is_named or len(cells) > 2):
        return True
    if not any(_differs_in_script(cells[index], column) for index, column in columns.items()):
        return False
    if is_known or options.has_header:
        return True
    raise InputError(
        f"{location} ({', '.join(cells.values())}) differs from the rows below it, but names no "
        "language. Pass --header if it is a header, or --no-header if it is data."
    )


def _names_single_column(
    label: Label, body: Sequence[Sequence[str]], options: ReaderOptions
) -> bool:
    if not label.is_exact or label.role == Role.METADATA:
        return False
    return not label.language or Column.from_rows(body, 0).fits_language(label.language)


def _get_role_meaning(role: Role | None) -> Role | None:
    return Role.SOURCE if role == Role.SOURCE_OR_PROVENANCE else role


def _differs_in_script(cell: str, column: Column) -> bool:
    if not column.text_cells or not any(map(str.isalpha, cell)):
        return False
    fraction = column.non_latin_fraction
    return (fraction if has_non_latin_letters(cell) else 1 - fraction) <= _MAX_OUTLIER_FRACTION
