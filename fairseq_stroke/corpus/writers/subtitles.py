"""SubRip subtitles."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from fairseq_stroke.corpus.readers.base import Record
from fairseq_stroke.corpus.writers.base import WRITERS, Writer, replace_separators


@WRITERS.register(".srt")
class SrtWriter(Writer):
    """Replaces each cue's text, and keeps its index, timestamps and position."""

    supports_nbest = False
    _cue_count = 0

    def write_record(self, record: Record, translations: Sequence[str]) -> None:
        self._cue_count += 1
        cue: Any = copy(record.payload)
        cue.content = replace_separators(translations[0])
        cue.index = self._cue_count if cue.index is None else cue.index
        self.stream.write(cue.to_srt().encode())
