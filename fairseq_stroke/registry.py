"""The registry behind each extension point, and the loading of users' plugin modules."""

import os
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import TypeVar

from fairseq_stroke.errors import InputError

PLUGINS_VARIABLE = "FAIRSEQ_STROKE_PLUGINS"
"""The environment variable that lists plugin modules. Worker processes inherit it."""

Entry = TypeVar("Entry")


class Registry(Mapping[str, Entry]):
    """A mapping from names to implementations, which imports them on the first lookup."""

    def __init__(self, kind: str, package: str) -> None:
        """
        Args:
            kind: What an entry is, for error messages, such as "metric".
            package: The package whose modules register the built-in entries.
        """
        self._kind = kind
        self._package = package
        self._entries: dict[str, Entry] = {}
        self._is_loaded = False

    def register(self, *names: str) -> Callable[[Entry], Entry]:
        """Return a decorator that registers an implementation under each of `names`."""

        def add_entry(entry: Entry) -> Entry:
            for name in names:
                if name in self._entries:
                    raise InputError(f"the {self._kind} {name!r} is registered twice. Rename one.")
                self._entries[name] = entry
            return entry

        return add_entry

    def get_entry(self, name: str) -> Entry:
        """Return the implementation called `name`, or raise `InputError` with the valid names."""
        if name not in self:
            raise InputError(
                f"unknown {self._kind} {name!r}; expected one of {', '.join(self)}. If a plugin "
                f"defines it, add its module to {PLUGINS_VARIABLE}."
            )
        return self[name]

    def __getitem__(self, name: str) -> Entry:
        return self._load_entries()[name]

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names in sorted order, which does not depend on the import order."""
        return iter(sorted(self._load_entries()))

    def __len__(self) -> int:
        return len(self._load_entries())

    def _load_entries(self) -> dict[str, Entry]:
        if not self._is_loaded:
            for module in pkgutil.iter_modules(import_module(self._package).__path__):
                import_module(f"{self._package}.{module.name}")
            import_plugins()
            self._is_loaded = True
        return self._entries


def import_plugins() -> None:
    """Import the comma-separated modules in FAIRSEQ_STROKE_PLUGINS."""
    for name in os.environ.get(PLUGINS_VARIABLE, "").replace(",", " ").split():
        try:
            import_module(name)
        except ImportError as error:
            raise InputError(
                f"cannot import {name!r}, which {PLUGINS_VARIABLE} lists ({error}). "
                "Install the module, or add its directory to PYTHONPATH."
            ) from error
