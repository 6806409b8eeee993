"""Building an `Experiment` from a YAML file and flags, and writing it back as YAML."""

import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import yaml

from fairseq_stroke.corpus.lines import read_lines
from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment.flags import resolve_paths
from fairseq_stroke.experiment.schema import Experiment, System

_FLAG_SETTINGS = ("train", "prepare")
_TYPE_NAMES = {int: "an integer", bool: "true or false", str: "text", dict: "a mapping"}


def build_experiment(config_path: Path | None, overrides: Mapping[str, object]) -> Experiment:
    """Combine a config file with the command line.

    Args:
        config_path: The YAML file, if any. Its paths are relative to its directory.
        overrides: Flag values by field name, with None for an absent flag. Their paths are relative
            to the working directory.
    """
    settings = {}
    if config_path:
        try:
            document = yaml.safe_load("\n".join(read_lines(config_path, "zh")))
            settings = _convert_settings(document, Experiment, config_path.parent)
        except (yaml.YAMLError, InputError, RecursionError) as error:
            raise InputError(f"{config_path}: {error}") from error
    settings |= _convert_settings(dict(overrides), Experiment, Path())
    if "data" not in settings:
        raise InputError("no data-bin was named. Pass DATA, or set `data:` in the --config file.")
    return Experiment(**settings)


def format_config(experiment: Experiment) -> str:
    """Return `experiment` as YAML with absolute paths, which `build_experiment` can read."""
    return yaml.safe_dump(_to_yaml_value(experiment), allow_unicode=True, sort_keys=False)


def _convert_settings(document: object, schema: type, directory: Path) -> dict[str, Any]:
    """Validate `document` against the fields of the dataclass `schema`, and convert its values."""
    if not isinstance(document, dict):
        raise InputError(f"expected `key: value` lines, got {document!r}. See docs/compare.md.")
    fields_by_name = {setting.name: setting for setting in fields(schema)}
    settings = {}
    for key, value in document.items():
        name = str(key).replace("-", "_")
        if name not in fields_by_name:
            raise InputError(f"unknown key {name!r}; expected one of {', '.join(fields_by_name)}.")
        if value is None:
            continue
        setting = fields_by_name[name]
        value = _convert_value(value, setting.type, name, directory)
        if (choices := setting.metadata.get("choices")) and value not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, got {value!r}.")
        settings[name] = resolve_paths(value, directory) if name in _FLAG_SETTINGS else value
    return settings


def _convert_value(value: object, annotation: Any, name: str, directory: Path) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is list:
        items = value if isinstance(value, list) else [value]
        return [_convert_value(item, arguments[0], name, directory) for item in items]
    if origin is dict and isinstance(value, dict):
        return {
            str(key): _convert_value(item, arguments[1], name, directory)
            for key, item in value.items()
        }
    if isinstance(annotation, UnionType):
        return _convert_value(value, arguments[0], name, directory)
    if annotation is System:
        return _convert_system(value, directory)
    if annotation is Path:
        return directory / os.path.expanduser(_convert_value(value, str, name, directory))
    if annotation is str and type(value) in (int, float):
        return str(value)
    if type(value) is not annotation:
        raise InputError(f"{name} must be {_TYPE_NAMES[origin or annotation]}, got {value!r}.")
    return value


def _convert_system(entry: object, directory: Path) -> System:
    if isinstance(entry, str):
        system = System.parse_text(entry, directory)
        return replace(system, train=resolve_paths(system.train, directory))
    settings = _convert_settings(entry, System, directory)
    assert isinstance(entry, dict)
    default_name = " ".join(str(entry[key]) for key in ("arch", *_FLAG_SETTINGS) if entry.get(key))
    if not settings.setdefault("name", default_name):
        raise InputError("a system without an arch needs a name.")
    return System(**settings)


def _to_yaml_value(value: object) -> object:
    if isinstance(value, System):
        return _to_yaml_value({name: item for name, item in vars(value).items() if item})
    if is_dataclass(value):
        return _to_yaml_value(vars(value))
    if isinstance(value, dict):
        return {key: _to_yaml_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_to_yaml_value, value))
    return str(value.resolve()) if isinstance(value, Path) else value
