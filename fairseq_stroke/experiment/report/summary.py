"""The summary that `compare` prints."""

import textwrap

from fairseq_stroke.experiment.report import tables
from fairseq_stroke.experiment.report.table_formats import TERMINAL_WIDTH, format_plain
from fairseq_stroke.experiment.results import Comparison, ExperimentResult


def format_summary(result: ExperimentResult) -> str:
    """Return the answers, the other verdicts, the notes and the main tables of `result`."""
    paragraphs = [
        f"{_wrap_text(f'{answer.question} {answer.answer}')}\n"
        + _format_comparison(answer.comparison, "  ")
        for answer in result.answers
    ]
    paragraphs += [_format_comparison(comparison) for comparison in result.other_comparisons]
    paragraphs += map(_wrap_text, [describe_unseen_characters(result), *result.notes])
    paragraphs.append(format_plain(tables.build_score_table(result)))
    if len(result.eval_sets) > 1:
        paragraphs.append(format_plain(tables.build_split_table(result, "bleu")))
    if any(run.checkpoint for system in result.systems for run in system.runs):
        paragraphs.append(format_plain(tables.build_cost_table(result)))
    return "\n\n".join(paragraphs)


def describe_unseen_characters(result: ExperimentResult) -> str:
    """State how many test sentences of `result` have a character that training never saw."""
    count = sum(eval_set.sentences_with_unseen_character for eval_set in result.eval_sets)
    total = sum(eval_set.sentences for eval_set in result.eval_sets)
    return (
        f"{count / total:.1%} of the test sentences ({count:,} of {total:,}) have a Han character "
        "that training never saw. Those are where stroke shape could matter most."
    )


def _format_comparison(comparison: Comparison, indent: str = "") -> str:
    warnings = (_wrap_text(f"Warning: {text}", "  ") for text in comparison.warnings)
    return "\n".join([_wrap_text(comparison.verdict, indent), *warnings])


def _wrap_text(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        TERMINAL_WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
