"""Trained models that carry spans, glossary terms and unknown words into the translation."""

import random
import string
from statistics import fmean

import pytest

from fairseq_stroke import InputError, Translator
from support import (
    SUBJECTS,
    THINGS,
    VERBS,
    parse_fairseq_output,
    prepare_rows,
    run_cli,
    run_generate,
    run_interactive,
    run_train,
)

STROKE_PLUS = "rnnsearch_stroke_plus_small"
SYLLABLES = {"王": "wang", "李": "li", "马": "ma", "林": "lin", "吕": "lü", "明": "ming"}


def prepare_corpus(directory, generate_pair, *options):
    rng = random.Random(0)
    rows = [generate_pair(rng) for _ in range(1300)]
    return prepare_rows(directory, rows, "--source-segmentation", "spaces", *options)


def compute_accuracy(translations, expected):
    return fmean(a == b for a, b in zip(translations, expected, strict=True))


def generate_name(rng):
    return "".join(rng.choices(string.ascii_letters + "é", k=5) + rng.choices(string.digits, k=2))


def generate_swapped_pair(rng):
    """The two names change order in the translation."""
    subject, verb = rng.choice(list(SUBJECTS)), rng.choice(list(VERBS))
    a, b = generate_name(rng), generate_name(rng)
    return f"{subject} {verb} {a} 的 {b} 。", f"{SUBJECTS[subject]} {VERBS[verb]} {b} from {a}."


@pytest.mark.parametrize(
    ("arch", "options"),
    [
        ("rnnsearch_small", ()),
        ("transformer_stroke_plus_small", ()),
        (STROKE_PLUS, ("--no-protect-spans",)),
    ],
)
def test_unseen_names_are_copied_in_their_roles(tmp_path, arch, options):
    data, sources, expected = prepare_corpus(tmp_path, generate_swapped_pair, *options)
    run_train(data, tmp_path, "--max-update", 400, "--disable-validation", arch=arch)
    checkpoint, text = tmp_path / "checkpoint_last.pt", "".join(f"{line}\n" for line in sources)
    sampling = ("--sampling", "--sampling-topk", 1, "--beam", 1)
    batching = ("--buffer-size", 16, "--batch-size", 8)
    for translations in (
        parse_fairseq_output(run_generate(data, checkpoint)),
        parse_fairseq_output(run_generate(data, checkpoint, *sampling)),
        parse_fairseq_output(run_interactive(data, checkpoint, text, *batching)),
        run_cli("translate", checkpoint, stdin=text).stdout.splitlines(),
    ):
        assert compute_accuracy(translations, expected) >= 0.9
    source, target, weights = Translator.load(checkpoint).attention("我 喜欢 Zotero 的 v3.14159 。")
    assert target.index("v3.14159") < target.index("Zotero")
    assert (len(weights), len(weights[0])) == (len(target), len(source))

    glossary = tmp_path / "terms.tsv"
    glossary.write_text("貓\tthe kitten\n北京\tBeijing\n", encoding="utf-8")
    line, translation = "我 喜欢 北京 的 猫 。", "I like the kitten from Beijing."
    output = run_cli("translate", checkpoint, "--glossary", glossary, stdin=line).stdout
    assert output == f"{translation}\n"
    result = run_interactive(data, checkpoint, line, "--glossary", glossary)
    assert parse_fairseq_output(result) == [translation]


def generate_monotone_pair(rng):
    """Vocabulary words among Latin names and Chinese names, translated word for word."""
    characters = rng.choices(list(SYLLABLES), k=6)
    chinese = "".join(characters), "".join(map(SYLLABLES.get, characters)).capitalize()
    words = [*rng.sample(list(THINGS.items()), 3), chinese, (generate_name(rng),) * 2]
    return tuple(map(" ".join, zip(*rng.sample(words, rng.randint(2, 5)), strict=True)))


def test_copy_unk_copies_attended_word_as_pinyin(tmp_path):
    options = ("--target-segmentation", "words", "--target-vocab", len(THINGS), "--script", "keep")
    data, sources, expected = prepare_corpus(
        tmp_path, generate_monotone_pair, *options, "--no-protect-spans"
    )
    run_train(data, tmp_path, "--max-update", 800, "--disable-validation", arch=STROKE_PLUS)
    checkpoint, text = tmp_path / "checkpoint_last.pt", "".join(f"{line}\n" for line in sources)
    assert compute_accuracy(parse_fairseq_output(run_generate(data, checkpoint)), expected) < 0.3
    for translations in (
        parse_fairseq_output(run_generate(data, checkpoint, "--copy-unk")),
        run_cli("translate", checkpoint, "--copy-unk", stdin=text).stdout.splitlines(),
        Translator.load(checkpoint, copy_unk=True).translate(sources),
    ):
        assert compute_accuracy(translations, expected) >= 0.8
        assert "<unk>" not in "".join(translations)
    with pytest.raises(InputError, match="glossary requires placeholders"):
        Translator.load(checkpoint, glossary={"冰": "frost"})
