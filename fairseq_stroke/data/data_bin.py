"""The layout of a data-bin: fairseq's files, and this package's under stroke/."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_stroke.constants import FORMAT_VERSION
from fairseq_stroke.data.bundle import PreprocessingBundle, check_format_version
from fairseq_stroke.data.indexed_files import read_lengths, read_tokens
from fairseq_stroke.data.indexed_files import split_at_eos as split_at_eos
from fairseq_stroke.errors import InputError

_MAX_HASHED_BYTES = 1 << 25
"""A larger file is verified by its size only, to keep start-up short."""


@dataclass(frozen=True)
class DataBin:
    """A directory of binarized data, from `prepare` or from fairseq-preprocess."""

    path: Path
    source_lang: str
    target_lang: str

    @classmethod
    def open(
        cls, path: Path, source_lang: str | None = None, target_lang: str | None = None
    ) -> "DataBin":
        """Open and verify the data-bin at `path`.

        Args:
            path: The directory.
            source_lang: By default it is inferred from the file names.
            target_lang: Likewise.
        """
        if not path.is_dir():
            raise InputError(f"{path} is not a directory. Pass the --destdir of `prepare`.")
        pairs = {tuple(file.name.split(".")[1].split("-")) for file in path.glob("*.*-*.*")}
        pair = min((pair for pair in pairs if len(pair) == 2), default=(None, None))
        if source_lang == pair[1] or target_lang == pair[0]:
            pair = pair[::-1]
        source_lang, target_lang = source_lang or pair[0], target_lang or pair[1]
        if not source_lang or not target_lang:
            raise InputError(f"{path} holds no prepared data. Run `fairseq-stroke prepare` first.")
        data = cls(path, source_lang, target_lang)
        data._verify_shared_files()
        return data

    @property
    def metadata_directory(self) -> Path:
        """The directory of the files that fairseq does not read."""
        return self.path / "stroke"

    @property
    def has_manifest(self) -> bool:
        """Whether `prepare` wrote the data-bin, and not fairseq-preprocess."""
        return self.metadata_directory.is_dir()

    @property
    def manifest_file(self) -> Path:
        """The record of the options, the splits and the files' hashes."""
        return self.metadata_directory / "manifest.json"

    @property
    def bundle_file(self) -> Path:
        """The serialized `PreprocessingBundle`."""
        return self.metadata_directory / "codec.zip"

    @property
    def oov_words_file(self) -> Path:
        """The list of the source words outside the dictionary."""
        return self.metadata_directory / "rare_words.txt"

    def get_dictionary_file(self, language: str) -> Path:
        """Return the path of fairseq's dictionary for `language`."""
        return self.path / f"dict.{language}.txt"

    def get_tokens_prefix(self, split: str, language: str) -> Path:
        """Return the path, without .bin or .idx, of the token IDs of `split` in `language`."""
        return self.path / f"{split}.{self.source_lang}-{self.target_lang}.{language}"

    def get_extended_ids_prefix(self, split: str) -> Path:
        """Return the prefix of the source IDs of `split` in which OOV words are not <unk>.

        The ID of an OOV word is the dictionary's size plus its line index in `oov_words_file`.
        """
        return self.metadata_directory / f"{split}.words"

    def get_text_files(self, split: str, reference_count: int) -> list[Path]:
        """Return the source file of `split`, then its `reference_count` reference files."""
        numbers = [""] if reference_count == 1 else map(str, range(reference_count))
        suffixes = [self.source_lang, *(self.target_lang + number for number in numbers)]
        return [self.metadata_directory / "text" / f"{split}.{suffix}" for suffix in suffixes]

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The contents of manifest.json; see docs/formats.md."""
        try:
            manifest = json.loads(self.manifest_file.read_bytes())
            check_format_version(manifest["format"], str(self.path))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.manifest_file} is corrupted ({error}). Prepare the data again."
            ) from error
        return manifest

    @cached_property
    def bundle(self) -> PreprocessingBundle:
        """The stored preprocessing bundle."""
        return PreprocessingBundle.from_bytes(self.bundle_file.read_bytes(), str(self.bundle_file))

    def read_sources(self, split: str) -> list[str]:
        """Return the normalized source lines of `split`."""
        return _read_lines(self.get_text_files(split, 1)[0])

    def read_references(self, split: str) -> list[list[str]]:
        """Return the references of each line of `split`, without blank ones unless all are."""
        rows = zip(*map(_read_lines, self._list_text_files(split)[1:]), strict=True)
        return [[reference for reference in row if reference] or [""] for row in rows]

    def read_oov_words(self) -> list[str]:
        """Return the source words outside the dictionary, in the order of their extended IDs."""
        return _read_lines(self.oov_words_file)

    def read_sentence_lengths(self, split: str, language: str) -> np.ndarray:
        """Return the token counts, with </s>, of `split` in `language`; empty if not indexed."""
        return read_lengths(self.get_tokens_prefix(split, language))

    def read_extended_ids(self, split: str) -> np.ndarray:
        """Return the flat extended source IDs of `split`. Each sentence ends in </s>."""
        return read_tokens(self.get_extended_ids_prefix(split))

    def read_target_ids(self, split: str) -> np.ndarray:
        """Return the flat target IDs of `split`. Each sentence ends in </s>."""
        return read_tokens(self.get_tokens_prefix(split, self.target_lang))

    def compute_fingerprint(self, *splits: str) -> str:
        """Return a hash of the bundle and of the text of `splits`."""
        files = [file for split in splits for file in self._list_text_files(split)]
        return self._hash_recorded_files([self.bundle_file, *files])

    def compute_text_fingerprint(self, split: str) -> str:
        """Return a hash of the text of `split`; without a manifest, of its sentence lengths."""
        if self.has_manifest:
            return self._hash_recorded_files(self._list_text_files(split))
        languages = (self.source_lang, self.target_lang)
        lengths = [self.read_sentence_lengths(split, language) for language in languages]
        return hashlib.sha256(np.concatenate(lengths)).hexdigest()

    def has_split(self, split: str) -> bool:
        """Return whether the data-bin has source tokens for `split`."""
        return any(self.path.glob(f"{split}.*-*.{self.source_lang}*"))

    def write_manifest(self, splits: dict[str, dict[str, int]], options: dict[str, Any]) -> None:
        """Record the size and hash of every file.

        Args:
            splits: For each split, its number of "pairs" and of "references".
            options: The options of `prepare`.
        """
        files = {
            file.relative_to(self.path).as_posix(): {
                "bytes": file.stat().st_size,
                "sha256": compute_file_hash(file),
            }
            for file in sorted(self.path.rglob("*"))
            if file.is_file()
        }
        manifest = {
            "format": FORMAT_VERSION,
            "languages": [self.source_lang, self.target_lang],
            "splits": splits,
            "options": options,
            "files": files,
        }
        self.manifest_file.write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")

    def verify_split(self, split: str) -> None:
        """Raise `InputError` if a file of `split` differs from the manifest."""
        for name in self.manifest["files"]:
            if Path(name).name.startswith(f"{split}."):
                self._verify_file(name)

    def _list_text_files(self, split: str) -> list[Path]:
        return self.get_text_files(split, self.manifest["splits"][split]["references"])

    def _hash_recorded_files(self, files: list[Path]) -> str:
        names = [file.relative_to(self.path).as_posix() for file in files]
        hashes = [self.manifest["files"][name]["sha256"] for name in names]
        return hashlib.sha256("".join(hashes).encode()).hexdigest()

    def _verify_shared_files(self) -> None:
        if not self.has_manifest:
            for file in map(self.get_dictionary_file, (self.source_lang, self.target_lang)):
                if not file.is_file():
                    raise InputError(f"{file} does not exist. Check -s, -t and the data directory.")
            return
        source_lang, target_lang = self.manifest["languages"]
        if (source_lang, target_lang) != (self.source_lang, self.target_lang):
            raise InputError(
                f"{self.path} was prepared for {source_lang} to {target_lang}, but -s and -t ask "
                f"for {self.source_lang} to {self.target_lang}. Omit them, or prepare the corpus "
                "again for that direction."
            )
        for name in self.manifest["files"]:
            if Path(name).name.partition(".")[0] not in self.manifest["splits"]:
                self._verify_file(name)

    def _verify_file(self, name: str) -> None:
        file, record = self.path / name, self.manifest["files"][name]
        if (
            not file.is_file()
            or file.stat().st_size != record["bytes"]
            or (record["bytes"] < _MAX_HASHED_BYTES and compute_file_hash(file) != record["sha256"])
        ):
            raise InputError(f"{file} is missing, corrupted or edited. Prepare the data again.")


def compute_file_hash(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, in hexadecimal."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]
