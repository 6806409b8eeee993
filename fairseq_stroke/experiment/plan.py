"""The runs that an experiment needs, and the paths of their files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

from fairseq_stroke.constants import TASK_NAME
from fairseq_stroke.data.data_bin import DataBin, compute_file_hash
from fairseq_stroke.errors import InputError, import_optional_module
from fairseq_stroke.experiment import cache_keys
from fairseq_stroke.experiment.eval_sets import EvaluationSet
from fairseq_stroke.experiment.flags import DECODING_FLAGS, split_words
from fairseq_stroke.experiment.runs import (
    DataVersion,
    DecodingOptions,
    DecodingTask,
    Run,
    WorkerSpec,
)
from fairseq_stroke.experiment.schema import Experiment, System
from fairseq_stroke.experiment.system_data import prepare_system_data
from fairseq_stroke.phrase_based.options import PhraseBasedOptions
from fairseq_stroke.presets import PRESETS


@dataclass(frozen=True)
class Planner:
    """Expands the systems of `experiment` into runs whose files are in `output_directory`."""

    experiment: Experiment
    data: DataBin
    eval_sets: Sequence[EvaluationSet]
    output_directory: Path

    def plan_runs(self) -> list[Run]:
        """Return the runs of all systems, in order. A system's own data-bin is prepared now."""
        runs = []
        for system in self.experiment.systems:
            for path in chain(system.checkpoints, *system.outputs.values()):
                if not path.is_file():
                    raise InputError(f"{path} does not exist. Check system {system.name}.")
            if system.outputs:
                runs += self._plan_output_runs(system)
            elif system.checkpoints:
                runs += self._plan_checkpoint_runs(system)
            else:
                runs += self._plan_training_runs(system)
        return runs

    def _plan_output_runs(self, system: System) -> list[Run]:
        splits, outputs = [eval_set.name for eval_set in self.eval_sets], system.outputs
        if len(outputs.get("", [])) == len(splits):
            outputs = {split: [path] for split, path in zip(splits, outputs[""], strict=True)}
        run_counts = {len(outputs.get(split, [])) for split in splits}
        if len(run_counts) > 1 or run_counts == {0}:
            raise InputError(
                f"each run of system {system.name} needs one output file for each of the splits "
                f"{', '.join(splits)}."
            )
        return [
            Run(system, f"run {index + 1}", {split: outputs[split][index] for split in splits})
            for index in range(run_counts.pop())
        ]

    def _plan_checkpoint_runs(self, system: System) -> list[Run]:
        decoding, runs = self._build_decoding_options(system, []), []
        for number, path in enumerate(map(Path.resolve, system.checkpoints), 1):
            file_hash = compute_file_hash(path)
            run_directory = self.output_directory / "models" / f"given-{file_hash[:12]}"
            spec = WorkerSpec(
                run_directory=run_directory,
                model_path=path,
                arch="",
                seed=None,
                training_data=None,
                train_arguments=[],
                input_hashes={path: file_hash},
                decoding=decoding,
                tasks=self._plan_tasks(run_directory, decoding),
            )
            runs.append(_build_run(system, f"run {number}", spec))
        return runs

    def _plan_training_runs(self, system: System) -> list[Run]:
        flags = split_words(system.train)
        if system.is_phrase_based:
            import_optional_module("thot", "phrase")
            PhraseBasedOptions.parse_flags(flags)
        else:
            _check_architecture(system.arch)
            flags = [*split_words(self.experiment.train), *flags]
        data = self.data
        if system.prepare:
            data = prepare_system_data(system, data, self.output_directory / "data")
        training_data = DataVersion.from_data(data, "train", "valid")
        model_directory = cache_keys.find_model_directory(
            self.output_directory / "models", training_data.fingerprint, system.arch, flags
        )
        decoding = self._build_decoding_options(system, flags)
        flags = [flag for flag in flags if flag not in DECODING_FLAGS]
        input_hashes, runs = cache_keys.hash_input_files(flags), []
        for seed in range(1, self.experiment.seeds + 1):
            run_directory = model_directory / f"seed{seed}"
            fairseq_arguments = [
                *(str(data.path), "--task", TASK_NAME, "--arch", system.arch),
                *("--seed", str(seed), "--save-dir", str(run_directory), "--no-epoch-checkpoints"),
                *("--log-format", "json", "--log-interval", "20", "--distributed-world-size", "1"),
            ]
            model_name = "tables" if system.is_phrase_based else "checkpoint_best.pt"
            spec = WorkerSpec(
                run_directory=run_directory,
                model_path=run_directory / model_name,
                arch=system.arch,
                seed=seed,
                training_data=training_data,
                train_arguments=flags if system.is_phrase_based else fairseq_arguments + flags,
                input_hashes=input_hashes,
                decoding=decoding,
                tasks=self._plan_tasks(run_directory, decoding),
            )
            runs.append(_build_run(system, f"seed {seed}", spec))
        return runs

    def _build_decoding_options(self, system: System, flags: list[str]) -> DecodingOptions:
        switches = {
            name: getattr(system, name) or flag in flags for flag, name in DECODING_FLAGS.items()
        }
        beam = system.beam or self.experiment.beam
        return DecodingOptions(beam, self.experiment.precision, **switches)

    def _plan_tasks(self, run_directory: Path, decoding: DecodingOptions) -> list[DecodingTask]:
        tasks = []
        for eval_set in self.eval_sets:
            version = DataVersion.from_data(self.data, eval_set.name)
            key = cache_keys.compute_key(
                cache_keys.DECODING_REVISION, version.fingerprint, asdict(decoding)
            )
            output_path = run_directory / f"{eval_set.name}-{key}.txt"
            tasks.append(DecodingTask(version, output_path, eval_set.attention_indices))
        return tasks


def _build_run(system: System, label: str, spec: WorkerSpec) -> Run:
    return Run(system, label, {task.data.splits[0]: task.output_path for task in spec.tasks}, spec)


def _check_architecture(arch: str) -> None:
    if arch in PRESETS or not (similar_names := get_close_matches(arch, PRESETS)):
        return
    from fairseq.models import ARCH_MODEL_REGISTRY  # Slow to import, and seldom needed.

    if arch not in ARCH_MODEL_REGISTRY:
        raise InputError(f"unknown architecture {arch!r}. Did you mean {similar_names[0]}?")
