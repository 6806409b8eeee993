"""The task's flags."""

from dataclasses import dataclass

from fairseq.dataclass import ChoiceEnum
from fairseq.tasks.translation import TranslationConfig

from fairseq_stroke.constants import PRECISIONS
from fairseq_stroke.models.source_embedding import define_option

UNKNOWN_SEGMENTATION = "unknown"


@dataclass
class StrokeTranslationConfig(TranslationConfig):
    """The flags of fairseq's translation task, and the following."""

    precision: ChoiceEnum(list(PRECISIONS)) = define_option(  # type: ignore[valid-type]
        "auto",
        "of matrix multiplications: auto is bf16 where the hardware supports it, fp32 is exact, "
        "and int8 is the fastest, for decoding only",
    )
    keep_long_lines: bool = define_option(False, "translate each line whole, not by sentence")
    plain_search: bool = define_option(
        False, "use fairseq's stopping rule for beam search, and allow repeated phrases"
    )
    shortlist: bool = define_option(False, "search only among each sentence's likely tokens")
    copy_unk: bool = define_option(
        False, "replace <unk> with the source word that has the most attention, or its pinyin"
    )
    glossary: str = define_option("", "a table of source terms and their fixed translations")
    source_segmentation: str = define_option(
        UNKNOWN_SEGMENTATION, "for data from fairseq-preprocess: jieba, characters or spaces"
    )
    stroke_table: str = define_option(
        "", "for data from fairseq-preprocess: characters to add or override"
    )
    sort_by_characters: bool = define_option(
        False, "batch by character count (default: if the model reads characters)"
    )
