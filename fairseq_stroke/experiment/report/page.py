"""report.html: a single file that opens offline."""

from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairseq_stroke.experiment.eval_sets import EvaluationSet, Word
from fairseq_stroke.experiment.evaluation import ScoredRun
from fairseq_stroke.experiment.report import table_formats, tables
from fairseq_stroke.experiment.report.summary import describe_unseen_characters
from fairseq_stroke.experiment.results import ExperimentResult
from fairseq_stroke.experiment.runs import AttentionMap
from fairseq_stroke.hanzi.strokes import StrokeTable


def render_page(
    result: ExperimentResult,
    first_runs: Mapping[str, ScoredRun],
    eval_sets: Sequence[EvaluationSet],
    strokes: StrokeTable,
) -> str:
    """Return the report's HTML.

    Args:
        result: The figures to show.
        first_runs: By system name, the run whose translations and attention maps are shown.
        eval_sets: The test sets.
        strokes: The table for annotating OOV words.
    """
    from fairseq_stroke.experiment.report import plots  # matplotlib is slow to import.

    environment = Environment(
        loader=PackageLoader("fairseq_stroke.experiment.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template("report.html").render(
        result=result,
        tables=tables,
        formats=table_formats,
        plots=plots,
        unseen_characters=describe_unseen_characters(result),
        sentence_rows=_build_sentence_rows(first_runs, eval_sets, strokes),
        attention_maps=_collect_attention_maps(first_runs, eval_sets[0]),
    )


def _build_sentence_rows(
    runs: Mapping[str, ScoredRun], eval_sets: Sequence[EvaluationSet], strokes: StrokeTable
) -> list[dict[str, object]]:
    """Return the JSON rows of the side-by-side view, which report.js reads."""

    def serialize_word(word: Word) -> str | tuple[str, int, str]:
        if word.is_in_vocabulary:
            return word.text
        sequences = filter(None, map(strokes.get_strokes, word.text))
        return word.text, word.training_count, " ".join(sequences)

    sentences = ((item, index) for item in eval_sets for index in item.displayed_indices)
    translations = zip(*(run.displayed_translations for run in runs.values()), strict=True)
    return [
        {
            "location": f"{eval_set.name} {index + 1}",
            "isInTraining": bool(eval_set.is_in_training[index]),
            "source": eval_set.sources[index],
            "words": list(map(serialize_word, eval_set.words[index])),
            "references": eval_set.references[index],
            "outputs": [text for text, _ in outputs],
            "chrf": [round(score, 1) for _, score in outputs],
        }
        for (eval_set, index), outputs in zip(sentences, translations, strict=True)
    ]


def _collect_attention_maps(
    runs: Mapping[str, ScoredRun], eval_set: EvaluationSet
) -> dict[str, dict[str, AttentionMap]]:
    """Return the maps by source sentence, and then by system name."""
    maps: dict[str, dict[str, AttentionMap]] = {}
    for name, run in runs.items():
        for index, attention_map in run.attention.items():
            if attention_map:
                maps.setdefault(eval_set.sources[int(index)], {})[name] = attention_map
    return maps
