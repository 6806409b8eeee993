"""JSON Lines and JSON documents."""

import json
from collections.abc import Sequence
from typing import cast

from fairseq_stroke.corpus.readers.base import Record
from fairseq_stroke.corpus.readers.json_objects import JsonReader
from fairseq_stroke.corpus.readers.table import TableRow
from fairseq_stroke.corpus.writers.base import WRITERS, Writer, choose_column_name
from fairseq_stroke.errors import InputError


@WRITERS.register(".jsonl", ".ndjson", ".json")
class JsonWriter(Writer):
    """Adds a key to each object. Its value is the translation, or a list if there are several."""

    def write_record(self, record: Record, translations: Sequence[str]) -> None:
        reader, payload = cast(JsonReader, self.reader), cast(TableRow, record.payload).payload
        key = choose_column_name([name.partition(".")[0] for name in reader.field_names or ()])
        value = translations[0] if len(translations) == 1 else list(translations)
        if reader.document is not None and isinstance(payload, dict):
            payload[key] = value
        elif reader.document is None and str(payload).lstrip().startswith("{"):
            # Appending to the line's text keeps every other value exactly as it is spelled.
            fields = str(payload).rstrip()[:-1].rstrip()
            separator = "" if fields.lstrip() == "{" else ", "
            new_field = json.dumps({key: value}, ensure_ascii=False)[1:]
            self.stream.write(f"{fields}{separator}{new_field}\n".encode())
        else:
            raise InputError(
                f"the rows of {reader.file.name} are not JSON objects, so no key can be added. "
                "Write plain lines, with an --output that ends in .txt."
            )

    def finish_document(self) -> None:
        if (document := cast(JsonReader, self.reader).document) is not None:
            text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
            self.stream.write(text.encode(errors="backslashreplace"))
