"""The generator behind every way to translate: encoded lines in, hypotheses out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from fairseq_stroke.constants import AUTOMATIC_LENGTH, EOS, PAD, UNK
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.copy_placeholders import ProtectedWord
from fairseq_stroke.decoding.beam_search import SearchBatch, SearchOptions, run_beam_search
from fairseq_stroke.decoding.constraints import ConstraintBuilder
from fairseq_stroke.decoding.detokenization import (
    Detokenizer,
    Hypothesis,
    build_verbatim_hypothesis,
)
from fairseq_stroke.decoding.fairseq_search import run_fairseq_search, supports_fast_search
from fairseq_stroke.decoding.glossary import Glossary
from fairseq_stroke.decoding.shortlist import supports_shortlist
from fairseq_stroke.decoding.source_encoding import SourceEncoder, SourceLine, SourceSentence
from fairseq_stroke.errors import InputError
from fairseq_stroke.features.characters import get_encoder_characters
from fairseq_stroke.kernels.backend import get_backend
from fairseq_stroke.models.inputs import build_net_input, find_copy_feature, get_source_features

_BATCH_SOURCE_POSITIONS = 2000
_BATCH_HYPOTHESES = 1280
_MIN_AUTOMATIC_LENGTH = 200


@dataclass(frozen=True)
class GeneratorOptions:
    """The settings of a `LineGenerator` that fairseq's generator does not hold.

    Attributes:
        languages: The source and the target language.
        nbest: The most hypotheses to return for a line.
        alignment: "hard", "soft" or None, as --print-alignment.
        copy_unk: See --copy-unk.
        shortlist: See --shortlist.
        plain_search: See --plain-search.
        glossary: See --glossary.
    """

    languages: tuple[str, str]
    nbest: int = 1
    alignment: str | None = None
    copy_unk: bool = False
    shortlist: bool = False
    plain_search: bool = False
    glossary: Glossary | None = None


def encode_source_words(words: Sequence[str], bundle: PreprocessingBundle) -> list[int]:
    """Return the IDs of `words` in the source vocabulary of `bundle`, followed by </s>."""
    ids = bundle.source_ids
    return [
        *(UNK if isinstance(word, ProtectedWord) else ids.get(word, UNK) for word in words),
        EOS,
    ]


class LineGenerator:
    """Batches the sentences of many lines, searches, and assembles each line's hypotheses.

    Attributes:
        bundle: The models' bundle.
        options: The settings that the constructor received.
        source_encoder: Encodes raw lines for these models.
        detokenizer: Converts these models' target IDs to text.
    """

    eos = EOS

    def __init__(
        self,
        fairseq_generator: SequenceGenerator,
        bundle: PreprocessingBundle,
        options: GeneratorOptions,
    ) -> None:
        """
        Args:
            fairseq_generator: Holds the models and the search settings, and runs the searches that
                `run_beam_search` does not implement.
            bundle: The models' bundle.
            options: The remaining settings.
        """
        self.options = options
        self._generator, self.bundle = fairseq_generator, bundle
        self._models = list(fairseq_generator.model.models)
        _check_weights(self._models)
        self._max_len_a, self._max_len_b = fairseq_generator.max_len_a, fairseq_generator.max_len_b
        copy_feature = find_copy_feature(self._models)
        self.source_encoder = SourceEncoder(
            bundle, options.languages, copy_feature, options.glossary, options.copy_unk
        )
        self.detokenizer = Detokenizer(bundle, fairseq_generator.tgt_dict, options.copy_unk)
        self._constraint_builder = ConstraintBuilder(
            bundle.vocabularies[1], self.source_encoder.has_placeholders, not options.plain_search
        )
        beam, restricted_count = (
            fairseq_generator.beam_size,
            len(self._constraint_builder.restricted_ids),
        )
        self._search_options = SearchOptions(
            beam=beam,
            min_length=fairseq_generator.min_len,
            length_penalty=fairseq_generator.len_penalty * fairseq_generator.normalize_scores,
            unk_penalty=fairseq_generator.unk_penalty,
            temperature=fairseq_generator.temperature,
            keep_attention=bool(options.alignment) or self.detokenizer.copies_unk,
            use_shortlist=options.shortlist
            and supports_shortlist(self._models, beam, restricted_count),
            stop_early=options.plain_search,
        )

    def translate_lines(
        self, lines: Sequence[SourceLine], guidance: Mapping[str, Tensor] | None = None
    ) -> list[list[Hypothesis]]:
        """Return each line's hypotheses, best first.

        Args:
            lines: The output of `source_encoder`.
            guidance: fairseq's `prefix_tokens` or `constraints`, with one row for each line.
        """
        sentences = [sentence for line in lines for sentence in line]
        line_indices = [index for index, line in enumerate(lines) for _ in line]
        hypotheses = {
            index: [build_verbatim_hypothesis(sentence.verbatim_text)]
            for index, sentence in enumerate(sentences)
            if sentence.verbatim_text is not None
        }
        for indices in self._build_batches(sentences):
            rows = [line_indices[index] for index in indices]
            batch_guidance = {name: tensor[rows] for name, tensor in (guidance or {}).items()}
            results = self._translate_batch([sentences[index] for index in indices], batch_guidance)
            hypotheses.update(zip(indices, results, strict=True))
        by_line: list[list[list[Hypothesis]]] = [[] for _ in lines]
        for index, line_index in enumerate(line_indices):
            by_line[line_index].append(hypotheses[index])
        return list(map(self._join_sentences, by_line))

    def _build_batches(self, sentences: Sequence[SourceSentence]) -> Iterator[list[int]]:
        """Yield the indices of the sentences to search, grouped by decreasing length."""
        features = [feature for model in self._models for feature in get_source_features(model)]
        expands_words = any(feature.expands_words for feature in features)
        lengths = {
            index: sum(map(len, map(get_encoder_characters, sentence.words)))
            if expands_words
            else len(sentence.words)
            for index, sentence in enumerate(sentences)
            if sentence.verbatim_text is None
        }
        order = sorted(lengths, key=lambda index: -lengths[index])
        batch_scale, start = get_backend(self._device).batch_scale, 0
        while start < len(order):
            size = min(
                _BATCH_SOURCE_POSITIONS // (lengths[order[start]] + 1),
                _BATCH_HYPOTHESES // self._search_options.beam,
            )
            size = max(1, size * batch_scale)
            yield order[start : start + size]
            start += size

    @property
    def _device(self) -> torch.device:
        return next(self._models[0].parameters()).device

    def _translate_batch(
        self, sentences: Sequence[SourceSentence], guidance: Mapping[str, Tensor]
    ) -> list[list[Hypothesis]]:
        lengths = [len(sentence.words) + 1 for sentence in sentences]
        padding_counts = [max(lengths) - length for length in lengths]
        token_ids, words = [], []
        for sentence, padding_count in zip(sentences, padding_counts, strict=True):
            token_ids.append(
                [PAD] * padding_count + encode_source_words(sentence.words, self.bundle)
            )
            words.append([*[None] * padding_count, *sentence.words, ""])
        base_input = {
            "src_tokens": torch.tensor(token_ids, device=self._device),
            "src_lengths": torch.tensor(lengths, device=self._device),
        }
        batch = SearchBatch(
            [build_net_input(model, base_input, words) for model in self._models],
            list(map(self._compute_max_length, lengths)),
            list(map(self._constraint_builder.build_constraints, sentences)),
            self._constraint_builder.restricted_ids,
            self._generator.vocab_size,
        )
        if not guidance and supports_fast_search(self._generator):
            all_results = run_beam_search(self._models, batch, self._search_options)
        else:
            all_results = run_fairseq_search(self._generator, batch, guidance)
        hypotheses = []
        for sentence, constraints, results in zip(
            sentences, batch.constraints, all_results, strict=True
        ):
            if constraints.allowed_ids:
                valid = [
                    r for r in results if not self.detokenizer.has_invented_number(r, constraints)
                ]
                results = valid or results
            selected = [
                result.select_attention(
                    len(sentence.words) + 1 if self._search_options.keep_attention else 0
                )
                for result in results[: self.options.nbest]
            ]
            hypotheses.append([self.detokenizer.build_hypothesis(r, sentence) for r in selected])
        return hypotheses

    def _compute_max_length(self, source_length: int) -> int:
        limit = int(self._max_len_a * source_length + self._max_len_b)
        if self._max_len_b == AUTOMATIC_LENGTH:
            limit = int(self._max_len_a * source_length + _MIN_AUTOMATIC_LENGTH)
            limit = max(limit, 3 * source_length)
        return max(self._generator.min_len, min(limit, self._generator.max_len - 1))

    def _join_sentences(self, parts: list[list[Hypothesis]]) -> list[Hypothesis]:
        """A line's n-th hypothesis joins each sentence's n-th, or its last if it has fewer."""
        if len(parts) == 1:
            return parts[0]
        best, *others = (
            self.detokenizer.join_hypotheses(
                [part[min(rank, len(part) - 1)] for part in parts],
                self._search_options.length_penalty,
                bool(self.options.alignment),
            )
            for rank in range(max(map(len, parts), default=1))
        )
        # The first hypothesis must not depend on `nbest`, so a longer one cannot overtake it.
        others = [other for other in others if other.score <= best.score]
        return [best, *sorted(others, key=lambda hypothesis: -hypothesis.score)]


def _check_weights(models: Sequence[torch.nn.Module]) -> None:
    for model in models:
        for name, parameter in model.named_parameters():
            if not parameter.detach().sum(dtype=torch.float32).isfinite():
                raise InputError(
                    f"the model's parameter {name} contains NaN or infinity, so its training "
                    "diverged. Use an earlier checkpoint, or train again with a lower --lr."
                )
