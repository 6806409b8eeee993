"""Train several systems on the same data, and report which is better."""

import argparse
import sys
from dataclasses import MISSING, fields
from pathlib import Path

from fairseq_stroke.argument_types import build_int_parser
from fairseq_stroke.experiment.schema import Experiment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add to `parser` a flag for each field of `Experiment`, and the flags of its execution."""
    for setting in fields(Experiment):
        is_positional = setting.default is MISSING and setting.default_factory is MISSING
        flag = setting.name if is_positional else f"--{setting.name.replace('_', '-')}"
        # The default is None, so that an absent flag does not override the config file.
        action = parser.add_argument(flag, default=None, **setting.metadata)
        if setting.default and setting.default is not MISSING:
            action.help = f"{action.help} (default: {setting.default})"
    add = parser.add_argument
    add("--config", type=Path, metavar="FILE", help="an experiment in YAML; flags override it")
    add("--outdir", type=Path, default=Path("runs"), help="default: runs")
    add(
        "--jobs",
        type=build_int_parser(1),
        metavar="N",
        help="concurrent runs (default: one for each GPU, or for each core with small models)",
    )
    add(
        "--slurm",
        metavar="SETTINGS",
        help="run on a cluster, with submitit's settings: 'slurm_partition=gpu gpus_per_node=1'",
    )


def run(args: argparse.Namespace) -> None:
    """Run the experiment that `args` describes. The exit status is 1 if any run failed."""
    from fairseq_stroke.experiment.config import build_experiment

    overrides = {setting.name: getattr(args, setting.name) for setting in fields(Experiment)}
    experiment = build_experiment(args.config, overrides)

    from fairseq_stroke.experiment.compare import REPORT_NAME, run_experiment
    from fairseq_stroke.experiment.report.summary import format_summary

    result = run_experiment(experiment, args.outdir, args.jobs, args.slurm)
    print(f"{format_summary(result)}\n\nReport: {args.outdir / REPORT_NAME}")
    if result.failures:
        sys.exit(1)
