"""Presets and task defaults under fairseq-hydra-train, which runs no argparse code."""

import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from fairseq.dataclass import configs
from fairseq.registry import REGISTRIES
from fairseq.tasks import TASK_DATACLASS_REGISTRY
from fairseq.utils import split_paths
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from fairseq_stroke.compat.error_handler import install_error_handler
from fairseq_stroke.constants import TASK_NAME
from fairseq_stroke.presets import PRESETS
from fairseq_stroke.training.defaults import choose_training_defaults

_SECTIONS = {
    "dataset": configs.DatasetConfig,
    "optimization": configs.OptimizationConfig,
    "checkpoint": configs.CheckpointConfig,
    "distributed_training": configs.DistributedTrainingConfig,
}
_COMPONENTS = ("optimizer", "lr_scheduler", "criterion")


def patch_hydra_defaults() -> None:
    """Hook the `add_defaults` call that fairseq's `train.main` makes after importing the plugin."""
    train_module: Any = sys.modules.get("fairseq_cli.train")
    if train_module is None:
        return
    original_add_defaults = train_module.add_defaults

    def add_defaults(cfg: DictConfig) -> None:
        # A worker that hydra's process spawned has the logging section, but no HydraConfig.
        is_hydra_job = HydraConfig.initialized() or "job_logging_cfg" in cfg
        if is_hydra_job and OmegaConf.select(cfg, "task._name") == TASK_NAME:
            OmegaConf.set_struct(cfg, False)
            install_error_handler()
            _apply_defaults(cfg)
        original_add_defaults(cfg)

    train_module.add_defaults = add_defaults


def _apply_defaults(cfg: DictConfig) -> None:
    if HydraConfig.initialized():  # hydra may have changed the working directory.
        directory = Path(HydraConfig.get().runtime.cwd)
        cfg.task.data = ":".join(str(directory / path) for path in split_paths(cfg.task.data))
    for name in ("model", *_COMPONENTS):
        if isinstance(cfg.get(name), str):
            cfg[name] = {"_name": cfg[name]}
    if preset := PRESETS.get(cfg.model._name):
        cfg.model = {**preset.options, **cfg.model}

    task_class = TASK_DATACLASS_REGISTRY[TASK_NAME]
    values = {"arch": cfg.model._name, **dict.fromkeys(_COMPONENTS)}
    values |= {field.name: field.default for field in fields(task_class)}
    explicit_flags = _read_configured_names()
    for name, section_class in _SECTIONS.items():
        section: Any = OmegaConf.to_container(cfg[name], resolve=True)
        fairseq_defaults = vars(section_class())
        explicit_flags |= {
            key
            for key, value in section.items()
            if value != fairseq_defaults.get(key)
            and not str(fairseq_defaults.get(key)).startswith("${")
        }
        values |= section
    values |= {**cfg.model, **cfg.task}
    explicit_flags |= set(map(str, cfg.task))
    for name in _COMPONENTS:
        if cfg.get(name):
            values[name] = cfg[name]._name
            explicit_flags |= {name, *cfg[name]}

    defaults = choose_training_defaults(Namespace(**values), explicit_flags)
    field_names = {name: set(cfg[name]) for name in _SECTIONS}
    field_names["task"] = {field.name for field in fields(task_class)}
    for name in _COMPONENTS:
        cfg[name] = cfg.get(name) or {"_name": defaults.get(name, "fixed")}
        if component := REGISTRIES[name]["dataclass_registry"].get(cfg[name]._name):
            # A field that interpolates another section, as the optimizer's `lr` does, follows it.
            own_fields = (f for f in fields(component) if not str(f.default).startswith("${"))
            field_names[name] = {field.name for field in own_fields}
    for section_name, names in field_names.items():
        for name in names & defaults.keys() - explicit_flags:
            cfg[section_name][name] = defaults[name]


def _read_configured_names() -> set[str]:
    """Return the options that the user's config file and overrides name, whatever their values."""
    if not HydraConfig.initialized():
        return set()
    hydra = HydraConfig.get()
    names = {override.partition("=")[0].rpartition(".")[2] for override in hydra.overrides.task}
    file_name = str(hydra.job.config_name).removesuffix(".yaml") + ".yaml"
    for source in hydra.runtime.config_sources:
        path = Path(source.path, file_name)
        if source.provider == "command-line" and path.is_file():
            config: Any = OmegaConf.load(path)
            names |= {name for section in _SECTIONS for name in config.get(section) or ()}
    return names
