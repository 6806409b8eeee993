"""The preprocessing bundle, which maps text to token IDs. Data-bins and checkpoints store it."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fairseq_stroke.constants import FORMAT_VERSION, SPECIAL_TOKENS
from fairseq_stroke.data.span_policy import SpanPolicy
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.radicals import RadicalTable
from fairseq_stroke.hanzi.strokes import StrokeTable
from fairseq_stroke.tokenizers.text_processor import TextProcessor

_MAX_UNPACKED_BYTES = 1 << 30


@dataclass(frozen=True)
class PreprocessingBundle:
    """Everything that a model needs, apart from its weights, to translate raw text.

    Attributes:
        source: The source's text processor. None for data from fairseq-preprocess, unless
            --source-segmentation supplies one.
        target: The target's text processor. None for data from fairseq-preprocess.
        source_dictionary: The contents of fairseq's source dictionary file.
        target_dictionary: The contents of fairseq's target dictionary file.
        strokes: The stroke table.
        sentence_split_threshold: The 99th percentile of the training sources' length, in tokens.
        radicals: The radical table.
        span_policy: None unless the vocabularies have placeholders for protected spans.
    """

    source: TextProcessor | None
    target: TextProcessor | None
    source_dictionary: str
    target_dictionary: str
    strokes: StrokeTable
    sentence_split_threshold: int
    radicals: RadicalTable = field(default_factory=RadicalTable.load_default)
    span_policy: SpanPolicy | None = None

    @cached_property
    def vocabularies(self) -> tuple[list[str], list[str]]:
        """The source's and the target's tokens, in ID order."""
        return _parse_tokens(self.source_dictionary), _parse_tokens(self.target_dictionary)

    @cached_property
    def source_ids(self) -> dict[str, int]:
        """The ID of each source word. Text that equals a special token has none."""
        words = enumerate(self.vocabularies[0])
        return {word: index for index, word in words if index >= len(SPECIAL_TOKENS)}

    @cached_property
    def source_counts(self) -> list[int]:
        """The training frequency of each source token, in ID order."""
        counts = (int(count) for _, count in _parse_entries(self.source_dictionary))
        return [*[0] * len(SPECIAL_TOKENS), *counts]

    @property
    def has_subword_target(self) -> bool:
        """Whether the target tokens are SentencePiece subwords, which can encode any text."""
        return self.target is not None and self.target.segmentation == "sentencepiece"

    @property
    def protects_spans(self) -> bool:
        """Whether the data was prepared with placeholders for protected spans."""
        return self.span_policy is not None

    def to_bytes(self) -> bytes:
        """Serialize the bundle as a ZIP archive; docs/formats.md lists its members."""
        settings: dict[str, Any] = {
            "format": FORMAT_VERSION,
            "usual_length": self.sentence_split_threshold,
        }
        members = {
            "source.dict": self.source_dictionary.encode(),
            "target.dict": self.target_dictionary.encode(),
            "strokes.tsv": self.strokes.to_text().encode(),
            "radicals.tsv": self.radicals.text.encode(),
        }
        for side, processor in (("source", self.source), ("target", self.target)):
            if processor is not None:
                members[f"{side}.model"] = processor.model
                settings[side] = {
                    "language": processor.language,
                    "segmentation": processor.segmentation,
                    "folded": processor.apply_nfkc,
                    "conversion": processor.conversion,
                    "fingerprints": processor.compute_fingerprints(),
                }
        if self.span_policy is not None:
            settings["spans"] = {
                "latin_words": self.span_policy.protects_latin_words,
                "translated": sorted(self.span_policy.translated_contexts),
                "capacity": self.span_policy.span_capacity,
            }
        members["settings.json"] = json.dumps(settings, indent=1).encode()
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                # A bare ZipInfo has a fixed date, so the same corpus gives the same bytes.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, origin: str) -> "PreprocessingBundle":
        """Parse `content`, which `to_bytes` wrote. `origin` names its file in error messages."""
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                    raise ValueError("it unpacks to more than 1 GiB")
                settings = json.loads(archive.read("settings.json"))
                check_format_version(settings["format"], origin)
                source, target = (
                    _read_processor(settings[side], archive.read(f"{side}.model"), origin)
                    if side in settings
                    else None
                    for side in ("source", "target")
                )
                spans = settings.get("spans")
                return cls(
                    source,
                    target,
                    archive.read("source.dict").decode(),
                    archive.read("target.dict").decode(),
                    StrokeTable.from_text(archive.read("strokes.tsv").decode()),
                    settings["usual_length"],
                    RadicalTable(archive.read("radicals.tsv").decode()),
                    spans
                    and SpanPolicy(
                        spans["latin_words"],
                        frozenset(spans["translated"]),
                        spans["capacity"],
                    ),
                )
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise InputError(
                f"{origin} is corrupted ({error}). Copy or create it again."
            ) from error

    def check_vocabularies(self, other: "PreprocessingBundle", origins: tuple[str, str]) -> None:
        """Raise `InputError` unless `other` has the same token IDs.

        Args:
            other: The bundle of the data or the model that this one is combined with.
            origins: The files of this bundle and of `other`, for the message.
        """
        if self.vocabularies != other.vocabularies:
            raise InputError(
                f"{origins[0]} has other dictionaries than {origins[1]}. Use the data-bin that it "
                "was trained on; to train a new model, choose a new --save-dir; to translate other "
                "text, use `fairseq-stroke translate`."
            )


def check_format_version(version: int, origin: str) -> None:
    """Raise `InputError` if the file `origin` has a format `version` that is too new."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{origin} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade fairseq_stroke."
        )


def _parse_tokens(dictionary: str) -> list[str]:
    return [*SPECIAL_TOKENS, *(token for token, _ in _parse_entries(dictionary))]


def _parse_entries(dictionary: str) -> list[tuple[str, ...]]:
    lines = (line.removesuffix(" #fairseq:overwrite") for line in dictionary.split("\n") if line)
    return [line.rpartition(" ")[::2] for line in lines]


def _read_processor(settings: dict[str, Any], model: bytes, origin: str) -> TextProcessor:
    fields = (settings[key] for key in ("language", "segmentation", "folded", "conversion"))
    processor = TextProcessor(*fields, model=model)  # type: ignore[misc]
    for package, installed in processor.compute_fingerprints().items():
        if settings["fingerprints"][package] != installed:
            raise InputError(
                f"{origin} was made with other {package} data than is installed, so text would be "
                f"tokenized differently. Install the {package} release that fairseq_stroke pins."
            )
    return processor
