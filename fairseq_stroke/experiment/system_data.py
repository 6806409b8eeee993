"""The data-bin of a system that has `prepare` flags of its own."""

import shutil
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fairseq_stroke.argument_types import FlagParser
from fairseq_stroke.atomic_io import write_atomically
from fairseq_stroke.corpus.discovery import Corpus
from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment.cache_keys import compute_key
from fairseq_stroke.experiment.flags import split_words
from fairseq_stroke.experiment.runs import DataVersion
from fairseq_stroke.experiment.schema import System
from fairseq_stroke.hanzi.strokes import StrokeTable
from fairseq_stroke.preprocessing.options import (
    PrepareOptions,
    add_text_arguments,
    build_stroke_table,
    read_user_words,
    resolve_prepare_options,
)
from fairseq_stroke.process_tuning import choose_worker_count

# These options are always part of the key. Any later one is part of it only if a system changes
# it, so that adding an option to `prepare` invalidates no stored run.
_FORMAT_1_OPTIONS = (
    *("source_segmentation", "target_segmentation", "script", "source_vocab", "target_vocab"),
    *("source_min_count", "max_length", "valid_size", "test_size", "seed", "train_share"),
)
_STROKE_TABLE_OPTIONS = {"shuffle_strokes", "stroke_table"}


def parse_prepare_flags(system: System) -> Namespace:
    """Parse the `prepare` flags of `system`, or raise `InputError`."""
    parser = FlagParser(f"the prepare options of system {system.name}")
    add_text_arguments(parser)
    return parser.parse_args(split_words(system.prepare))


def prepare_system_data(system: System, data: DataBin, parent: Path) -> DataBin:
    """Apply a system's `prepare` flags to the training and validation text, unless that is cached.

    Args:
        system: A system with `prepare` flags.
        data: The experiment's data-bin, whose options are the defaults.
        parent: The directory of the derived data-bins.
    """
    args = parse_prepare_flags(system)
    # A manifest lacks the options that were added after it was written, which were off then.
    manifest_options: dict[str, Any] = {"protect_spans": False} | data.manifest["options"]
    base_options = PrepareOptions(**manifest_options)
    options = resolve_prepare_options(args, base_options)
    options = replace(options, test_size=0, train_share=args.train_share or 1.0)
    strokes = build_stroke_table(args, data.bundle.strokes)
    user_words, source = read_user_words(args), data.bundle.source
    if source and source.segmentation == "jieba" and options.source_segmentation in (None, "jieba"):
        user_words = user_words or source.model.decode()

    version = DataVersion.from_data(data, "train", "valid")
    keyed_options = {name: getattr(options, name) for name in _FORMAT_1_OPTIONS} | {
        name: value
        for name, value in asdict(options).items()
        if value != getattr(base_options, name)
    }
    key = compute_key(version.fingerprint, keyed_options, strokes.to_text(), user_words)
    destination = replace(data, path=parent / key)
    if destination.has_manifest:
        return destination

    default_args = vars(parse_prepare_flags(replace(system, prepare="")))
    changed_flags = {name for name, value in vars(args).items() if value != default_args[name]}
    if changed_flags <= _STROKE_TABLE_OPTIONS:
        _copy_with_stroke_table(data, destination, strokes)
    else:
        _prepare_again(data, destination, options, strokes, user_words)
    try:
        version.open_verified()
    except InputError:
        shutil.rmtree(destination.path)  # Its contents may not be those that its key describes.
        raise
    return destination


def _copy_with_stroke_table(data: DataBin, destination: DataBin, strokes: StrokeTable) -> None:
    """A copy keeps every token ID, so that a control differs from its system only in the table."""
    destination.path.parent.mkdir(parents=True, exist_ok=True)
    splits = {split: data.manifest["splits"][split] for split in ("train", "valid")}
    omitted_splits = data.manifest["splits"].keys() - splits.keys()
    with write_atomically(destination.path) as temporary_path:
        for name in data.manifest["files"]:
            if Path(name).name.partition(".")[0] not in omitted_splits:
                (temporary_path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(data.path / name, temporary_path / name)
        copy = replace(data, path=temporary_path)
        copy.bundle_file.write_bytes(replace(data.bundle, strokes=strokes).to_bytes())
        copy.write_manifest(splits, data.manifest["options"])


def _prepare_again(
    data: DataBin,
    destination: DataBin,
    options: PrepareOptions,
    strokes: StrokeTable,
    user_words: str,
) -> None:
    from fairseq_stroke.preprocessing.pipeline import PrepareRequest, prepare  # Slow to import.

    reader_options = ReaderOptions(
        data.source_lang, data.target_lang, "utf-8", input_format="lines"
    )
    corpora = {}
    for split in ("train", "valid"):
        paths = data.get_text_files(split, data.manifest["splits"][split]["references"])
        corpora[split] = Corpus(tuple(paths), reader_options)
    worker_count = choose_worker_count()
    prepare(PrepareRequest(corpora, destination, options, strokes, user_words, worker_count))
