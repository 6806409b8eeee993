"""Score a translation: BLEU, chrF, NIST, chrF++ and TER."""

import argparse
import json
import logging
from dataclasses import asdict
from pathlib import Path

from fairseq_stroke.cli.reader_arguments import add_reader_arguments, build_reader_options
from fairseq_stroke.errors import InputError
from fairseq_stroke.metrics.options import METRIC_TOKENIZERS

logger = logging.getLogger(__name__)

_MAX_DEFAULT_METRIC_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `score` to `parser`."""
    add = parser.add_argument
    add("hypothesis", type=Path, metavar="HYP")
    add(
        "references",
        type=Path,
        nargs="+",
        metavar="REF",
        help="a blank line stands for a reference that the sentence lacks",
    )
    add("--lang", required=True, help="the translation's language, which selects the tokenizer")
    add("--lowercase", action="store_true", help="ignore case")
    add("--tokenize", choices=METRIC_TOKENIZERS, help="default: by language")
    add(
        "--metrics",
        nargs="+",
        default=[],
        metavar="NAME",
        help="bleu, chrf, nist, chrf++, ter, or a plugin's (default: all that are not too slow)",
    )
    add("--json", action="store_true", help="print JSON")
    add_reader_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Score the files that `args` names, and print the scores."""
    from fairseq_stroke.metrics.bleu import compute_bleu_components
    from fairseq_stroke.metrics.scoring import Scorer, ScoringOptions, select_metrics

    hypotheses, references = _read_inputs(args)
    options = ScoringOptions(args.lang, args.lowercase, args.tokenize)
    names, notes = select_metrics(args.metrics, references, options, _MAX_DEFAULT_METRIC_SECONDS)
    scorer = Scorer(references, names, options)
    for note in notes:
        logger.warning("warning: %s", note)
    statistics = scorer.compute_statistics(hypotheses)
    scores = scorer.compute_scores(statistics)
    components = compute_bleu_components(statistics["bleu"].sum(0)) if "bleu" in names else None

    if args.json:
        details = {"bleu_components": asdict(components)} if components else {}
        summary = {"sentences": len(hypotheses), "signatures": scorer.signatures}
        print(json.dumps({**scores, **summary, **details}))
        return
    name_width = max(len(metric.display_name) for metric in scorer.metrics.values())
    for name, metric in scorer.metrics.items():
        score = f"{scores[name]:8.{metric.decimal_count}f}"
        print(f"{metric.display_name:{name_width}} {score}  {metric.signature}")
    if components:
        print(
            f"n-gram precisions {'/'.join(f'{value:.1f}' for value in components.precisions)}, "
            f"brevity penalty {components.brevity_penalty:.3f}, "
            f"length ratio {components.length_ratio:.3f}"
        )


def _read_inputs(args: argparse.Namespace) -> tuple[list[str], list[list[str]]]:
    from fairseq_stroke.corpus.reader import read_aligned
    from fairseq_stroke.hanzi.normalization import normalize_target
    from fairseq_stroke.metrics.tokenization import describe_tokenized_text

    reader_options = build_reader_options(args, None, args.lang)
    hypotheses, references = [], []
    for row in read_aligned([args.hypothesis, *args.references], reader_options, reader_options):
        hypothesis, *texts = map(normalize_target, row)
        hypotheses.append(hypothesis)
        references.append(list(filter(None, texts)) or [""])
    first_references = [texts[0] for texts in references]
    if not any(first_references):
        raise InputError(f"{args.references[0]} holds no text. Pass a reference for each line.")
    for lines, path in ((hypotheses, args.hypothesis), (first_references, args.references[0])):
        if args.tokenize != "none" and (warning := describe_tokenized_text(lines, str(path))):
            logger.warning("warning: %s", warning)
    return hypotheses, references
