"""The recurrent model. The papers' systems and stroke_plus are presets of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.dataclass import ChoiceEnum
from fairseq.models import (
    FairseqEncoder,
    FairseqEncoderDecoderModel,
    FairseqIncrementalDecoder,
    register_model,
    register_model_architecture,
)
from fairseq.tasks import FairseqTask
from torch import Tensor

from fairseq_stroke.errors import InputError
from fairseq_stroke.features.base import SourceFeature
from fairseq_stroke.kernels.recurrence import CELLS
from fairseq_stroke.models.source_embedding import (
    SourceConfig,
    build_source_embedding,
    build_source_features,
    define_option,
)
from fairseq_stroke.models.state_upgrade import rename_format_1_parameters
from fairseq_stroke.modules.decoder import AttentionDecoder, DecoderConfig
from fairseq_stroke.modules.dropout import Dropout
from fairseq_stroke.modules.embeddings import EMBEDDING_STD, SourceEmbedding, WordEmbedding
from fairseq_stroke.modules.encoder import RecurrentEncoder
from fairseq_stroke.modules.initialization import init_model_weights
from fairseq_stroke.modules.linear import Linear
from fairseq_stroke.modules.no_attention_decoder import NoAttentionDecoder
from fairseq_stroke.presets import PRESETS, RNN_MODEL

EncoderOut = dict[str, Tensor]
"""The keyword arguments of the decoder network's `init_state`, each with the batch first."""


@dataclass
class RNNsearchConfig(SourceConfig):
    """The model's flags. The defaults give the baseline of Tan et al."""

    rnn_cell: ChoiceEnum(list(CELLS)) = define_option("gru", "the recurrent unit")  # type: ignore[valid-type]
    encoder_embed_dim: int = define_option(620, "size of a source word embedding")
    attention_kind: ChoiceEnum(["additive", "none"]) = define_option(  # type: ignore[valid-type]
        "additive", "none gives the plain encoder-decoder, with a unidirectional encoder"
    )
    encoder_hidden_size: int = define_option(1000, "size of the encoder state in each direction")
    decoder_embed_dim: int = define_option(620, "size of a target word embedding")
    decoder_hidden_size: int = define_option(1000, "size of the decoder state")
    attention_dim: int = define_option(0, "attention units (default: --decoder-hidden-size)")
    decoder_out_embed_dim: int = define_option(0, "size after maxout (default: half the state)")
    dropout: float = define_option(0.5, "dropout before the output layer")
    embed_dropout: float = define_option(0.0, "dropout on the embeddings of both sides")
    lexical_shortcut: bool = define_option(False, "feed the attended embeddings to the readout")


def _has_attention(cfg: RNNsearchConfig) -> bool:
    return str(cfg.attention_kind) != "none"


def _count_directions(cfg: RNNsearchConfig) -> int:
    return 2 if _has_attention(cfg) else 1


class RNNsearchEncoder(FairseqEncoder):
    """The source embedding and the recurrent encoder, behind fairseq's interface."""

    def __init__(
        self, cfg: RNNsearchConfig, dictionary: Dictionary, embedding: SourceEmbedding
    ) -> None:
        super().__init__(dictionary)
        self.embedding = embedding
        self._has_shortcut = cfg.lexical_shortcut
        self.dropout = Dropout(cfg.embed_dropout)
        self.network = RecurrentEncoder(
            CELLS[str(cfg.rnn_cell)],
            embedding.embed_dim,
            cfg.encoder_hidden_size,
            _count_directions(cfg),
        )

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, **feature_inputs: Tensor
    ) -> EncoderOut:
        """Encode a batch.

        Args:
            src_tokens: Padded on either side; shape (batch, word_count).
            src_lengths: Unused; the padding determines the lengths.
            feature_inputs: The tensors that the source features extracted.
        """
        source = self.embedding(src_tokens, feature_inputs)
        embedded = self.dropout(source.vectors)
        encoder_out = {
            "encoder_states": self.network(embedded, source.padding_mask),
            "padding_mask": source.padding_mask,
        }
        if self._has_shortcut:
            encoder_out["source_embeddings"] = embedded
        if source.word_end_offsets is not None:
            encoder_out["word_end_offsets"] = source.word_end_offsets
        return encoder_out

    def reorder_encoder_out(self, encoder_out: EncoderOut, new_order: Tensor) -> EncoderOut:
        """Select the rows `new_order` of each tensor in `encoder_out`."""
        return {name: tensor.index_select(0, new_order) for name, tensor in encoder_out.items()}


class RNNsearchDecoder(FairseqIncrementalDecoder):
    """The recurrent decoder, behind fairseq's interface."""

    def __init__(self, cfg: RNNsearchConfig, dictionary: Dictionary, source_dim: int) -> None:
        super().__init__(dictionary)
        config = DecoderConfig(
            cell=CELLS[str(cfg.rnn_cell)],
            vocab_size=len(dictionary),
            embed_dim=cfg.decoder_embed_dim,
            hidden_dim=cfg.decoder_hidden_size,
            encoder_dim=_count_directions(cfg) * cfg.encoder_hidden_size,
            attention_dim=cfg.attention_dim or cfg.decoder_hidden_size,
            output_dim=cfg.decoder_out_embed_dim or (cfg.decoder_hidden_size + 1) // 2,
            shortcut_dim=source_dim if cfg.lexical_shortcut else 0,
            embed_dropout=cfg.embed_dropout,
            output_dropout=cfg.dropout,
        )
        self.network = (AttentionDecoder if _has_attention(cfg) else NoAttentionDecoder)(config)

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOut,
        incremental_state: dict[str, Any] | None = None,
        features_only: bool = False,
    ) -> tuple[Tensor, dict[str, list[Tensor]]]:
        """Decode with teacher forcing, or one step at a time.

        Args:
            prev_output_tokens: Shape (batch, tgt_len).
            encoder_out: The encoder's result.
            incremental_state: fairseq's cache. Once it is filled, only the last token is read.
            features_only: Whether to skip the output layer.

        Returns:
            The logits, shape (batch, tgt_len, vocab_size), and under "attn" the attention weights,
            shape (batch, tgt_len, word_count).
        """
        cached = self.get_incremental_state(incremental_state, "decoder")
        source_cache, state = cached or self.network.init_state(**encoder_out)
        tokens = prev_output_tokens[:, -1:] if cached else prev_output_tokens
        features, weights, state = self.network(tokens.t(), source_cache, state)
        self.set_incremental_state(incremental_state, "decoder", (source_cache, state))
        features = features.transpose(0, 1)
        return features if features_only else self.output_layer(features), {"attn": [weights]}

    def output_layer(self, features: Tensor) -> Tensor:
        """Map `features`, shape (..., output_dim), to logits, shape (..., vocab_size)."""
        return self.network.output(features)

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        """Select the rows `new_order` of the cache in `incremental_state`."""
        if cached := self.get_incremental_state(incremental_state, "decoder"):
            source_cache, state = cached
            new_state = tuple(tensor[new_order] for tensor in state)
            reordered = source_cache.select_sentences(new_order), new_state
            self.set_incremental_state(incremental_state, "decoder", reordered)


@register_model(RNN_MODEL, dataclass=RNNsearchConfig)
class RNNsearchModel(FairseqEncoderDecoderModel):
    """RNNsearch (Bahdanau et al., 2015), with optional source features."""

    supports_fused_loss = True
    source_features: dict[str, SourceFeature]

    @classmethod
    def build_model(cls, cfg: RNNsearchConfig, task: FairseqTask) -> "RNNsearchModel":
        """Build the model that `cfg` describes, for the dictionaries of `task`."""
        cfg = RNNsearchConfig.from_namespace(cfg)  # An older checkpoint lacks the newer options.
        features = build_source_features(cfg, task)
        expands_words = any(feature.expands_words for feature in features.values())
        if not _has_attention(cfg) and (cfg.lexical_shortcut or expands_words):
            option = "--lexical-shortcut" if cfg.lexical_shortcut else "--word-parts characters"
            raise InputError(f"{option} requires attention, but --attention-kind is none.")
        words = WordEmbedding(len(task.source_dictionary), cfg.encoder_embed_dim)
        embedding = build_source_embedding(cfg, task, features, words, EMBEDDING_STD)
        model = cls(
            RNNsearchEncoder(cfg, task.source_dictionary, embedding),
            RNNsearchDecoder(cfg, task.target_dictionary, embedding.embed_dim),
        )
        model.source_features = features
        init_model_weights(model)
        return model

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        features_only: bool = False,
        compute_loss: Callable[[Linear, Tensor], tuple[Tensor, Tensor]] | None = None,
        **feature_inputs: Tensor,
    ) -> tuple[Tensor, Any]:
        """Run the encoder and the decoder with teacher forcing.

        Args:
            src_tokens: Shape (batch, word_count).
            src_lengths: Shape (batch,).
            prev_output_tokens: Shape (batch, tgt_len).
            features_only: Whether to skip the output layer.
            compute_loss: A function of the output layer and its input, whose result is returned
                instead of the decoder's. DDP requires each parameter to be used inside `forward`.
            feature_inputs: The tensors that the source features extracted.
        """
        # The layers select their own precision, which fairseq's --amp must not override.
        with torch.autocast(src_tokens.device.type, enabled=False):
            encoder_out = self.encoder(src_tokens, src_lengths, **feature_inputs)
            if compute_loss is None:
                return self.decoder(prev_output_tokens, encoder_out, features_only=features_only)
            features, _ = self.decoder(prev_output_tokens, encoder_out, features_only=True)
            return compute_loss(self.decoder.network.output, features)

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        """Rename the parameters in `state_dict` that an earlier format stored under `name`."""
        rename_format_1_parameters(state_dict, self.source_features)
        super().upgrade_state_dict_named(state_dict, name)


for _name, _preset in PRESETS.items():
    # fairseq has already registered the default options under the model's own name.
    if _preset.model == RNN_MODEL and _preset.options:
        register_model_architecture(RNN_MODEL, _name)(_preset.apply_options)
