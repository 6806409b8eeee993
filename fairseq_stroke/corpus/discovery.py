"""A corpus's files: finding them by their prefix, and reading them as aligned rows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairseq_stroke.corpus.options import ReaderOptions, Row
from fairseq_stroke.corpus.reader import ReadReport, read_aligned, read_rows, read_segments
from fairseq_stroke.corpus.readers.base import READERS, Record
from fairseq_stroke.corpus.streams import split_suffixes
from fairseq_stroke.errors import InputError
from fairseq_stroke.languages import find_language_matches

_SIDE_SUFFIX = re.compile(r"(?:[._-](?P<role>src|ref))?(?:\.(?P<code>[^.]+?))??(?P<number>\d{0,2})")
_EXPLICIT_FILES = "--train-files, --valid-files or --test-files"


@dataclass(frozen=True)
class Corpus:
    """A parallel corpus.

    Attributes:
        paths: One file with both sides, or the source's file and then each reference's.
        options: The two languages, and the user's overrides.
    """

    paths: tuple[Path, ...]
    options: ReaderOptions

    def rows(self) -> Iterator[Row]:
        """Yield each segment's source and references."""
        if len(self.paths) == 1:
            return read_rows(self.paths[0], self.options)
        return read_aligned(self.paths, self.options.source_only, self.options.target_only)

    def read_segments(self, report: ReadReport) -> Iterator[Record]:
        """Yield each segment, including those with a defect, and fill in `report`."""
        options = [self.options.source_only, *[self.options.target_only] * (len(self.paths) - 1)]
        return read_segments(self.paths, options if options[1:] else [self.options], report)


class _SideKey(NamedTuple):
    """What follows the prefix in a file's name: "-ref.en1" gives ("ref", "en", 1)."""

    role: str | None
    code: str
    number: int


def find_corpus_files(prefix: str, languages: tuple[str, str]) -> tuple[Path, ...]:
    """Return the paths for `Corpus`.

    Args:
        prefix: The value of --trainpref or a similar flag: a file, a pipe, or a common prefix.
        languages: The source and the target language.
    """
    if Path(prefix).exists() and not Path(prefix).is_dir():
        return (Path(prefix),)
    files = _list_side_files(Path(prefix))
    sources = _find_side_files(files, languages[0], "src", prefix)
    references = _find_side_files(files, languages[1], "ref", prefix)
    if not sources or not references:
        raise InputError(
            f"{prefix}.{languages[bool(sources)]} does not exist. Pass the prefix of two "
            f"line-aligned files (P for P.{languages[0]} and P.{languages[1]}) or one file that "
            f"holds both sides, or name each file with {_EXPLICIT_FILES}."
        )
    if len(sources) > 1:
        raise _build_ambiguity_error(sources, "the source")
    return (*sources, *references)


def _list_side_files(prefix: Path) -> dict[_SideKey, list[Path]]:
    """Group the files by side. Within a side, P.zh precedes P.zh.gz and P.zh.txt."""
    files = defaultdict(list)
    paths = prefix.parent.iterdir() if prefix.parent.is_dir() else ()
    for path in sorted(paths, key=lambda path: (len(path.name), path.name)):
        if not path.name.startswith(prefix.name) or path.is_dir():
            continue
        suffixes = _get_format_suffix(path) + split_suffixes(path)[1]
        side_suffix = path.name[len(prefix.name) : len(path.name) - len(suffixes)]
        if match := _SIDE_SUFFIX.fullmatch(side_suffix):
            key = _SideKey(match["role"], match["code"] or "", int(match["number"] or -1))
            files[key].append(path)
    return files


def _get_format_suffix(path: Path) -> str:
    suffix = split_suffixes(path)[0]
    return suffix if suffix == ".txt" or suffix in READERS else ""


def _find_side_files(
    files: dict[_SideKey, list[Path]], language: str, role: str, prefix: str
) -> list[Path]:
    keys = sorted((key for key in files if key.role in (None, role)), key=lambda key: key.number)
    indices = find_language_matches(language, [key.code for key in keys], prefix)
    keys = [keys[index] for index in indices] or [key for key in keys if key[:2] == (role, "")]
    paths = []
    for key in keys:
        # A file without a format suffix is the one that the prefix names, whatever lies beside it.
        candidates = [path for path in files[key] if not _get_format_suffix(path)] or files[key]
        if len(set(map(_get_format_suffix, candidates))) > 1:
            raise _build_ambiguity_error(candidates, f"the {language} side")
        paths.append(candidates[0])
    # P.en beside P.en0 may be a system's output, which must not become a reference.
    numbers = [key.number for key in keys]
    if len(keys) > 1 and (numbers[0] < 0 or len(set(numbers)) < len(numbers)):
        raise _build_ambiguity_error(paths, f"the {language} side")
    return paths


def _build_ambiguity_error(paths: list[Path], side: str) -> InputError:
    return InputError(
        f"it is ambiguous which of {', '.join(map(str, paths))} to read as {side}. "
        f"Move the others away, or name the files with {_EXPLICIT_FILES}."
    )
