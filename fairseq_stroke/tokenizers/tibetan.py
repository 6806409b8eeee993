"""The Tibetan tokenizers: syllables, and botok's words."""

import hashlib
import io
import os
import shutil
import warnings
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import regex

from fairseq_stroke.errors import InputError, import_optional_module
from fairseq_stroke.tokenizers.base import TOKENIZERS, Tokenizer
from fairseq_stroke.tokenizers.escaping import MarkerEscaper

TSHEGS = "\u0f0b\u0f0c"
"""The syllable delimiters."""
_SPACE_TOKEN = "▁"
_ESCAPER = MarkerEscaper(_SPACE_TOKEN)
_UNASSIGNED_PATTERN = regex.compile(r"\p{Cn}")  # botok raises an exception on these.
_SYLLABLE_PATTERN = regex.compile(rf"(?:[\p{{L}}\p{{M}}]+|\p{{N}}+)[{TSHEGS}]?|\S")


def syllables(text: str) -> list[str]:
    """Split `text` into syllables, each with its tsheg, and single punctuation marks."""
    return _SYLLABLE_PATTERN.findall(text)


def words(text: str) -> list[str]:
    """Split `text`, which has no spaces, at botok's offsets. botok's own tokens alter the text."""
    # botok can fail on a text of exactly two tokens, so two more are appended.
    tokens = _load_botok().tokenize(_UNASSIGNED_PATTERN.sub("?", text) + "།a")
    offsets = {0, len(text)} | {token.start for token in tokens if 0 < token.start < len(text)}
    return [text[start:end] for start, end in pairwise(sorted(offsets))]


class _TibetanTokenizer(Tokenizer):
    """Makes a token of each space, so that detokenization is exact."""

    @abstractmethod
    def _split_chunk(self, chunk: str) -> list[str]:
        """Split `chunk`, which has no spaces, into tokens."""

    def tokenize(self, text: str) -> list[str]:
        chunks = _ESCAPER.escape_text(text).split()
        return [token for chunk in chunks for token in (_SPACE_TOKEN, *self._split_chunk(chunk))][
            1:
        ]

    def detokenize(self, tokens: Iterable[str]) -> str:
        return _ESCAPER.unescape_text("".join(tokens).replace(_SPACE_TOKEN, " "))


@TOKENIZERS.register("syllables")
class SyllableTokenizer(_TibetanTokenizer):
    """Splits Tibetan after each tsheg."""

    def _split_chunk(self, chunk: str) -> list[str]:
        return syllables(chunk)


@TOKENIZERS.register("botok")
class BotokTokenizer(_TibetanTokenizer):
    """Splits Tibetan into the words of botok's dictionary."""

    sides = ("target",)

    def _split_chunk(self, chunk: str) -> list[str]:
        return words(chunk)


@cache
def botok_signature() -> str:
    """Return botok's version and a hash of its dictionary pack."""
    from importlib import metadata

    paths = sorted(_find_pack_directory().rglob("*.tsv"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
    return f"botok-{metadata.version('botok')}-{digest[:8]}"


def _find_pack_directory() -> Path:
    default = import_optional_module("botok.config", "tibetan").DEFAULT_BASE_PATH / "general"
    directory = Path(os.environ.get("BOTOK_PACK") or default)
    if not (directory / "dictionary").is_dir() or not (directory / "adjustments").is_dir():
        raise InputError(
            f"botok's dictionary pack is not in {directory}. Unpack general.zip from the releases "
            "of github.com/Esukhia/botok-data there, or set BOTOK_PACK to its directory."
        )
    return directory


@cache
def _load_botok() -> Any:
    botok = import_optional_module("botok", "tibetan")
    warnings.filterwarnings("ignore", "Beware of unexpected results")  # Only offsets are used.
    # botok would write a pickle beside the pack, and load any pickle that is there.
    with TemporaryDirectory() as temporary_directory, redirect_stdout(io.StringIO()):
        pack_copy = shutil.copytree(_find_pack_directory(), Path(temporary_directory) / "general")
        return botok.WordTokenizer(botok.Config.from_path(pack_copy))
