"""Connecting fairseq's batches and generators to `LineGenerator`."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.data.data_utils import collate_tokens
from fairseq.models import FairseqEncoderDecoderModel
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor, nn

from fairseq_stroke.compat.annotated_tensor import annotate_tensor
from fairseq_stroke.compat.printing import to_fairseq_hypothesis
from fairseq_stroke.constants import AUTOMATIC_LENGTH, EOS, PAD, SPECIAL_TOKENS
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.placeholders import PLACEHOLDERS
from fairseq_stroke.decoding.detokenization import Hypothesis, detect_subword_marker
from fairseq_stroke.decoding.fairseq_search import convert_fairseq_hypothesis
from fairseq_stroke.decoding.generator import GeneratorOptions, LineGenerator, encode_source_words
from fairseq_stroke.decoding.glossary import Glossary
from fairseq_stroke.decoding.source_encoding import SourceEncoder, SourceLine, SourceSentence
from fairseq_stroke.errors import InputError
from fairseq_stroke.metrics.bleu import References
from fairseq_stroke.models.inputs import build_net_input
from fairseq_stroke.tasks.config import StrokeTranslationConfig
from fairseq_stroke.training.dataset import Sample, StrokeDataset
from fairseq_stroke.training.samples import prepare_sample


@dataclass(frozen=True)
class RawLine:
    """A line of `text`, and fairseq's --tokenizer and --bpe as `apply_bpe` if they are in use."""

    text: str
    apply_bpe: Callable[[str], str] | None = None


def check_raw_input(bundle: PreprocessingBundle, has_bpe: bool) -> None:
    """Raise `InputError` unless `bundle`, with fairseq's --bpe if `has_bpe`, can tokenize text."""
    if bundle.target or has_bpe:
        return
    is_tokenized = bundle.source is not None and bundle.source.segmentation == "spaces"
    if detect_subword_marker(bundle.vocabularies[0]) and not is_tokenized:
        raise InputError(
            "the model's source was split into subwords before fairseq-preprocess, and the "
            "checkpoint lacks that subword model. Use fairseq-interactive with its --bpe, or apply "
            "the subword model yourself and pass --source-segmentation spaces."
        )
    if bundle.source is None:
        raise InputError(
            "the model's data came from fairseq-preprocess, so its tokenizer is unknown. Add "
            "--source-segmentation jieba, characters, or spaces for text that is already tokenized."
        )


def encode_raw_line(
    text: str,
    encode_fn: Callable[[str], str],
    bundle: PreprocessingBundle,
    languages: tuple[str, str],
) -> Tensor:
    """Return the token IDs of a line, annotated with its `RawLine`.

    Args:
        text: The line.
        encode_fn: Applies fairseq's --tokenizer and --bpe.
        bundle: The model's bundle.
        languages: The source and the target language.
    """
    probe = "a  b"  # Every tokenizer changes this, and fairseq's default returns it as it is.
    has_bpe = bundle.target is None and encode_fn(probe) != probe
    check_raw_input(bundle, has_bpe)
    line = RawLine(text, encode_fn if has_bpe else None)
    sentences = SourceEncoder(bundle, languages).encode_line(text, apply_bpe=line.apply_bpe)
    return annotate_tensor(torch.tensor(encode_source_line(sentences, bundle)), line)


def get_raw_lines(sample: Sample, datasets: Mapping[str, StrokeDataset]) -> list[RawLine | None]:
    """Return the text of each row of `sample`, from its split in `datasets` or its annotation."""
    if "split" in sample and (sources := datasets[sample["split"]].sources):
        return [RawLine(sources[index]) for index in sample["id"].tolist()]
    src_tokens = sample["net_input"]["src_tokens"]
    return getattr(src_tokens, "annotation", [None] * len(src_tokens))


def build_line_generator(
    generator: SequenceGenerator,
    bundle: PreprocessingBundle,
    cfg: StrokeTranslationConfig,
    args: Any,
    glossary: Glossary | None,
) -> LineGenerator:
    """Wrap fairseq's `generator`.

    Args:
        generator: Built from `args`.
        bundle: The models' bundle.
        cfg: The task's options.
        args: fairseq's generation options.
        glossary: The user's terms.
    """
    generator.max_len_b = getattr(args, "max_len_b", AUTOMATIC_LENGTH)
    if bundle.has_subword_target:  # Subwords can encode any text, so <unk> is never right.
        generator.unk_penalty = math.inf
    alignment = getattr(args, "print_alignment", None)
    options = GeneratorOptions(
        languages=(cfg.source_lang, cfg.target_lang),
        nbest=getattr(args, "nbest", 1),
        alignment="hard" if alignment is True else alignment and str(alignment),
        copy_unk=cfg.copy_unk,
        shortlist=cfg.shortlist,
        plain_search=cfg.plain_search,
        glossary=glossary,
    )
    return LineGenerator(generator, bundle, options)


def translate_sample(
    generator: LineGenerator,
    sample: Sample,
    lines: Sequence[RawLine | None],
    split: bool,
    options: Mapping[str, Tensor | None],
) -> list[list[dict[str, Any]]]:
    """Translate one of fairseq's batches.

    The batch's `src_tokens` becomes what the models read, because fairseq prints it afterwards as
    the sentence that the alignments refer to.

    Args:
        generator: The generator.
        sample: The batch.
        lines: Each row's raw text, or None to translate its tokens as they are.
        split: Whether to translate each sentence of a line separately.
        options: fairseq's `prefix_tokens` and `constraints`, which apply to whole lines.
    """
    guidance = {name: tensor for name, tensor in options.items() if tensor is not None}
    src_tokens, bundle = sample["net_input"]["src_tokens"], generator.bundle
    encoded_lines: list[SourceLine] = []
    for line, token_ids in zip(lines, src_tokens.tolist(), strict=True):
        if line is None:
            words = [bundle.vocabularies[0][i] for i in token_ids if i not in (PAD, EOS)]
            words = ["" if word in SPECIAL_TOKENS else word for word in words]
            encoded_lines.append([SourceSentence(words)] if words else [])
        else:
            encode_line = generator.source_encoder.encode_line
            encoded_lines.append(encode_line(line.text, split and not guidance, line.apply_bpe))
    rows = [torch.tensor(encode_source_line(line, bundle)) for line in encoded_lines]
    src_tokens.data = collate_tokens(rows, PAD, left_pad=True).to(src_tokens.device)
    return [
        [
            to_fairseq_hypothesis(hypothesis, generator.options.alignment)
            for hypothesis in hypotheses
        ]
        for hypotheses in generator.translate_lines(encoded_lines, guidance)
    ]


def encode_source_line(line: SourceLine, bundle: PreprocessingBundle) -> list[int]:
    """Return the IDs in `bundle` of the words of all sentences of `line`, followed by </s>."""
    return encode_source_words([word for sentence in line for word in sentence.words], bundle)


def run_other_generator(
    generator: Any,
    models: Sequence[FairseqEncoderDecoderModel],
    sample: Sample,
    references: References | None,
) -> list[list[dict[str, Any]]]:
    """Run a generator that is not a search, such as that of --score-reference.

    Args:
        generator: fairseq's generator. Its hypotheses are taken to be the references.
        models: The ensemble, each member of which receives its own source features.
        sample: The batch.
        references: The raw references, to print in place of their placeholders.
    """
    words, sample = sample["source_words"].tolist(), prepare_sample(sample, models[0])
    base_names = ("src_tokens", "src_lengths", "prev_output_tokens")
    base_input = {name: sample["net_input"][name] for name in base_names}

    def replace_inputs(model: nn.Module, args: Any, _: Any) -> Any:
        return args, build_net_input(model, base_input, words)

    with ExitStack() as stack, torch.no_grad():
        for model in models:
            stack.enter_context(model.register_forward_pre_hook(replace_inputs, with_kwargs=True))
        results = generator.generate(models, sample)
    dictionary = models[0].decoder.dictionary
    for (hypothesis, *_), texts in zip(results, references or (), strict=False):
        symbols = [dictionary[index] for index in hypothesis["tokens"].tolist()]
        tokens = [PLACEHOLDERS.get(symbol, symbol) for symbol in symbols]
        result = convert_fairseq_hypothesis(hypothesis)
        annotation = Hypothesis(next(iter(texts)), result.score, tokens, result)
        hypothesis["tokens"] = annotate_tensor(hypothesis["tokens"], annotation)
    return results
