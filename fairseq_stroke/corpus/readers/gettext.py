"""gettext's PO catalogs."""

import re
from collections.abc import Iterator

from fairseq_stroke.corpus.readers.base import READERS
from fairseq_stroke.corpus.readers.table import TableReader, TableRow
from fairseq_stroke.errors import InputError


@READERS.register(".po", ".pot")
class PoReader(TableReader):
    """A table of msgid and msgstr. An entry with plural forms gives its singular."""

    format_name = "PO"
    signature = re.compile(r'(#.*\n|\r?\n)*msgid ""\s+msgstr "')

    def read_table_rows(self) -> Iterator[TableRow]:
        import polib

        try:
            # polib opens its argument if it is the path of a file, which the comment rules out.
            catalog = polib.pofile("#\n" + self.file.read_text(), encoding="utf-8")
        except (OSError, ValueError, IndexError) as error:
            cause = re.sub(r"(?<=line )\d+", lambda match: str(int(match[0]) - 1), str(error))
            raise InputError(
                f"{self.file.name} is not a valid PO file: {cause}. Check it with msgfmt."
            ) from error
        self.field_names = ["msgid", catalog.metadata.get("Language") or "msgstr"]
        for number, entry in enumerate(catalog, 1):
            translation = entry.msgstr or entry.msgstr_plural.get(0, "")
            defects = {1: "fuzzy translation"} if "fuzzy" in entry.flags else None
            skip_reason = "obsolete entry" if entry.obsolete else ""
            yield TableRow(number, [entry.msgid, translation], skip_reason, defects)
