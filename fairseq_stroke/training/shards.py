"""Selecting among the data-bins of a colon-separated list, which fairseq rotates by epoch."""

from pathlib import Path

from fairseq.tasks.translation import TranslationConfig
from fairseq.utils import split_paths

from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError


def open_shard(
    cfg: TranslationConfig, split: str, epoch: int, bundle: PreprocessingBundle
) -> DataBin:
    """Open and verify the data-bin from which fairseq will load a split.

    Args:
        cfg: The task's options.
        split: The split's name. Only the training split is sharded.
        epoch: Counted from 1.
        bundle: The bundle whose vocabularies the shard must have.
    """
    paths = split_paths(cfg.data)
    path = paths[(epoch - 1) % len(paths) if split == cfg.train_subset else 0]
    data = DataBin.open(Path(path), cfg.source_lang, cfg.target_lang)
    if not data.has_split(split):
        raise InputError(f"{path} has no {split} set. Name another subset, or prepare one.")
    if data.has_manifest:
        if cfg.truncate_source or cfg.num_batch_buckets:
            flag = "--truncate-source" if cfg.truncate_source else "--num-batch-buckets"
            raise InputError(
                f"{flag} does not work on prepared data. Use `prepare --max-length` instead."
            )
        data.verify_split(split)
        if path != paths[0]:
            data.bundle.check_vocabularies(bundle, (path, paths[0]))
    return data


def compute_shard_fingerprints(cfg: TranslationConfig) -> list[str]:
    """Return a hash of the training text in each data-bin of `cfg.data`."""
    shards = (
        DataBin(Path(path), cfg.source_lang, cfg.target_lang) for path in split_paths(cfg.data)
    )
    return [
        data.compute_text_fingerprint(cfg.train_subset)
        for data in shards
        if data.has_split(cfg.train_subset)
    ]
