"""The architecture presets behind --arch, with their training defaults. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

RNN_MODEL, TRANSFORMER_MODEL = "rnnsearch", "stroke_transformer"
FAIRSEQ_TRANSFORMER_MODEL = "transformer"


@dataclass(frozen=True)
class Preset:
    """An architecture, and the training defaults that suit it.

    Attributes:
        model: The name of the model in fairseq's registry.
        options: The model options that differ from that model's defaults.
        is_small: Whether one CPU core trains it efficiently. Its batch size then follows the
            corpus size, and `compare` trains several at once.
        learning_rate: Adam's peak learning rate.
        min_warmup_updates: The lower bound of the warm-up length.
    """

    model: str
    options: Mapping[str, Any] = field(default_factory=dict)
    is_small: bool = False
    learning_rate: float = 0.001
    min_warmup_updates: int = 100

    def apply_options(self, args: Any) -> None:
        """Set each of `options` that the namespace `args` does not have yet."""
        for name, value in self.options.items():
            setattr(args, name, getattr(args, name, value))


_STROKE_PLUS_OPTIONS = {
    "stroke_embed_dim": 256,
    "word_parts": "characters",
    "word_dropout": 2.0,
    "literals": "copy",
}
_SMALL_RNN_OPTIONS = {
    "encoder_embed_dim": 192,
    "encoder_hidden_size": 256,
    "decoder_embed_dim": 192,
    "decoder_hidden_size": 256,
    "decoder_out_embed_dim": 192,
    "dropout": 0.2,
    "embed_dropout": 0.1,
}
_SMALL_TRANSFORMER_OPTIONS = {
    "encoder_embed_dim": 192,
    "encoder_ffn_embed_dim": 512,
    **dict.fromkeys(("encoder_layers", "decoder_layers"), 3),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), 4),
    **dict.fromkeys(("encoder_normalize_before", "decoder_normalize_before"), True),
    "share_decoder_input_output_embed": True,
    "dropout": 0.2,
}

_FULL_SIZE_PRESETS = {
    "rnnsearch": Preset(RNN_MODEL),
    "rnnsearch_stroke": Preset(RNN_MODEL, {"stroke_embed_dim": 100}),
    "rnnsearch_stroke_plus": Preset(RNN_MODEL, _STROKE_PLUS_OPTIONS | {"lexical_shortcut": True}),
    "rnnsearch_lstm": Preset(RNN_MODEL, {"rnn_cell": "lstm"}),
    "rnnsearch_lstm_stroke": Preset(RNN_MODEL, {"rnn_cell": "lstm", "stroke_embed_dim": 100}),
    "rnnsearch_radical": Preset(RNN_MODEL, {"stroke_embed_dim": 100, "word_parts": "radicals"}),
    "rnn_encdec": Preset(RNN_MODEL, {"attention_kind": "none"}),
    "transformer": Preset(FAIRSEQ_TRANSFORMER_MODEL),
    "transformer_stroke_plus": Preset(TRANSFORMER_MODEL, _STROKE_PLUS_OPTIONS),
}


def _build_small_preset(preset: Preset) -> Preset:
    if preset.model != RNN_MODEL:
        options = {**preset.options, **_SMALL_TRANSFORMER_OPTIONS}
        return Preset(preset.model, options, True, learning_rate=0.003, min_warmup_updates=400)
    options = {**preset.options, **_SMALL_RNN_OPTIONS}
    if "stroke_embed_dim" in options and options.get("word_parts") != "characters":
        options["stroke_embed_dim"] = 32
    return replace(preset, options=options, is_small=True, learning_rate=0.005)


PRESETS = _FULL_SIZE_PRESETS | {
    f"{name}_small": _build_small_preset(preset) for name, preset in _FULL_SIZE_PRESETS.items()
}


def get_preset(arch: str) -> Preset:
    """Return the preset called `arch`, or generic defaults for any other architecture."""
    return PRESETS.get(arch) or Preset(model=arch)
