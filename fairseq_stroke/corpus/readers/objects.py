"""The base class of formats whose rows are nested objects, such as JSON and Parquet."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain, islice

from fairseq_stroke.corpus.readers.table import SAMPLE_ROWS, TableReader, TableRow
from fairseq_stroke.errors import InputError

_FieldKey = tuple[str, int]
"""A dotted path, and the index among the values at that path."""

_MAX_DEPTH = 8
_MAX_FIELDS = 1000


class ObjectReader(TableReader):
    """Flattens objects into a table. Each entry of a list, such as a reference, is a column."""

    @abstractmethod
    def read_objects(self) -> Iterator[tuple[int, object, object]]:
        """Yield each row's number, its value, and the payload for a writer."""

    def read_table_rows(self) -> Iterator[TableRow]:
        rows = (
            (number, self._flatten_object(value, number), payload)
            for number, value, payload in self.read_objects()
        )
        sample = list(islice(rows, SAMPLE_ROWS))
        keys = dict.fromkeys(key for _, fields, _ in sample for key in fields)
        if len(keys) > _MAX_FIELDS:
            raise InputError(
                f"{self.file.name} has {len(keys):,} different fields; the limit is "
                f"{_MAX_FIELDS:,}. Store each pair as one object, with the same keys in all."
            )
        names = [name for name, _ in keys]
        self.field_names = names if any(names) else None  # Arrays may begin with a header row.
        for number, fields, payload in chain(sample, rows):
            if new_keys := [key for key in fields if key not in keys and fields[key]]:
                self._check_new_keys(new_keys, list(keys), fields, number)
            yield TableRow(number, [fields.get(key, "") for key in keys], payload=payload)

    def _check_new_keys(
        self,
        new_keys: list[_FieldKey],
        keys: list[_FieldKey],
        fields: dict[_FieldKey, str],
        number: int,
    ) -> None:
        """Reject a field that the sample lacked, if it may hold text of a requested side."""
        selected = [keys[index] for index in self.selected_indices if index < len(keys)]
        is_side_missing = not selected or any((name, 0) not in fields for name, _ in selected)
        for name, _ in new_keys:
            if is_side_missing or (name, 0) in selected:
                raise InputError(
                    f"{self.file.name}, row {number}: {name!r} has an entry that none of the first "
                    f"{SAMPLE_ROWS:,} rows has. Use the same keys in all rows, or move this one up."
                )

    def _flatten_object(self, value: object, number: int) -> dict[_FieldKey, str]:
        if isinstance(value, dict) and isinstance(value.get("translation"), dict):
            # In Hugging Face's layout, the languages are the first columns.
            others = {key: item for key, item in value.items() if key != "translation"}
            value = value["translation"] | others | value["translation"]
        texts: dict[str, list[str]] = {}

        def collect_texts(item: object, path: str, depth: int) -> None:
            if depth > _MAX_DEPTH:
                raise InputError(
                    f"{self.file.name}, row {number}: nested too deeply, more than {_MAX_DEPTH} "
                    "levels. Put the texts at the top level."
                )
            if isinstance(item, dict):
                for key, child in item.items():
                    collect_texts(child, f"{path}.{key}" if path else str(key), depth + 1)
            elif isinstance(item, list | tuple):
                for child in item:
                    collect_texts(child, path, depth + 1)
            elif isinstance(item, bytes):
                texts.setdefault(path, []).append(item.decode(errors="surrogateescape"))
            elif not isinstance(item, bool):
                texts.setdefault(path, []).append("" if item is None else str(item))

        collect_texts(value, "", 0)
        return {(path, index): text for path in texts for index, text in enumerate(texts[path])}
