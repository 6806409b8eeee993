"""Selecting the columns that hold the source, the references or a hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.schema.content import Column
from fairseq_stroke.corpus.schema.labels import Role, may_be_label
from fairseq_stroke.errors import InputError
from fairseq_stroke.languages import find_language_matches, get_base_language


@dataclass(frozen=True)
class _Side:
    """How header roles relate to a side.

    Attributes:
        name: The side's name in error messages.
        roles: The roles that name it, the most specific first.
        excluded_roles: Roles that rule a column out, even if its header names the language.
        opposite_roles: Roles that rule a column out, unless its header names the language.
    """

    name: str
    roles: tuple[Role, ...]
    excluded_roles: tuple[Role, ...]
    opposite_roles: tuple[Role, ...]


_MAX_SYSTEM_NAME_LENGTH = 20
_SOURCE_ROLES = (Role.SOURCE, Role.SOURCE_OR_PROVENANCE)
_REFERENCE_ROLES = (Role.REFERENCE, Role.TARGET, Role.TRANSLATION)
_SOURCE = _Side("source", (Role.SOURCE,), (Role.HYPOTHESIS,), _REFERENCE_ROLES)
_REFERENCE = _Side("reference", _REFERENCE_ROLES, (Role.HYPOTHESIS,), _SOURCE_ROLES)
_HYPOTHESIS = _Side(
    "hypothesis", (Role.HYPOTHESIS, Role.TRANSLATION), (Role.REFERENCE,), _SOURCE_ROLES
)


def select_columns(columns: Sequence[Column], name: str, options: ReaderOptions) -> list[Column]:
    """Return the source column, if it is requested, and then the target columns.

    Args:
        columns: All columns of the table.
        name: The file's name in error messages.
        options: The requested sides, and the value of --columns.
    """
    if options.columns:
        return _resolve_explicit_columns(columns, name, options)
    return _ColumnSelector(columns, name, options).select_all_sides()


def _resolve_explicit_columns(
    columns: Sequence[Column], name: str, options: ReaderOptions
) -> list[Column]:
    selected = []
    for key in options.columns or ():
        matches = [column for column in columns if key in (column.index + 1, column.name)]
        if not matches:
            raise InputError(
                f"--columns names {key!r}, but the columns of {name} are {_join(columns)}."
            )
        selected += matches
    if len({column.index for column in selected}) < max(len(selected), len(options.languages)):
        raise InputError(
            f"--columns must name a different column for each side, source first; got "
            f"{_join(selected)}. The columns of {name} are {_join(columns)}."
        )
    # One value of --columns serves both `prepare` and `translate`.
    return selected if options.target and not options.is_hypothesis else selected[:1]


class _ColumnSelector:
    def __init__(self, columns: Sequence[Column], name: str, options: ReaderOptions) -> None:
        self._columns, self._name, self._options = columns, name, options
        target_side = _HYPOTHESIS if options.is_hypothesis else _REFERENCE
        sides = ((_SOURCE, options.source), (target_side, options.target))
        self._languages = {side: language for side, language in sides if language}

    def select_all_sides(self) -> list[Column]:
        selected = {side: self._select_by_header(side) for side in self._languages}
        candidates = {side: self._list_candidates(side) for side in selected if not selected[side]}
        # Each side that is settled removes its column from the other side's candidates.
        for requires_fit in (True, True, False):
            for side, columns in candidates.items():
                used = {
                    column.index for used_columns in selected.values() for column in used_columns
                }
                unused = [column for column in columns if column.index not in used]
                if not selected[side]:
                    selected[side] = self._select_by_content(side, unused, requires_fit)
        if len(selected) == 2 and not any(selected.values()):
            selected = self._select_by_position(candidates)
        for side, columns in selected.items():
            self._check_selection(side, columns)
        if len(selected) == 2:
            self._check_language_columns()
        flat = [column for columns in selected.values() for column in columns]
        if len({column.index for column in flat}) < len(flat):
            self._reject(_SOURCE, "one column matches both sides")
        return flat

    def _is_eligible(self, column: Column, side: _Side) -> bool:
        label = column.label
        if label.role in (Role.METADATA, *side.excluded_roles) or _holds_system_names(column):
            return False
        if label.language:
            return get_base_language(label.language) == get_base_language(self._languages[side])
        return label.role not in side.opposite_roles

    def _select_by_header(self, side: _Side) -> list[Column]:
        """Return the columns whose header names the side's language or role, if there are any."""
        eligible = [column for column in self._columns if self._is_eligible(column, side)]
        if side is _HYPOTHESIS:  # Its content proves nothing: a system may output anything.
            named = [column for column in eligible if column.label.role == Role.HYPOTHESIS]
            if named:
                return [column for column in named if column.holds_text] or named
        language = self._languages[side]
        eligible = [column for column in eligible if column.holds_text or not column.cells]
        eligible = [
            column
            for column in eligible
            if column.label.language or column.label.role in side.roles
        ]
        eligible = [column for column in eligible if column.fits_language(language)] or eligible
        eligible = [column for column in eligible if not column.is_categorical] or eligible
        by_language = _prefer_exact([column for column in eligible if column.label.language])
        codes = [column.label.language for column in by_language]
        indices = find_language_matches(language, codes, self._name)
        by_language = [by_language[index] for index in indices]
        by_role: list[Column] = []
        for role in side.roles:
            by_role = by_role or [column for column in eligible if column.label.role == role]
        by_role = _prefer_exact(by_role)
        if any(column.label.language for column in by_role):
            by_role = [column for column in by_role if column in by_language]
        # A column with a less specific role, such as "English target", is not a second match.
        by_language = [
            column
            for column in by_language
            if not by_role or column.label.role in (None, Role.TEXT)
        ]
        return sorted([*by_language, *by_role], key=lambda column: column.index)

    def _list_candidates(self, side: _Side) -> list[Column]:
        eligible = [column for column in self._columns if self._is_eligible(column, side)]
        return [column for column in eligible if column.holds_text] or eligible

    def _select_by_content(
        self, side: _Side, columns: list[Column], requires_fit: bool
    ) -> list[Column]:
        if requires_fit:
            columns = [column for column in columns if column.fits_language(self._languages[side])]
        columns = [column for column in columns if not column.is_categorical] or columns
        if len(columns) > 1 and all(column.label.role != Role.TEXT for column in columns):
            longest = max(columns, key=lambda column: column.mean_length)
            if longest.label.role == Role.SOURCE_OR_PROVENANCE:
                return [longest]
        return columns if len(columns) == 1 else []

    def _select_by_position(
        self, candidates: dict[_Side, list[Column]]
    ) -> dict[_Side, list[Column]]:
        """Two languages with one script can be told apart only by convention: source first."""
        sources, references = candidates.values()
        if len(sources) == 2 and sources == references:
            return {_SOURCE: sources[:1], _REFERENCE: sources[1:]}
        return {side: [] for side in candidates}

    def _check_selection(self, side: _Side, columns: list[Column]) -> None:
        if not columns:
            self._reject(side, "no single column fits")
        labels = {(column.label.language, column.label.role) for column in columns}
        is_exact = all(column.label.is_exact for column in columns)
        if len(columns) > 1 and not (side is _REFERENCE and len(labels) == 1 and is_exact):
            self._reject(side, f"columns {_join(columns)} all fit")
        column, language = columns[0], self._languages[side]
        others = [
            other
            for other in self._columns
            if other not in columns and other.label.role != Role.METADATA
        ]
        if side is _HYPOTHESIS:
            if column.label.role == Role.HYPOTHESIS:
                return
            self._check_no_rival_hypothesis(column)
        if column.cells and not column.fits_language(language):
            for other in others:
                if other.fits_language(language):
                    self._reject(
                        side, f"the header points to column {column}, but the text to {other}"
                    )
        for other in others if column.cells and not column.label.language else ():
            # A column "reference" may hold citations, and "original" a yes or no.
            is_longer = other.mean_length > 2 * column.mean_length and not other.is_categorical
            if is_longer and self._is_eligible(other, side) and other.fits_language(language):
                self._reject(side, f"columns {column} and {other} both fit")

    def _check_no_rival_hypothesis(self, column: Column) -> None:
        """A column "target", "en" or "translation" may be the reference, beside an output."""
        for other in self._columns:
            role = other.label.role
            is_reference = role == Role.REFERENCE or (
                role == Role.TARGET and column.label.role == Role.TRANSLATION
            )
            if other is column or is_reference or _holds_system_names(other):
                continue
            if role != Role.METADATA and not self._is_eligible(other, _HYPOTHESIS):
                continue  # It is the source, or is in another language.
            # A column with an unknown name may be the output even if it is blank or untranslated.
            is_unknown = other.name and not role and (other.holds_text or not other.cells)
            is_sentences = 2 * other.mean_length > column.mean_length and not other.is_categorical
            if is_unknown or (is_sentences and other.fits_language(self._languages[_HYPOTHESIS])):
                self._reject(_HYPOTHESIS, f"columns {column} and {other} both fit")

    def _check_language_columns(self) -> None:
        """A table may name each row's languages in its cells, instead of in its header."""
        requested = set(map(get_base_language, self._languages.values()))
        for column in self._columns:
            if other_languages := sorted(column.language_codes - requested):
                self._reject(_REFERENCE, f"column {column} says {', '.join(other_languages[:5])}")

    def _reject(self, side: _Side, reason: str) -> NoReturn:
        example = "source first, as in --columns 2,4" if len(self._languages) > 1 else ""
        raise InputError(
            f"cannot tell which column of {self._name} holds the {side.name} in "
            f"{self._languages[side]}: {reason}. Its columns are {_join(self._columns)}. Check the "
            f"language, or select by number or name, {example or 'as in --columns 2'}."
        )


def _holds_system_names(column: Column) -> bool:
    """A column "system" or "model" holds either a system's output or just its name."""
    is_ambiguous = column.name.lower() in ("system", "sys", "model", "系统", "模型")
    is_name = all(map(may_be_label, column.cells)) and column.mean_length < _MAX_SYSTEM_NAME_LENGTH
    return is_ambiguous and bool(column.cells) and is_name


def _prefer_exact(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.label.is_exact] or columns


def _join(columns: Sequence[Column]) -> str:
    return ", ".join(map(str, columns[:20])) + ", ..." * (len(columns) > 20)
