"""Apache Parquet, in which Hugging Face publishes data sets."""

import re
from collections.abc import Iterator

from fairseq_stroke.corpus.readers.base import READERS
from fairseq_stroke.corpus.readers.objects import ObjectReader
from fairseq_stroke.errors import InputError, import_optional_module

_BATCH_ROWS = 2000


@READERS.register(".parquet")
class ParquetReader(ObjectReader):
    """Requires the `parquet` extra."""

    format_name = "Parquet"
    signature = re.compile("PAR1\x15")

    def read_objects(self) -> Iterator[tuple[int, object, object]]:
        arrow = import_optional_module("pyarrow", "parquet")
        parquet = import_optional_module("pyarrow.parquet", "parquet")
        with self.file.open_seekable() as stream:
            try:
                batches = parquet.ParquetFile(stream).iter_batches(_BATCH_ROWS, use_threads=False)
                rows = (
                    row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict")
                )
                for number, row in enumerate(rows, 1):
                    yield number, row, None
            except (arrow.ArrowException, OSError, ValueError, KeyError) as error:
                raise InputError(
                    f"{self.file.name} is not a readable Parquet file ({error}). "
                    "It may be truncated or corrupted."
                ) from error
