"""Synthetic tasks that only strokes can solve, on characters that training never saw."""

import random
from statistics import fmean

import pytest

from fairseq_stroke import Translator
from fairseq_stroke.hanzi.strokes import StrokeTable
from support import (
    parse_fairseq_output,
    prepare_rows,
    run_cli,
    run_generate,
    run_interactive,
    run_train,
)

NAMES = {"1": "flat", "3": "falling", "4": "dot"}


@pytest.fixture(scope="module")
def synthetic_task(tmp_path_factory):
    by_name = {name: [] for name in NAMES.values()}
    for char, strokes in StrokeTable.load_default().entries.items():
        *_, second, first = sorted(NAMES, key=strokes.count)
        if strokes.count(first) - strokes.count(second) >= len(strokes) / 5:
            by_name[NAMES[first]].append(char)
    rng = random.Random(0)
    labeled = [(c, name) for name, chars in by_name.items() for c in rng.sample(chars, 400)]
    rng.shuffle(labeled)
    pairs = zip(labeled[::2], labeled[1::2], strict=True)
    rows = [(a + b, f"it is {first} then {second}") for (a, first), (b, second) in pairs]
    return prepare_by_character(tmp_path_factory.mktemp("synthetic_task"), rows)


def prepare_by_character(directory, rows, *options):
    options += ("--source-segmentation", "characters", "--script", "keep", "--no-protect-spans")
    return prepare_rows(directory, rows, *options)


@pytest.mark.parametrize(
    ("arch", "min_accuracy", "max_accuracy"),
    [("rnnsearch_stroke_small", 0.9, 1), ("rnnsearch_small", 0, 0.3)],
)
def test_only_stroke_model_generalizes_to_unseen_characters(
    synthetic_task, tmp_path, arch, min_accuracy, max_accuracy
):
    data, sources, expected = synthetic_task
    run_train(data, tmp_path, "--max-update", 500, arch=arch)
    best, text = tmp_path / "checkpoint_best.pt", "".join(f"{line}\n" for line in sources)
    for translations in (
        parse_fairseq_output(run_generate(data, best)),
        parse_fairseq_output(
            run_interactive(data, best, text, "--buffer-size", 16, "--batch-size", 8)
        ),
        run_cli("translate", best, stdin=text).stdout.splitlines(),
        Translator.load(best).translate(sources),
    ):
        assert (
            min_accuracy
            <= fmean(a == b for a, b in zip(translations, expected, strict=True))
            <= max_accuracy
        )


@pytest.mark.parametrize(
    ("arch", "options", "min_accuracy", "max_accuracy"),
    [
        ("rnnsearch_stroke_plus_small", (), 0.9, 1),
        ("transformer_stroke_plus_small", (), 0.9, 1),
        ("rnnsearch_stroke_plus_small", ("--shuffle-strokes",), 0, 0.4),
        ("rnnsearch_stroke_small", (), 0, 0.6),
    ],
)
def test_only_ordered_strokes_identify_first_and_last_stroke(
    tmp_path, arch, options, min_accuracy, max_accuracy
):
    names = NAMES | {"2": "upright", "5": "turning"}
    entries = random.Random(0).sample(sorted(StrokeTable.load_default().entries.items()), 1600)
    rows = [
        (char, f"from {names[strokes[0]]} to {names[strokes[-1]]}") for char, strokes in entries
    ]
    data, sources, expected = prepare_by_character(tmp_path, rows, *options)
    run_train(data, tmp_path, "--max-update", 300, arch=arch)
    translations = Translator.load(tmp_path / "checkpoint_best.pt").translate(sources)
    assert (
        min_accuracy
        <= fmean(a == b for a, b in zip(translations, expected, strict=True))
        <= max_accuracy
    )
