"""Obtaining the task's preprocessing bundle, and checking that it suits the flags and the model."""

from dataclasses import replace
from typing import Any

from fairseq_stroke.corpus.stroke_table import read_stroke_table
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.strokes import HAN_PATTERN
from fairseq_stroke.tasks.config import UNKNOWN_SEGMENTATION, StrokeTranslationConfig
from fairseq_stroke.tokenizers.base import TOKENIZERS
from fairseq_stroke.tokenizers.text_processor import TextProcessor

_DEFAULT_SENTENCE_SPLIT_THRESHOLD = 250
_HAN_FEATURES = {"strokes", "radicals", "characters"}


def load_bundle(data: DataBin, cfg: StrokeTranslationConfig) -> PreprocessingBundle:
    """Return the bundle of `data`, or build one from `cfg` if fairseq-preprocess wrote it."""
    if data.has_manifest:
        if cfg.stroke_table:
            raise InputError(
                f"--stroke-table {cfg.stroke_table} cannot change {data.path}, which stores its "
                "own table. Pass it to `prepare`."
            )
        return data.bundle
    source, target = (
        data.get_dictionary_file(language).read_text(encoding="utf-8")
        for language in (data.source_lang, data.target_lang)
    )
    strokes = read_stroke_table(cfg.stroke_table)
    return PreprocessingBundle(
        None, None, source, target, strokes, _DEFAULT_SENTENCE_SPLIT_THRESHOLD
    )


def apply_source_segmentation(
    bundle: PreprocessingBundle, cfg: StrokeTranslationConfig
) -> PreprocessingBundle:
    """Return `bundle` with the --source-segmentation of `cfg`, for data from fairseq-preprocess."""
    segmentation = str(cfg.source_segmentation)
    if segmentation == UNKNOWN_SEGMENTATION:
        return bundle
    if bundle.target is None:
        if TOKENIZERS.get_entry(segmentation).is_trainable():
            raise InputError(
                f"--source-segmentation must need no trained model, got {segmentation}."
            )
        return replace(bundle, source=TextProcessor(cfg.source_lang, segmentation))
    if bundle.source and bundle.source.segmentation != segmentation:
        raise InputError(
            f"--source-segmentation is {segmentation}, but this model's source was prepared with "
            f"{bundle.source.segmentation}. Omit the option."
        )
    return bundle


def check_han_characters(bundle: PreprocessingBundle, model_cfg: Any, data: DataBin | None) -> None:
    """Raise `InputError` if `model_cfg` reads strokes, but `bundle` and `data` have no Han text."""
    features = set(str(getattr(model_cfg, "word_parts", "strokes")).split(","))
    if not (getattr(model_cfg, "stroke_embed_dim", 0) and features & _HAN_FEATURES):
        return
    if HAN_PATTERN.search(bundle.source_dictionary):
        return
    if not (data and data.has_manifest and any(map(HAN_PATTERN.search, data.read_oov_words()))):
        raise InputError(
            "the source text has no Han characters, so this model would have no strokes or "
            "radicals to read. Train a baseline, such as --arch rnnsearch_small."
        )
