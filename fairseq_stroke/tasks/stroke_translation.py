"""The stroke_translation task. Each hook delegates, and none depends on another's having run."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks import FairseqTask, register_task
from fairseq.tasks.translation import TranslationTask
from fairseq.utils import split_paths
from torch import Tensor, nn

from fairseq_stroke.compat.annotated_tensor import AnnotatedInferenceDataset
from fairseq_stroke.compat.error_handler import install_error_handler
from fairseq_stroke.compat.optimizers import install_fused_optimizer
from fairseq_stroke.compat.parser_defaults import install_task_defaults
from fairseq_stroke.compat.patches import apply_patches
from fairseq_stroke.compat.printing import TargetTokenizer, TextDictionary
from fairseq_stroke.compat.safe_eval import restrict_eval
from fairseq_stroke.constants import MAX_BEAM, TASK_NAME
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.decoding.generator import LineGenerator
from fairseq_stroke.decoding.glossary import Glossary
from fairseq_stroke.errors import InputError
from fairseq_stroke.modules.initialization import skip_initialization
from fairseq_stroke.modules.linear import set_precision
from fairseq_stroke.tasks import bundles, inference
from fairseq_stroke.tasks.config import StrokeTranslationConfig
from fairseq_stroke.training import validation
from fairseq_stroke.training.criterion import FusedCrossEntropy
from fairseq_stroke.training.dataset import (
    Sample,
    StrokeDataset,
    build_default_features,
    get_references,
)
from fairseq_stroke.training.samples import prepare_sample, unwrap_model
from fairseq_stroke.training.shards import compute_shard_fingerprints, open_shard
from fairseq_stroke.training.task_state import TaskState


@register_task(TASK_NAME, dataclass=StrokeTranslationConfig)
class StrokeTranslationTask(TranslationTask):
    """fairseq's translation task, with source features, raw text and self-contained checkpoints.

    Attributes:
        data: The first data-bin, or None under `Translator`.
        bundle: The bundle of the data, or of the checkpoint that was loaded last.
        validation_scores: The metrics of each validation so far.
    """

    cfg: StrokeTranslationConfig

    def __init__(
        self, cfg: StrokeTranslationConfig, bundle: PreprocessingBundle, data: DataBin | None
    ) -> None:
        dictionaries = (bundle.source_dictionary, bundle.target_dictionary)
        super().__init__(cfg, *map(TextDictionary.from_text, dictionaries))
        self.data = data
        self.bundle = bundles.apply_source_segmentation(bundle, cfg)
        self.validation_scores: list[dict[str, float]] = []

    @property
    def languages(self) -> tuple[str, str]:
        """The source and the target language."""
        return self.cfg.source_lang, self.cfg.target_lang

    @cached_property
    def glossary(self) -> Glossary | None:
        """The terms of --glossary."""
        path = getattr(self.cfg, "glossary", "")
        return Glossary(path, self.bundle, self.languages) if path else None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        if isinstance(parser, ArgumentParser):  # For its own docs, fairseq passes a group.
            apply_patches()
            install_error_handler()
            install_task_defaults(parser)

    @classmethod
    def setup_task(cls, cfg: StrokeTranslationConfig, **_: Any) -> "StrokeTranslationTask":
        apply_patches()
        data = DataBin.open(Path(split_paths(cfg.data)[0]), cfg.source_lang, cfg.target_lang)
        cfg.source_lang, cfg.target_lang = data.source_lang, data.target_lang
        return cls(cfg, bundles.load_bundle(data, cfg), data)

    # Checkpoints

    def get_task_state(self) -> TaskState:
        """Return what a checkpoint stores for the task."""
        fingerprints = compute_shard_fingerprints(self.cfg) if self.data else []
        return TaskState(self.bundle, self.languages, self.validation_scores, fingerprints)

    def state_dict(self) -> dict[str, Any]:
        return self.get_task_state().to_dict()

    def load_state_dict(self, state_dict: dict[str, Any], origin: str = "the checkpoint") -> None:
        if state_dict:  # It is empty in a checkpoint of fairseq's own task.
            bundle = TaskState.from_dict(state_dict, origin).bundle
            bundle.check_vocabularies(self.bundle, (origin, self.cfg.data))
            self.bundle = bundles.apply_source_segmentation(bundle, self.cfg)

    # Training

    def load_dataset(self, split: str, epoch: int = 1, combine: bool = False, **_: Any) -> None:
        data = open_shard(self.cfg, split, epoch, self.bundle)
        super().load_dataset(split, epoch, combine and not data.has_manifest)
        self.datasets[split] = StrokeDataset(
            self.datasets[split], data, split, self.bundle, self.cfg.sort_by_characters
        )

    def get_batch_iterator(self, dataset: Any, *args: Any, **options: Any) -> Any:
        dataset.seed = options.get("seed", 1)
        is_training_iterator = "grouped_shuffling" in options
        if not is_training_iterator:
            # The cache would keep each interactive batch forever, and would give a validation on
            # the training set the training iterator, which then loses an epoch.
            options["disable_iterator_cache"] = True
        return super().get_batch_iterator(dataset, *args, **options)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> nn.Module:
        with ExitStack() as stack:
            if from_checkpoint:
                stack.enter_context(skip_initialization())
                stack.enter_context(restrict_eval("the checkpoint"))
            else:
                bundles.check_han_characters(self.bundle, cfg, self.data)
                if str(self.cfg.precision) == "int8":
                    raise InputError(
                        "--precision int8 is for decoding. Train in auto, bf16 or fp32."
                    )
            model = FairseqTask.build_model(self, cfg, from_checkpoint)
        set_precision(model, str(self.cfg.precision))
        if getattr(model, "takes_strokes", False):
            features = getattr(model, "source_features", {})
            model.source_features = features | build_default_features(self.bundle)
        return model

    def build_criterion(self, cfg: Any, *args: Any, **options: Any) -> Any:
        with restrict_eval("the criterion"):  # fairseq-validate takes `cfg` from the checkpoint.
            criterion = super().build_criterion(cfg, *args, **options)
        return FusedCrossEntropy.replace_criterion(criterion)

    def train_step(
        self, sample: Sample, model: Any, criterion: Any, optimizer: Any, *args: Any, **options: Any
    ) -> Any:
        install_fused_optimizer(optimizer)
        sample = prepare_sample(sample, model)
        return super().train_step(sample, model, criterion, optimizer, *args, **options)

    def valid_step(self, sample: Sample, model: Any, criterion: Any) -> Any:
        loss, sample_size, log = FairseqTask.valid_step(
            self, prepare_sample(sample, model), model, criterion
        )
        if self.cfg.eval_bleu:
            models, args = [unwrap_model(model)], Namespace(**json.loads(self.cfg.eval_bleu_args))
            # fairseq reuses a validation batch as its dummy batch, so leave its tokens unchanged.
            net_input = {"src_tokens": sample["net_input"]["src_tokens"].clone()}
            results = self.inference_step(
                self.build_generator(models, args), models, sample | {"net_input": net_input}
            )
            log |= validation.compute_bleu_log(
                self.cfg,
                self.tgt_dict,
                [hypotheses[0]["tokens"] for hypotheses in results],
                get_references(sample, self.datasets) or sample["target"],
            )
        return loss, sample_size, log

    def reduce_metrics(self, logging_outputs: Sequence[dict[str, Any]], criterion: Any) -> None:
        FairseqTask.reduce_metrics(self, logging_outputs, criterion)
        validation.reduce_bleu_logs(logging_outputs)

    def post_validate(self, model: Any, stats: dict[str, Any], aggregated: Any) -> None:
        scores = {key: float(stats[key]) for key in ("bleu", "loss", "nll_loss") if key in stats}
        if all(previous["updates"] != stats["num_updates"] for previous in self.validation_scores):
            self.validation_scores.append(scores | {"updates": stats["num_updates"]})

    # Inference

    def build_generator(
        self, models: Sequence[Any], args: Any, seq_gen_cls: Any = None, **options: Any
    ) -> Any:
        if not 1 <= getattr(args, "beam", 1) <= MAX_BEAM:
            raise InputError(f"--beam must be between 1 and {MAX_BEAM}, got {args.beam}.")
        generator = super().build_generator(
            models, args, seq_gen_cls or SequenceGenerator, **options
        )
        if type(generator) is not SequenceGenerator:
            return generator
        return inference.build_line_generator(generator, self.bundle, self.cfg, args, self.glossary)

    def inference_step(
        self, generator: Any, models: Sequence[Any], sample: Sample, **options: Any
    ) -> Any:
        references = get_references(sample, self.datasets)
        self.tgt_dict.queue_references(references or [], self.cfg.target_lang)
        if not isinstance(generator, LineGenerator):
            return inference.run_other_generator(generator, models, sample, references)
        lines = inference.get_raw_lines(sample, self.datasets)
        return inference.translate_sample(
            generator, sample, lines, not self.cfg.keep_long_lines, options
        )

    def build_tokenizer(self, args: Any) -> Any:
        target = self.bundle.target
        return TargetTokenizer(target) if target else super().build_tokenizer(args)

    def build_bpe(self, args: Any) -> Any:
        return None if self.bundle.target else super().build_bpe(args)

    def get_interactive_tokens_and_lengths(
        self, lines: Sequence[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[Tensor], list[int]]:
        tokens = [
            inference.encode_raw_line(line, encode_fn, self.bundle, self.languages)
            for line in lines
        ]
        return tokens, list(map(len, tokens))

    def build_dataset_for_inference(
        self, src_tokens: Sequence[Tensor], src_lengths: Sequence[int], constraints: Any = None
    ) -> AnnotatedInferenceDataset:
        return AnnotatedInferenceDataset(
            src_tokens, src_lengths, self.src_dict, tgt_dict=self.tgt_dict, constraints=constraints
        )
