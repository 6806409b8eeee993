"""Training each side's `TextProcessor`: its script conversion and its tokenizer."""

from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.script_conversion import choose_conversion
from fairseq_stroke.languages import get_base_language, uses_tibetan_script
from fairseq_stroke.preprocessing.options import PrepareOptions
from fairseq_stroke.preprocessing.row_store import RowStore
from fairseq_stroke.tokenizers.text_processor import TextProcessor

_SUBWORD_SAMPLE_ROWS = 500_000
_SCRIPT_SAMPLE_ROWS = 5000


def train_text_processors(
    train_rows: RowStore, languages: tuple[str, str], options: PrepareOptions, user_words: str
) -> tuple[TextProcessor, TextProcessor]:
    """Return the source's and the target's text processor.

    Args:
        train_rows: The normalized training pairs.
        languages: The source and the target language.
        options: The tokenizers, vocabulary sizes and script to use.
        user_words: The parsed --user-dict, or "".
    """
    source_lang, target_lang = languages
    is_chinese = get_base_language(source_lang) == "zh"
    segmentation = options.source_segmentation or ("jieba" if is_chinese else "sentencepiece")
    if user_words and segmentation != "jieba":
        raise InputError(
            f"--user-dict requires --source-segmentation jieba, got {segmentation}. "
            "Remove one of the two options."
        )
    sample = train_rows.sample_rows(_SUBWORD_SAMPLE_ROWS)
    sources, targets = [row[0] for row in sample], [row[1] for row in sample]
    script_sample = sources[:: -(-len(sources) // _SCRIPT_SAMPLE_ROWS)]
    conversion = choose_conversion(script_sample, options.script) if is_chinese else None
    source = TextProcessor(
        source_lang,
        _resolve_segmentation(segmentation, source_lang),
        True,
        conversion,
        user_words.encode(),
    )
    target = TextProcessor(
        target_lang, _resolve_segmentation(options.target_segmentation, target_lang)
    )
    return (
        source.train_tokenizer(sources, len(train_rows), options.source_vocab),
        target.train_tokenizer(targets, len(train_rows), options.target_vocab),
    )


def _resolve_segmentation(segmentation: str, language: str) -> str:
    """Tibetan has no spaces between words, and "words" would make a token of every tsheg."""
    if segmentation == "words" and uses_tibetan_script(language):
        return "syllables"
    return segmentation
