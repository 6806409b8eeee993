"""The options of the source embedding, which the RNNs and the Transformer share."""

from dataclasses import dataclass, field
from typing import Any

from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from fairseq.tasks import FairseqTask
from torch import nn

from fairseq_stroke.constants import SPECIAL_TOKENS, TASK_NAME
from fairseq_stroke.data.placeholders import is_placeholder
from fairseq_stroke.errors import InputError
from fairseq_stroke.features.base import FEATURES, EmbeddingConfig, SourceFeature
from fairseq_stroke.features.copy_markers import CopyMarkerFeature
from fairseq_stroke.modules.dropout import compute_word_dropout_probs
from fairseq_stroke.modules.embeddings import FeatureEmbedding, SourceEmbedding


def define_option(default: Any, help: str) -> Any:
    """Return a dataclass field that fairseq turns into a flag with `default` and `help`."""
    return field(default=default, metadata={"help": help})


@dataclass
class SourceConfig(FairseqDataclass):
    """The flags that select and size a model's source features."""

    stroke_embed_dim: int = define_option(0, "size of a feature vector; 0 disables --word-parts")
    word_parts: str = define_option(
        "strokes", "comma-separated source features: strokes, radicals, characters, or a plugin's"
    )
    word_dropout: float = define_option(
        0.0, "replace a word with <unk> in training, with probability X / (X + count)"
    )
    literals: ChoiceEnum(["translate", "copy"]) = define_option(  # type: ignore[valid-type]
        "translate", "on data without protected spans: whether to copy Latin words and numbers"
    )


def get_feature_classes(cfg: SourceConfig) -> dict[str, type[SourceFeature]]:
    """Return the features that `cfg.word_parts` selects, with word-level ones first."""
    names = str(cfg.word_parts).split(",") if cfg.stroke_embed_dim else []
    classes = [(name, FEATURES.get_entry(name)) for name in names]
    return dict(sorted(classes, key=lambda item: item[1].expands_words))


def build_source_features(cfg: SourceConfig, task: FairseqTask) -> dict[str, SourceFeature]:
    """Instantiate the features that `cfg` selects, with the current bundle of `task`."""
    classes = get_feature_classes(cfg)
    bundle = getattr(task, "bundle", None)
    if bundle is None:
        if classes:
            raise InputError(f"--word-parts {cfg.word_parts} requires --task {TASK_NAME}.")
        return {}
    if str(cfg.literals) == "copy" and bundle.has_subword_target and not bundle.protects_spans:
        classes = {"copy_markers": CopyMarkerFeature} | classes
    return {name: feature_class(bundle) for name, feature_class in classes.items()}


def build_source_embedding(
    cfg: SourceConfig,
    task: FairseqTask,
    features: dict[str, SourceFeature],
    words: nn.Embedding,
    init_std: float,
) -> SourceEmbedding:
    """Build the module that embeds source words and their features.

    Args:
        cfg: The model's options.
        task: Provides the source dictionary, whose counts determine word dropout.
        features: The result of `build_source_features`.
        words: The word embedding table.
        init_std: The standard deviation of `words` at initialization.
    """
    dropout_probs = None
    if cfg.word_dropout:
        dictionary = task.source_dictionary
        dropout_probs = compute_word_dropout_probs(dictionary.count, cfg.word_dropout)
        dropout_probs[: len(SPECIAL_TOKENS)] = 0
        dropout_probs[list(map(is_placeholder, dictionary.symbols))] = 0
    embeddings: dict[str, FeatureEmbedding] = {}
    input_dim = words.embedding_dim
    for name, feature in features.items():
        config = EmbeddingConfig(cfg.stroke_embed_dim, input_dim, init_std)
        embeddings[name] = feature.build_embedding(config)
        input_dim += embeddings[name].added_dim
    return SourceEmbedding(words, embeddings, dropout_probs)
