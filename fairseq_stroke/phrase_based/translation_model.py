"""Training the phrase table and the alignment models that Thot's decoder loads."""

from pathlib import Path

import numpy as np
from thot import alignment, translation

from fairseq_stroke.phrase_based.symbols import SymbolSentences

MAX_PHRASE_LENGTH = 7
_EM_ITERATION_COUNT = 5
_TRANSLATIONS_PER_PHRASE = 20
_ALIGNMENT_BATCH_SIZE = 5000
# By file suffix: Thot's default lexical smoothing and segment length models.
_THOT_SETTINGS = {
    "lambda": "0.7 0.7",
    "srcsegmlentable": "Uniform",
    "trgcutstable": "0.999",
    "trgsegmlentable": "Geometric",
}


def train_translation_model(
    sources: SymbolSentences, targets: SymbolSentences, prefix: Path
) -> None:
    """Align words in both directions, symmetrize with grow-diag-final-and, and extract phrases.

    Args:
        sources: The source sentences.
        targets: Their translations.
        prefix: The common path prefix of the output files.
    """
    # Thot's phrase table maps target to source, as in the noisy channel model.
    backward = _train_word_alignment(targets, sources, f"{prefix}_swm")
    forward = _train_word_alignment(sources, targets, f"{prefix}_invswm")
    aligner = alignment.SymmetrizedAligner(backward, forward)
    aligner.heuristic = alignment.SymmetrizationHeuristic.GROW_DIAG_FINAL_AND
    alignment_path = prefix.with_name("alignments")
    with alignment_path.open("w") as file:
        for start in range(0, len(sources), _ALIGNMENT_BATCH_SIZE):
            rows = slice(start, start + _ALIGNMENT_BATCH_SIZE)
            batch = targets[rows], sources[rows]
            for (_, links), *pair in zip(aligner.get_best_alignments(*batch), *batch, strict=True):
                file.write(_format_giza_entry(links.to_numpy(), *pair))

    parameters = translation.PhraseExtractParameters()
    parameters.max_target_phrase_length = MAX_PHRASE_LENGTH
    phrase_table = translation.PhraseModel()
    phrase_table.build(str(alignment_path), parameters, False)
    phrase_table.print_phrase_table(f"{prefix}.ttable", _TRANSLATIONS_PER_PHRASE)
    alignment_path.unlink()
    for suffix, setting in _THOT_SETTINGS.items():
        Path(f"{prefix}.{suffix}").write_text(setting)


def _train_word_alignment(
    conditioning: SymbolSentences, generated: SymbolSentences, prefix: str
) -> alignment.HmmAlignmentModel:
    ibm_model_1 = alignment.Ibm1AlignmentModel()
    hmm = alignment.HmmAlignmentModel(ibm_model_1)
    for pair in zip(conditioning, generated, strict=True):
        hmm.add_sentence_pair(*pair)
    for model in (ibm_model_1, hmm):
        model.start_training()
        for _ in range(_EM_ITERATION_COUNT):
            model.train()
        model.end_training()
    hmm.print(prefix)
    return hmm


def _format_giza_entry(links: np.ndarray, row_words: list[str], column_words: list[str]) -> str:
    """`links` is a boolean matrix of shape (len(row_words), len(column_words))."""
    entries = (
        " ".join([word, "({", *map(str, np.flatnonzero(is_linked) + 1), "})"])
        for word, is_linked in zip(["NULL", *row_words], [~links.any(0), *links], strict=True)
    )
    return f"# 1\n{' '.join(column_words)}\n{' '.join(entries)}\n"
