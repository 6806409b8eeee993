"""Letting a task choose the defaults of fairseq's own flags, for which fairseq has no hook."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from fairseq.registry import REGISTRIES

from fairseq_stroke.compat.safe_eval import install_restricted_eval
from fairseq_stroke.process_tuning import configure_gc_and_malloc
from fairseq_stroke.training.defaults import choose_generation_defaults, choose_training_defaults


def install_task_defaults(parser: ArgumentParser) -> None:
    """Make the next parse of `parser` use the task's defaults for the flags that are not set."""
    original_parse = parser.parse_known_args

    def parse_known_args(args: Sequence[str] | None = None, namespace: Any = None) -> Any:
        del parser.parse_known_args
        configure_gc_and_malloc()
        parsed: Namespace = original_parse(args)[0]
        explicit_flags = _find_explicit_flags(parser, args)
        if hasattr(parsed, "lr"):
            defaults = choose_training_defaults(parsed, explicit_flags)
        else:
            # These commands build a task and a criterion from the settings in a checkpoint.
            install_restricted_eval("the checkpoint")
            defaults = choose_generation_defaults(parsed)
        defaults = {name: value for name, value in defaults.items() if name not in explicit_flags}
        # fairseq has added only the flags of its own default optimizer, criterion and so on.
        for name, registry in REGISTRIES.items():
            if name in defaults:
                component = registry["registry"][defaults[name]]
                getattr(component, "add_args", lambda _: None)(parser)
        flags = {action.dest for action in parser._actions}
        parser.set_defaults(**{name: value for name, value in defaults.items() if name in flags})
        return original_parse(args, namespace)

    parser.parse_known_args = parse_known_args  # type: ignore[method-assign, assignment]


def _find_explicit_flags(parser: ArgumentParser, args: Sequence[str] | None) -> set[str]:
    defaults = {action: action.default for action in parser._actions if action.option_strings}
    try:
        for action in defaults:
            action.default = SUPPRESS
        return set(vars(parser.parse_known_args(args)[0])) - set(parser._defaults)
    finally:
        for action, default in defaults.items():
            action.default = default
