"""Patches that must apply while fairseq is being imported, before it loads any plugin.

setup.py installs this file as the top-level module `fairseq_stroke_startup`, with a .pth file that
imports it when Python starts. It must not import `fairseq_stroke`, because fairseq rejects a
`--user-dir` that is already imported. Every Python process in the environment runs it, so all
other imports are deferred until one of the patched modules is requested.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # Importing `typing` would slow down every interpreter start.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    ModuleExecutor = Callable[[ModuleType], None]

_LAZY_MODULES = ("sklearn", "sklearn.metrics", "scipy.stats")


def _patch_optional_types(module: ModuleType, execute: ModuleExecutor) -> None:
    """fairseq detects `Optional[X]` by its string form, which is `X | None` since Python 3.14."""
    from typing import get_args

    execute(module)
    interpret_dc_type = module.interpret_dc_type

    def unwrap_optional(field_type: Any) -> Any:
        type_arguments = get_args(field_type)
        return type_arguments[0] if type(None) in type_arguments else interpret_dc_type(field_type)

    vars(module)["interpret_dc_type"] = unwrap_optional


def _patch_hydra_help(module: ModuleType, execute: ModuleExecutor) -> None:
    """hydra 1.3 passes a `LazyCompletionHelp` as help text, which argparse rejects since 3.14."""
    import argparse
    from types import SimpleNamespace

    class StringHelpParser(argparse.ArgumentParser):
        def add_argument(self, *names: Any, **options: Any) -> argparse.Action:
            if options.get("help") is not None:
                options["help"] = str(options["help"])
            return super().add_argument(*names, **options)

    execute(module)
    # Only hydra's reference to argparse changes, so the host program's parsers are unaffected.
    overrides = {"ArgumentParser": StringHelpParser}
    vars(module)["argparse"] = SimpleNamespace(**vars(argparse) | overrides)


def _skip_torchscript(module: ModuleType, execute: ModuleExecutor) -> None:
    """torch 2.16 removed `torch.jit.script`, which decorates five functions that run without it."""
    import torch

    jit_namespace = vars(torch.jit)
    original_script = jit_namespace.get("script")
    jit_namespace["script"] = lambda function: function
    try:
        execute(module)
    finally:
        if original_script is None:
            del jit_namespace["script"]
        else:
            jit_namespace["script"] = original_script


class _LazyImport:
    """A proxy for `from module_name import attribute_name` that imports on first use."""

    def __init__(self, module_name: str, attribute_name: str) -> None:
        self._module_name, self._attribute_name = module_name, attribute_name

    def _load_target(self) -> Any:
        module = __import__(self._module_name, fromlist=[self._attribute_name])
        return getattr(module, self._attribute_name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._load_target()(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Introspection, such as `__wrapped__`, must not import.
            raise AttributeError(name)
        return getattr(self._load_target(), name)


def _defer_metric_imports(module: ModuleType, execute: ModuleExecutor) -> None:
    """fairseq imports scikit-learn and scipy.stats eagerly, but only classification calls them."""
    import builtins
    from types import SimpleNamespace

    def import_lazily(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> object:
        if name in _LAZY_MODULES and fromlist and not level:
            return SimpleNamespace(**{member: _LazyImport(name, member) for member in fromlist})
        return builtins.__import__(name, globals, locals, fromlist, level)

    # The override is local to this module. `sys.modules` never holds a substitute.
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_lazily}
    execute(module)


def _silence_tensorboard_hint(module: ModuleType, execute: ModuleExecutor) -> None:
    """The text-to-speech task logs "Please install tensorboardX" in every fairseq command."""
    import logging

    def is_relevant(record: logging.LogRecord) -> bool:
        return "tensorboardX" not in str(record.msg)

    logger = logging.getLogger(module.__name__)
    logger.addFilter(is_relevant)
    try:
        execute(module)
    finally:
        logger.removeFilter(is_relevant)


def _protect_root_logger(module: ModuleType, execute: ModuleExecutor) -> None:
    """fairseq's speech modules call `logging.basicConfig` on import, one of them with DEBUG.

    That overrides LOGLEVEL in fairseq's commands, and the logging setup of any host program.
    `basicConfig` has no effect while the root logger has a handler.
    """
    import logging
    import os

    if "fairseq_cli" in sys.modules:  # These commands keep logging to stderr.
        logging.basicConfig(level=os.environ.get("LOGLEVEL", "INFO").upper())
    temporary_handler = logging.NullHandler()
    logging.root.addHandler(temporary_handler)
    try:
        execute(module)
    finally:
        logging.root.removeHandler(temporary_handler)


_PATCHES = {
    "fairseq": _protect_root_logger,
    "fairseq.models.model_utils": _skip_torchscript,
    "fairseq.criterions.sentence_prediction": _defer_metric_imports,
    "fairseq.tasks.audio_classification": _defer_metric_imports,
    "fairseq.tasks.text_to_speech": _silence_tensorboard_hint,
}
if sys.version_info >= (3, 14):
    _PATCHES["fairseq.dataclass.utils"] = _patch_optional_types
    _PATCHES["hydra._internal.utils"] = _patch_hydra_help


class PatchingFinder:
    """A `sys.meta_path` finder that runs the modules in `_PATCHES` through their patch."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Return the spec of a patched module, or None to leave the import to other finders.

        Args:
            name: The module's full name.
            path: The `__path__` of its parent package.
            target: The existing module, on a reload.
        """
        if name not in _PATCHES:
            return None
        from functools import partial
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, SourceFileLoader):  # One loader instance per module.
            execute = spec.loader.exec_module
            vars(spec.loader)["exec_module"] = partial(_PATCHES[name], execute=execute)
        return spec


sys.meta_path.insert(0, PatchingFinder())
