"""One translation on each line."""

from collections.abc import Sequence

from fairseq_stroke.corpus.readers.base import Record
from fairseq_stroke.corpus.writers.base import Writer


class LineWriter(Writer):
    """The writer for stdout, and for every suffix that names no format."""

    def write_record(self, record: Record, translations: Sequence[str]) -> None:
        for translation in translations:
            self.stream.write(translation.replace("\n", " ").encode() + b"\n")
