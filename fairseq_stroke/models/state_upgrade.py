"""Renaming the parameters of format 1 checkpoints."""

from collections.abc import Collection

from torch import Tensor

_RENAMED_SUBSTRINGS = {
    ".added.src_slots.0.": ".features.copy_markers.embedding.",
    ".spelling.identities": ".features.characters.character_embedding",
    ".spelling.marks": ".features.characters.word_start_embedding",
    ".spelling.shape.": ".features.characters.stroke_mlp.",
    ".network.scorer": ".network.energy_weight",
    ".network.gates_from_summary.": ".network.gates_from_context.",
}


def rename_format_1_parameters(state_dict: dict[str, Tensor], features: Collection[str]) -> None:
    """Give the keys of `state_dict` their current names, in place.

    Args:
        state_dict: A model's parameters, of any format.
        features: The names of the model's source features.
    """
    # Format 1 stored the radical embeddings under "strokes" too.
    pooled_feature = "radicals" if "radicals" in features else "strokes"
    renamed = _RENAMED_SUBSTRINGS | {
        f"encoder.{module}.strokes.": f"encoder.{module}.features.{pooled_feature}."
        for module in ("embedding", "embed_tokens")
    }
    for key in list(state_dict):
        for old, new in renamed.items():
            if old in key:
                state_dict[key.replace(old, new)] = state_dict.pop(key)
