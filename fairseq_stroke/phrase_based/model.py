"""A phrase-based model: training it on a data-bin's text, and translating raw text with it."""

import json
from collections.abc import Sequence
from itertools import chain, groupby
from pathlib import Path

import numpy as np
from thot import alignment, translation

from fairseq_stroke.atomic_io import write_atomically, write_text_atomically
from fairseq_stroke.constants import UNK
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.strokes import HAN_PATTERN
from fairseq_stroke.metrics.bleu import Bleu
from fairseq_stroke.phrase_based.language_model import train_language_model
from fairseq_stroke.phrase_based.options import PhraseBasedOptions
from fairseq_stroke.phrase_based.symbols import SymbolSentences, SymbolTable
from fairseq_stroke.phrase_based.translation_model import MAX_PHRASE_LENGTH, train_translation_model
from fairseq_stroke.phrase_based.tuning import Candidate, tune_weights
from fairseq_stroke.tokenizers.token_splitting import split_token_sequence

_TRANSLATION_MODEL_PREFIX, _LANGUAGE_MODEL_PREFIX = "tm", "lm"
_MAX_TRAINING_LENGTH = 100
# This limits a span to 100 words. Thot returns an empty translation beyond 200.
_SENTENCE_SPLIT_THRESHOLD = 50
_NBEST_SIZE = 50


class PhraseBasedModel:
    """Thot's log-linear model, on the tokens of a data-bin's tokenizers."""

    def __init__(self, data: DataBin, run_directory: Path, options: PhraseBasedOptions) -> None:
        """Load the model's tables, after training them if they do not exist.

        Args:
            data: The training and validation data.
            run_directory: The directory of `tables/` and `weights.json`.
            options: The system's flags.
        """
        self._data, self._options = data, options
        self._weights_path = run_directory / "weights.json"
        if data.bundle.source is None or data.bundle.target is None:
            raise InputError(f"{data.path} has no tokenizers. Create it with `prepare`.")
        self._source, self._target = data.bundle.source, data.bundle.target
        source_vocabulary, target_vocabulary = data.bundle.vocabularies
        self._source_table = SymbolTable("s", source_vocabulary + data.read_oov_words())
        self._target_table = SymbolTable("t", target_vocabulary)

        # The data-bin's IDs may hold placeholders for neural models, so the text is tokenized.
        sources = [
            self._source_table.encode_tokens(self.tokenize(line))
            for line in data.read_sources("train")
        ]
        targets, held_out = map(self._encode_targets, ("train", "valid"))
        self._training_symbols = set(chain.from_iterable(sources))
        table_directory = run_directory / "tables"
        if not table_directory.exists():
            with write_atomically(table_directory) as temporary_directory:
                temporary_directory.mkdir()
                self._train_tables(sources, targets, held_out, temporary_directory)
        self._model = _load_tables(table_directory, options.reordering)

    def tune_weights(self, seed: int) -> None:
        """Load the weights, after tuning them on a sample drawn with `seed` if they are missing."""
        if not self._weights_path.exists():
            sources = list(map(self.tokenize, self._data.read_sources("valid")))
            references = self._data.read_references("valid")
            usable = [index for index, words in enumerate(sources) if _has_usable_length(words)]
            if not usable:
                raise InputError(
                    f"phrase_based needs validation lines of 1 to {_MAX_TRAINING_LENGTH} words."
                )
            sample_size = self._options.tuning_sentences
            indices = np.random.RandomState(seed).permutation(usable)[:sample_size]
            weights, score = tune_weights(
                lambda weights: self.decode_nbest([sources[index] for index in indices], weights),
                Bleu(self._data.target_lang),
                [references[index] for index in indices],
                self._options.tuning_rounds,
                seed,
            )
            record = {"weights": list(weights), "bleu": score}
            write_text_atomically(self._weights_path, json.dumps(record))
        self._weights = np.array(json.loads(self._weights_path.read_bytes())["weights"])

    def tokenize(self, line: str) -> list[str]:
        """Return the source tokens of the raw text `line`."""
        return self._source.encode(line)

    def is_in_vocabulary(self, word: str) -> bool:
        """Return whether the source token `word` occurs in the training text."""
        return self._source_table.encode_tokens([word])[0] in self._training_symbols

    def translate(self, lines: Sequence[str]) -> list[str]:
        """Return one translation for each of the raw `lines`. Call `tune_weights` first."""
        spans = [
            (line_index, words[start:end])
            for line_index, words in enumerate(map(self.tokenize, lines))
            for start, end in split_token_sequence(words, _SENTENCE_SPLIT_THRESHOLD)
        ]
        inputs = [self._format_input(words) for _, words in spans]
        hypotheses = self._build_decoder(self._weights).translate_batch(inputs)
        parts: list[list[str]] = [[] for _ in lines]
        for (line_index, words), hypothesis in zip(spans, hypotheses, strict=True):
            parts[line_index].append(self._detokenize(hypothesis.target, words) or "".join(words))
        return list(map(" ".join, parts))

    def decode_nbest(self, sources: list[list[str]], weights: np.ndarray) -> list[list[Candidate]]:
        """Return the sorted n-best list of each tokenized line of `sources` under `weights`."""
        inputs = list(map(self._format_input, sources))
        nbest_lists = self._build_decoder(weights).translate_n_batch(inputs, _NBEST_SIZE)
        return [
            [
                Candidate(
                    self._detokenize(hypothesis.target, words),
                    np.array(hypothesis.score_components[:-1]),
                )
                for hypothesis in hypotheses
            ]
            or [Candidate("", np.zeros_like(weights))]
            for words, hypotheses in zip(sources, nbest_lists, strict=True)
        ]

    def _encode_targets(self, split: str) -> list[list[str]]:
        return [
            self._target_table.encode_tokens(self._target.encode(references[0]))
            for references in self._data.read_references(split)
        ]

    def _train_tables(
        self,
        sources: SymbolSentences,
        targets: SymbolSentences,
        held_out: SymbolSentences,
        directory: Path,
    ) -> None:
        pairs = [
            pair
            for pair in zip(sources, targets, strict=True)
            if all(map(_has_usable_length, pair))
        ]
        if not pairs:
            raise InputError(
                f"phrase_based needs a training pair of 1 to {_MAX_TRAINING_LENGTH} words a side."
            )
        order = self._options.lm_order
        train_language_model(targets, held_out, order, directory / _LANGUAGE_MODEL_PREFIX)
        train_translation_model(
            [source for source, _ in pairs],
            [target for _, target in pairs],
            directory / _TRANSLATION_MODEL_PREFIX,
        )

    def _build_decoder(self, weights: np.ndarray) -> translation.SmtDecoder:
        self._model.weights = [*weights, 0.0]  # The last feature is a sentence length model.
        decoder = translation.SmtDecoder(self._model)
        decoder.s, decoder.is_breadth_first = 10, True
        return decoder

    def _format_input(self, words: list[str]) -> str:
        return " ".join(self._source_table.encode_tokens(words))

    def _detokenize(self, symbols: Sequence[str], source_words: list[str]) -> str:
        """Thot passes an untranslatable source symbol through. Only a Han word is dropped."""
        source_symbols = self._source_table.encode_tokens(source_words)
        word_by_symbol = dict(zip(source_symbols, source_words, strict=True))
        parts = []
        for is_passed_through, group in groupby(symbols, word_by_symbol.__contains__):
            if is_passed_through:
                words = (word_by_symbol[symbol] for symbol in group)
                parts += [word for word in words if not HAN_PATTERN.search(word)]
            else:
                ids = (int(symbol[1:]) for symbol in group if symbol[1:].isdecimal())
                tokens = [self._target_table.tokens[index] for index in ids if index != UNK]
                parts.append(self._target.decode(tokens))
        return " ".join(filter(None, parts))


def _has_usable_length(words: list[str]) -> bool:
    return 0 < len(words) <= _MAX_TRAINING_LENGTH


def _load_tables(directory: Path, reordering: int) -> translation.SmtModel:
    model = translation.SmtModel(alignment.AlignmentModelType.INCR_HMM)
    if not (
        model.load_translation_model(str(directory / _TRANSLATION_MODEL_PREFIX))
        and model.load_language_model(str(directory / _LANGUAGE_MODEL_PREFIX))
    ):
        raise InputError(f"Thot cannot load {directory}. Delete it, and run the command again.")
    model.non_monotonicity = reordering
    # Translation options per phrase, phrase length, length difference, and future cost heuristic.
    model.w, model.a, model.e, model.heuristic = 10, MAX_PHRASE_LENGTH, 2, 6
    return model
