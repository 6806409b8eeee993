"""The exception for input that the user can correct."""

from importlib import import_module
from typing import Any


class InputError(Exception):
    """Invalid input. The message names the cause and the remedy; commands print no traceback."""


def import_optional_module(name: str, extra: str) -> Any:
    """Import a module that only an optional extra installs.

    Args:
        name: The dotted module name.
        extra: The extra that provides the module, for the error message.
    """
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"the package {name.partition('.')[0]} is required but not installed ({error}). "
            f"Install the `{extra}` extra: see docs/install.md."
        ) from error
