"""A fairseq plugin that lets a translation model see how Chinese words are written."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairseq_stroke.errors import InputError

if TYPE_CHECKING:
    from fairseq_stroke.translator import Hypothesis, Translator

__version__ = "0.2.0"
__all__ = ["Hypothesis", "InputError", "Translator", "register"]


def register() -> None:
    """Add the task and the architectures to fairseq's registries."""
    for name in ("models.rnnsearch", "models.transformer", "tasks.stroke_translation"):
        import_module(f"{__name__}.{name}")
    import_module(f"{__name__}.compat.checkpoints").allow_checkpoint_types()


def __getattr__(name: str) -> Any:
    # Importing torch and fairseq takes seconds, and most commands need neither.
    if name in ("Hypothesis", "Translator"):
        return getattr(import_module(f"{__name__}.translator"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _is_user_dir() -> bool:
    """Return whether fairseq is importing the package as its --user-dir."""
    user_dirs = getattr(sys.modules["fairseq.utils"].import_user_module, "memo", ())
    return any(os.path.basename(path) == __name__ for path in user_dirs)


# fairseq looks for tasks/ under the --user-dir path, which beside a clone is the wrong directory.
if "fairseq.tasks" in sys.modules:
    register()
    if _is_user_dir():
        import_module(f"{__name__}.compat.patches").apply_patches()
