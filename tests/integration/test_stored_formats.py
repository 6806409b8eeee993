"""What users stored with a released format must open in every later release.

Never rewrite a sample. A new format version gets its own directory beside the old ones.
"""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch

from fairseq_stroke import Translator
from fairseq_stroke.constants import FORMAT_VERSION
from fairseq_stroke.training.task_state import load_checkpoint
from support import parse_fairseq_output, run_cli, run_generate, run_train

SAMPLES = Path(__file__).parents[1] / "samples"
FORMAT_1 = SAMPLES / "format-1"
# What the release that wrote the samples printed for each checkpoint.
RECORDED = json.loads((FORMAT_1 / "expected.json").read_bytes())
SOURCES = ["我们喜欢苹果和咖啡！", "老師需要電腦。", "孩子看见火车和冰。"]
EXPECTED = [
    "We like apples and coffee!",
    "Teachers need computers.",
    "Children see trains and ice.",
]


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def sample(request):
    return SAMPLES / f"format-{request.param}"


def test_checkpoint_translates(sample):
    assert Translator.load(sample / "checkpoint.pt", "fp32").translate(SOURCES) == EXPECTED


def test_data_bin_serves_generation_and_training(sample, tmp_path):
    data, checkpoint = sample / "data-bin", sample / "checkpoint.pt"
    assert parse_fairseq_output(run_generate(data, checkpoint)) == EXPECTED
    flags = ("--finetune-from-model", checkpoint, "--lr", 1e-6, "--max-update", 1)
    assert "| bleu 100" in run_train(data, tmp_path, *flags).stdout


def test_format_1_stroke_plus_reads_unseen_characters_and_copies():
    """The model names a character's first and last stroke."""
    translator = Translator.load(FORMAT_1 / "stroke_plus.pt", "fp32")
    assert translator.translate(["大 Zoë", "冰 3.14", "凹 Python"]) == [
        "Zoë from level to dotted",
        "3.14 from dotted to dotted",
        "Python from upright to level",
    ]


def test_format_1_sentence_is_split_when_spans_exceed_its_placeholders():
    spans = ["1,250,000", "https://a.example/b?c=1", "Jürgen", "14:35", "%s", "10²", "Zoë"]
    line = "，".join(f"大 {span}" for span in spans)
    (translation,) = Translator.load(FORMAT_1 / "stroke_plus.pt", "fp32").translate([line])
    assert [translation.count(span) for span in spans] == [1] * len(spans)
    assert max(map(translation.index, spans[:4])) < min(map(translation.index, spans[4:]))


def test_format_2_checkpoint_copies_spans():
    translator = Translator.load(SAMPLES / "format-2/checkpoint.pt", "fp32")
    assert translator.translate(["我们喜欢Zoë和3.5万。"]) == ["We like Zoë and 35,000."]


def generate_with_scores(checkpoint):
    output = run_generate(FORMAT_1 / "data-bin", checkpoint, "--precision", "fp32").stdout
    rows = sorted(re.findall(r"^D-(\d+)\t(\S+)\t(.*)$", output, re.MULTILINE))
    return [text for _, _, text in rows], [float(score) for _, score, _ in rows]


@pytest.mark.parametrize("name", RECORDED)
def test_format_1_checkpoint_gives_recorded_translations_and_scores(name):
    translations, scores = generate_with_scores(FORMAT_1 / name)
    assert translations == RECORDED[name]["translations"]
    assert scores == pytest.approx(RECORDED[name]["scores"], abs=1e-4)
    assert Translator.load(FORMAT_1 / name, "fp32").translate(SOURCES) == translations


def test_format_1_checkpoint_resumes_with_its_optimizer_state(tmp_path):
    checkpoint = shutil.copy(FORMAT_1 / "resumable.pt", tmp_path / "checkpoint_last.pt")
    flags = ("--precision", "fp32", "--best-checkpoint-metric", "loss", "--max-update", 130)
    run_train(FORMAT_1 / "data-bin", tmp_path, *flags, arch="rnnsearch_stroke_plus_small")
    translations, scores = generate_with_scores(checkpoint)
    expected = RECORDED["resumable.pt"]["after_130_updates"]
    assert translations == expected["translations"]
    assert scores == pytest.approx(expected["scores"], abs=2e-3)


def test_checkpoint_of_fairseq_criterion_resumes(tmp_path):
    """Format 1 Transformers were trained under fairseq's own criterion class."""
    state = load_checkpoint(FORMAT_1 / "resumable.pt")
    state["optimizer_history"][-1]["criterion_name"] = "LabelSmoothedCrossEntropyCriterion"
    torch.save(state, tmp_path / "checkpoint_last.pt")
    flags = ("--best-checkpoint-metric", "loss", "--max-update", 121)
    result = run_train(FORMAT_1 / "data-bin", tmp_path, *flags, arch="rnnsearch_stroke_plus_small")
    assert "@ 120 updates" in result.stdout and "@ 121 updates" in result.stdout


def test_format_1_compare_directory_is_reused_without_training(tmp_path):
    output_directory = shutil.copytree(FORMAT_1 / "compare", tmp_path / "compare")

    def read_scores():
        systems = json.loads((output_directory / "results.json").read_bytes())["systems"]
        return {system["name"]: system["scores"]["test"]["bleu"]["mean"] for system in systems}

    def read_checkpoints():
        return {path: path.read_bytes() for path in output_directory.rglob("*.pt")}

    scores, checkpoints = read_scores(), read_checkpoints()
    config = ("--config", output_directory / "experiment.yaml")
    run_cli("compare", FORMAT_1 / "data-bin", *config, "--outdir", output_directory)
    assert read_scores() == pytest.approx(scores) and len(scores) == 2
    assert read_checkpoints() == checkpoints
