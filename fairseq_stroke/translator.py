"""Translating from Python, with nothing but a checkpoint."""

import math
import os
from argparse import Namespace
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from fairseq.data import Dictionary
from omegaconf import OmegaConf

from fairseq_stroke import register
from fairseq_stroke.constants import AUTOMATIC_LENGTH, MAX_BEAM, PRECISIONS
from fairseq_stroke.decoding.detokenization import Hypothesis
from fairseq_stroke.decoding.generator import LineGenerator
from fairseq_stroke.decoding.glossary import Glossary, GlossarySource
from fairseq_stroke.errors import InputError
from fairseq_stroke.tasks.config import UNKNOWN_SEGMENTATION, StrokeTranslationConfig
from fairseq_stroke.tasks.inference import check_raw_input
from fairseq_stroke.tasks.stroke_translation import StrokeTranslationTask
from fairseq_stroke.training.task_state import TaskState, load_checkpoint

__all__ = ["Hypothesis", "Translator"]

register()

CheckpointPath = str | os.PathLike[str]

MAX_ATTENTION_TOKENS = 2000
_CACHED_GENERATOR_COUNT = 8


class Translator:
    """Translates raw text into finished text. Create one with `load`."""

    def __init__(self, task: StrokeTranslationTask, models: Sequence[torch.nn.Module]) -> None:
        self.task = task
        self.models = list(models)
        self._generators: dict[str, LineGenerator] = {}

    @classmethod
    def load(
        cls,
        checkpoint: CheckpointPath | Sequence[CheckpointPath],
        precision: str = "auto",
        device: str | None = None,
        source_segmentation: str | None = None,
        copy_unk: bool = False,
        shortlist: bool = False,
        glossary: GlossarySource | None = None,
        keep_long_lines: bool = False,
        plain_search: bool = False,
    ) -> "Translator":
        """Load a model.

        Args:
            checkpoint: A path, or several for an ensemble.
            precision: "auto", "fp32", "bf16" or "int8".
            device: A torch device. The default is a GPU, if there is one.
            source_segmentation: The tokenizer of a model whose data came from fairseq-preprocess.
            copy_unk: Whether to replace <unk> with the source word that has the most attention.
            shortlist: Whether to search only among each sentence's likely tokens.
            glossary: Source terms mapped to their fixed translations, or the path of such a table.
            keep_long_lines: Whether to translate each line whole instead of by sentence.
            plain_search: Whether to use fairseq's stopping rule, and allow repeated phrases.

        Raises:
            InputError: If a file or an argument is invalid.
        """
        if precision not in PRECISIONS:
            raise InputError(f"precision must be one of {PRECISIONS}, got {precision!r}.")
        paths = [checkpoint] if isinstance(checkpoint, str | os.PathLike) else checkpoint
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        task, models = None, []
        for path in map(Path, paths):
            if not path.is_file():
                raise InputError(f"{path} is not a file. Pass one such as checkpoint_best.pt.")
            state = load_checkpoint(path)
            task_state = TaskState.from_dict(state.get("task_state") or {}, str(path))
            if task is None:
                cfg = StrokeTranslationConfig(
                    data=str(path),
                    source_lang=task_state.languages[0],
                    target_lang=task_state.languages[1],
                    precision=precision,
                    source_segmentation=source_segmentation or UNKNOWN_SEGMENTATION,
                    copy_unk=copy_unk,
                    shortlist=shortlist,
                    keep_long_lines=keep_long_lines,
                    plain_search=plain_search,
                )
                task = StrokeTranslationTask(cfg, task_state.bundle, None)
            else:  # Each model is built with its own stroke table.
                task.load_state_dict(state["task_state"], str(path))
            models.append(_build_model(task, state).to(device))
        if task is None:
            raise InputError(f"checkpoint must name at least one file, got {checkpoint!r}.")
        check_raw_input(task.bundle, has_bpe=False)
        if glossary:
            task.glossary = Glossary(glossary, task.bundle, task.languages)
        translator = cls(task, models)
        translator._get_generator()  # It rejects NaN weights, and a glossary without placeholders.
        return translator

    @property
    def source_language(self) -> str:
        """The code of the language that the model translates from."""
        return self.task.cfg.source_lang

    @property
    def target_language(self) -> str:
        """The code of the language that the model translates into."""
        return self.task.cfg.target_lang

    @property
    def source_dictionary(self) -> Dictionary:
        """The model's source vocabulary."""
        return self.task.source_dictionary

    def tokenize(self, line: str) -> list[str]:
        """Return the source tokens of `line`. A protected span is one token, with its own text."""
        sentences = self._get_generator().source_encoder.encode_line(line, self._splits_lines)
        return [word for sentence in sentences for word in sentence.display_words]

    def translate(
        self,
        lines: Iterable[str],
        beam: int = 5,
        max_length: int | None = None,
        lenpen: float = 1.0,
        sampling: bool = False,
        temperature: float = 1.0,
        seed: int | None = None,
    ) -> list[str]:
        """Return one translation for each line, in order.

        Args:
            lines: Raw source text.
            beam: The beam size; 1 is greedy search. Sampling ignores it.
            max_length: The most tokens in a sentence's translation. The default is 200, or three
                for each source token if that is more.
            lenpen: The exponent of the length that divides a score. Higher favors longer output.
            sampling: Whether to sample from the model instead of searching.
            temperature: The divisor of the logits. Lower makes samples more conservative.
            seed: Makes sampling reproducible. torch's global random state is then left unchanged.
        """
        options = beam, max_length, lenpen, sampling, temperature, seed
        return [hypotheses[0].text for hypotheses in self.translate_nbest(lines, 1, *options)]

    def translate_nbest(
        self,
        lines: Iterable[str],
        nbest: int = 5,
        beam: int = 5,
        max_length: int | None = None,
        lenpen: float = 1.0,
        sampling: bool = False,
        temperature: float = 1.0,
        seed: int | None = None,
    ) -> list[list[Hypothesis]]:
        """Return up to `nbest` hypotheses for each of `lines`, best first.

        The beam is widened to `nbest` if it is smaller. With `sampling`, the hypotheses are
        independent samples. `translate` describes the other arguments.
        """
        if isinstance(lines, str):
            raise InputError("lines must be a list of lines, got a str. Pass [line] for one line.")
        for name, value in (("nbest", nbest), ("beam", beam)):
            if not 1 <= value <= MAX_BEAM:
                raise InputError(f"{name} must be between 1 and {MAX_BEAM}, got {value}.")
        if not 0 < temperature < math.inf:
            raise InputError(f"temperature must be above 0, got {temperature}.")
        if not -10 <= lenpen <= 10:
            raise InputError(f"lenpen must be between -10 and 10, got {lenpen}.")
        generator = self._get_generator(
            beam=nbest if sampling else max(beam, nbest),
            nbest=nbest,
            max_len_b=max_length or AUTOMATIC_LENGTH,
            lenpen=lenpen,
            sampling=sampling,
            temperature=temperature,
        )
        encoded = [generator.source_encoder.encode_line(line, self._splits_lines) for line in lines]
        with ExitStack() as stack:
            if seed is not None:
                stack.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
                torch.manual_seed(seed)
            return generator.translate_lines(encoded)

    def attention(self, line: str, beam: int = 5) -> tuple[list[str], list[str], list[list[float]]]:
        """Translate `line` with a beam of `beam`, and return where the model attended.

        Returns:
            The source tokens, the target tokens, and each target token's weights over the source
            tokens. Both lists end in </s>.
        """
        generator = self._get_generator(beam=beam, print_alignment="hard")
        sentences = generator.source_encoder.encode_line(line, self._splits_lines)
        words = [word for sentence in sentences for word in sentence.display_words]
        if len(words) > MAX_ATTENTION_TOKENS:
            raise InputError(
                f"line must have at most {MAX_ATTENTION_TOKENS:,} tokens for an attention matrix, "
                f"got {len(words):,}. Pass one sentence at a time."
            )
        ((hypothesis,),) = generator.translate_lines([sentences])
        if hypothesis.result.attention is None:
            raise InputError("this model returns no attention weights. Use `translate` instead.")
        return [*words, "</s>"], hypothesis.tokens, hypothesis.result.attention.T.tolist()

    @property
    def _splits_lines(self) -> bool:
        return not self.task.cfg.keep_long_lines

    def _get_generator(self, **options: Any) -> LineGenerator:
        key = str(options)
        if key not in self._generators:
            if len(self._generators) >= _CACHED_GENERATOR_COUNT:
                del self._generators[next(iter(self._generators))]
            self._generators[key] = self.task.build_generator(self.models, Namespace(**options))
        return self._generators[key]


def _build_model(task: StrokeTranslationTask, state: dict[str, Any]) -> torch.nn.Module:
    model_cfg = state["cfg"]["model"]
    if isinstance(model_cfg, dict):
        model_cfg = OmegaConf.create(model_cfg)
    with torch.random.fork_rng([]):  # Initialization must not advance the host's random state.
        model: Any = task.build_model(model_cfg, from_checkpoint=True)
    model.load_state_dict(state["model"], model_cfg=model_cfg)
    return model
