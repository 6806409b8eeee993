"""fairseq's Transformer, with a source embedding that reads source features."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import (
    TransformerDecoder,
    TransformerEncoder,
    TransformerModel,
    base_architecture,
)
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from fairseq_stroke.constants import PAD, UNK
from fairseq_stroke.errors import InputError
from fairseq_stroke.features.base import SourceFeature
from fairseq_stroke.models.source_embedding import (
    SourceConfig,
    build_source_embedding,
    build_source_features,
)
from fairseq_stroke.models.state_upgrade import rename_format_1_parameters
from fairseq_stroke.modules.positions import sum_attention_per_word
from fairseq_stroke.presets import PRESETS, RNN_MODEL, TRANSFORMER_MODEL, Preset

# fairseq's encoder leaves this entry of its output empty, but reorders it with the others.
_WORD_END_OFFSETS = "src_tokens"


class StrokeTransformerEncoder(TransformerEncoder):
    """A Transformer encoder whose `embed_tokens` is a `SourceEmbedding`."""

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, **feature_inputs: Tensor
    ) -> dict[str, list[Tensor]]:
        """Encode a batch.

        Args:
            src_tokens: Shape (batch, word_count).
            src_lengths: Unused; the padding determines the lengths.
            feature_inputs: The tensors that the source features extracted.
        """
        source = self.embed_tokens(src_tokens, feature_inputs)
        # Given the embeddings, fairseq uses the tokens only to locate the padding.
        tokens = torch.where(source.padding_mask, PAD, UNK)
        encoder_out = super().forward(tokens, token_embeddings=source.vectors)
        offsets = source.word_end_offsets
        return encoder_out | {_WORD_END_OFFSETS: [] if offsets is None else [offsets]}


class StrokeTransformerDecoder(TransformerDecoder):
    """A Transformer decoder that reports attention over words, as fairseq's alignments expect."""

    def extract_features(
        self, prev_output_tokens: Tensor, encoder_out: dict[str, Any], *args: Any, **options: Any
    ) -> tuple[Tensor, dict[str, Any]]:
        features, extra = super().extract_features(
            prev_output_tokens, encoder_out, *args, **options
        )
        if extra["attn"][0] is not None and encoder_out[_WORD_END_OFFSETS]:
            offsets = encoder_out[_WORD_END_OFFSETS][0]
            extra["attn"] = [sum_attention_per_word(extra["attn"][0], offsets)]
        return features, extra


@register_model(TRANSFORMER_MODEL)
class StrokeTransformerModel(TransformerModel):
    """The Transformer (Vaswani et al., 2017), with the flags of `SourceConfig`."""

    source_features: dict[str, SourceFeature]

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        gen_parser_from_dataclass(parser, SourceConfig(), delete_default=True)

    @classmethod
    def build_model(cls, args: Namespace, task: FairseqTask) -> "StrokeTransformerModel":
        """Build the model that `args` describes, for the dictionaries of `task`."""
        model = super().build_model(args, task)
        if model.cfg.encoder.learned_pos:
            raise InputError(
                "--encoder-learned-pos indexes words, but this model's positions are characters. "
                "Remove the flag."
            )
        cfg, words = SourceConfig.from_namespace(args), model.encoder.embed_tokens
        model.source_features = build_source_features(cfg, task)
        model.encoder.embed_tokens = build_source_embedding(
            cfg, task, model.source_features, words, words.embedding_dim**-0.5
        )
        if model.encoder.embed_tokens.embed_dim != words.embedding_dim:
            raise InputError(
                f"--word-parts {cfg.word_parts} widens the source embedding, which only the RNNs "
                "support. Use --word-parts characters."
            )
        return model

    @classmethod
    def build_encoder(
        cls, args: Namespace, dictionary: Dictionary, embed_tokens: nn.Embedding
    ) -> StrokeTransformerEncoder:
        return StrokeTransformerEncoder(args, dictionary, embed_tokens)

    @classmethod
    def build_decoder(
        cls, args: Namespace, dictionary: Dictionary, embed_tokens: nn.Embedding
    ) -> StrokeTransformerDecoder:
        return StrokeTransformerDecoder(args, dictionary, embed_tokens, args.no_cross_attention)

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        features_only: bool = False,
        **feature_inputs: Tensor,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Run the encoder and the decoder; see `RNNsearchModel.forward` for the arguments."""
        encoder_out = self.encoder(src_tokens, src_lengths, **feature_inputs)
        return self.decoder(prev_output_tokens, encoder_out, features_only=features_only)

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        """Rename the parameters in `state_dict` that an earlier format stored under `name`."""
        rename_format_1_parameters(state_dict, self.source_features)
        super().upgrade_state_dict_named(state_dict, name)


def _apply_preset(preset: Preset, args: Namespace) -> None:
    preset.apply_options(args)
    base_architecture(args)


for _name, _preset in PRESETS.items():
    # The full-size baseline, which has no options, is fairseq's own architecture.
    if _preset.model != RNN_MODEL and _preset.options:
        register_model_architecture(_preset.model, _name)(partial(_apply_preset, _preset))
