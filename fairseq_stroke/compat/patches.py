"""Applying the process-wide patches.

They take effect when fairseq itself loads the plugin or sets up its task. `Translator` needs none.
"""

import warnings
from functools import cache

from fairseq_stroke.compat import checkpoints, hub, hydra_defaults, resuming

# These concern how fairseq calls hydra and torch, which users cannot change.
_IGNORED_WARNINGS = (
    r"\s*hydra\.experimental\.",
    r"\s*The version_base parameter is not specified",
    r"\s*The strict flag in the compose API is deprecated",
    r"(?s).*Defaults list is missing `_self_`",
    r"(?s).*is validated against ConfigStore schema",
    r"(?s).*Usage of deprecated keyword in package header",
    r"`torch\.cuda\.amp\.(autocast|GradScaler)",
    r"User provided device_type of 'cuda'",
    r"'pin_memory' argument is set as true but no accelerator",
)


@cache
def apply_patches() -> None:
    """Patch fairseq, once in each process."""
    checkpoints.patch_checkpoint_loading()
    checkpoints.patch_checkpoint_saving()
    resuming.patch_trainer()
    hub.patch_hub_interface()
    hydra_defaults.patch_hydra_defaults()
    for message in _IGNORED_WARNINGS:
        warnings.filterwarnings("ignore", message)
