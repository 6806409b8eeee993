"""Translating a document: its segments go to a function, and its form is kept."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

from fairseq_stroke.atomic_io import write_atomically
from fairseq_stroke.corpus.format_detection import choose_reader, get_unsupported_format
from fairseq_stroke.corpus.input_file import InputFile
from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.reader import describe_reader, open_reader, read_checked_records
from fairseq_stroke.corpus.readers.base import HEADER_ROW, READERS, Reader
from fairseq_stroke.corpus.readers.table import SAMPLE_ROWS
from fairseq_stroke.corpus.streams import compress_stream, split_suffixes
from fairseq_stroke.corpus.writers.base import WRITERS, Writer
from fairseq_stroke.corpus.writers.plain_text import LineWriter
from fairseq_stroke.errors import InputError

logger = logging.getLogger(__name__)

# These share a reader, but a file of one kind is not a valid file of the other.
_INCOMPATIBLE_SUFFIXES = ({".xlsx", ".xlsm"}, {".json", ".jsonl"}, {".json", ".ndjson"})


def check_document_paths(
    input_path: Path | None,
    output_path: Path | None,
    input_format: str | None = None,
    nbest: int = 1,
) -> None:
    """Raise `InputError` unless the output can be written as its suffix says. Reads no content.

    Args:
        input_path: The value of --input, or None for stdin.
        output_path: The value of --output, or None for stdout.
        input_format: The value of --input-format.
        nbest: The number of translations for each segment.
    """
    if input_path and (not input_path.exists() or input_path.is_dir()):
        raise InputError(f"--input {input_path} does not exist or is a directory. Check the path.")
    if output_path:
        if output_path.is_dir() or not output_path.resolve().parent.is_dir():
            raise InputError(f"cannot write {output_path}. Name a file in a directory that exists.")
        if input_path and output_path.is_file() and output_path.samefile(input_path):
            raise InputError(f"--output would overwrite the input {input_path}. Name another file.")
    input_suffix = split_suffixes(input_path)[0] if input_path else ""
    if input_suffix not in READERS and input_format:
        input_suffix = "." + input_format.lower().lstrip(".")
        READERS.get_entry(input_suffix)
    writer = _choose_writer(READERS.get(input_suffix), output_path)
    output_suffix = split_suffixes(output_path)[0] if output_path else ""
    if {input_suffix, output_suffix} in _INCOMPATIBLE_SUFFIXES:
        raise InputError(
            f"cannot convert {input_suffix} to {output_suffix}. Use the input's suffix for "
            "--output, or .txt for plain lines."
        )
    _check_nbest(writer, nbest)


def translate_document(
    input_path: Path | None,
    output_path: Path | None,
    options: ReaderOptions,
    target_lang: str,
    translate: Callable[[list[str]], list[list[str]]],
    buffer_size: int,
) -> None:
    """Translate the source side of a document, and write the output atomically.

    Args:
        input_path: A file in any input format, or None for stdin.
        output_path: The output, whose suffix names its format, or None for stdout.
        options: The source language, and the user's overrides of what is detected.
        target_lang: The language of the translations, for the log.
        translate: Returns one or more translations for each of a list of segments.
        buffer_size: The number of rows to read before they are translated and written.
    """
    check_document_paths(input_path, output_path, options.input_format)
    skip_counts: Counter[str] = Counter()
    with (
        _open_input(input_path, options.source_only, buffer_size) as reader,
        _open_output(output_path) as stream,
    ):
        writer = _choose_writer(type(reader), output_path)(reader, stream)
        records = read_checked_records(reader)
        while buffer := list(islice(records, buffer_size)):
            segments = [record for record in buffer if not record.skip_reason]
            sources = ["" if record.defect else record.texts[0] for record in segments]
            results = translate(sources) if sources else []
            _check_nbest(type(writer), max(map(len, results), default=1))
            translations = iter(results)
            for record in buffer:
                writer.write_record(record, [] if record.skip_reason else next(translations))
            skip_counts.update(record.skip_reason or record.defect for record in buffer)
            stream.flush()
        writer.finish_document()
    if reader.has_columns:
        logger.info("translated %s into %s", describe_reader(reader), target_lang)
    for reason, count in skip_counts.items():
        if reason and reason != HEADER_ROW:
            logger.warning("%s: rows not translated (%s): %d", reader.file.name, reason, count)


def _choose_writer(reader_class: type[Reader] | None, output_path: Path | None) -> type[Writer]:
    if output_path is None:  # Subtitles are of no use without their timestamps.
        return WRITERS[".srt"] if reader_class is READERS[".srt"] else LineWriter
    suffix = split_suffixes(output_path)[0]
    if suffix in WRITERS and READERS.get(suffix) is reader_class:
        return WRITERS[suffix]
    if suffix in WRITERS:
        raise InputError(
            f"--output {output_path} can be written only for an --input in the same format. "
            "Use .txt for plain lines, or name the input's format with --input-format."
        )
    if (suffix in READERS and suffix != ".lines") or get_unsupported_format(suffix):
        name = READERS[suffix].format_name if suffix in READERS else get_unsupported_format(suffix)
        raise InputError(
            f"--output {output_path}: the {name} format cannot be written. Use .txt for plain "
            f"lines or, with an input in the same format, one of: {', '.join(WRITERS)}."
        )
    return LineWriter


def _check_nbest(writer_class: type[Writer], nbest: int) -> None:
    if nbest > 1 and not writer_class.supports_nbest:
        raise InputError(
            f"--nbest must be 1 for this output format, got {nbest}. "
            "Write plain lines, with an --output that ends in .txt."
        )


@contextmanager
def _open_input(path: Path | None, options: ReaderOptions, buffer_size: int) -> Iterator[Reader]:
    if path:
        with open_reader(path, options) as reader:
            yield reader
        return
    stream = sys.stdin.buffer
    if stream.seekable() and not stream.isatty():
        yield choose_reader(InputFile(stream, "stdin", options), "")
        return
    # Detection would wait for more lines than `buffer_size` allows.
    if buffer_size < SAMPLE_ROWS and not options.columns:
        options = replace(options, input_format=options.input_format or "lines")
    yield choose_reader(InputFile(stream, "stdin", options, buffer_size), "")


@contextmanager
def _open_output(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with ExitStack() as stack:
        stream = stack.enter_context(stack.enter_context(write_atomically(path)).open("wb"))
        yield stack.enter_context(compress_stream(stream, split_suffixes(path)[1]))
