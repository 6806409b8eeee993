"""An experiment's settings: their validation, their paths, and the cache keys that they give."""

import hashlib
import json
import shlex

import pytest

from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment import controls
from fairseq_stroke.experiment.cache_keys import find_model_directory
from fairseq_stroke.experiment.config import build_experiment, format_config
from fairseq_stroke.experiment.schema import System


def load_config(directory, text, **overrides):
    directory.mkdir(exist_ok=True)
    (directory / "config.yaml").write_text(text, "utf-8")
    return build_experiment(directory / "config.yaml", {"data": "bin"} | overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 3", "unknown key 'seed'"),
        ("seeds: many", "seeds must be an integer, got 'many'"),
        ("seeds: true", "seeds must be an integer, got True"),
        ("seeds: 0", "seeds must be >= 1, got 0"),
        ("beam: 5000", "beam must be between 1 and 1000, got 5000"),
        ("precision: fp8", "precision must be one of auto, .* got 'fp8'"),
        ("systems: [a, a]", "two systems are named a"),
        ("systems: [{arch: a, outputs: x}]", "outputs must be a mapping"),
        ("systems: [{checkpoints: a.pt}]", "needs a name"),
        ("train: --seed 4", "sets --seed itself"),
        ("systems: [", "line 1"),
    ],
)
def test_invalid_config_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_config(tmp_path, text)


def test_flags_override_the_config(tmp_path):
    experiment = load_config(tmp_path, "seeds: 2\nbeam: 3\nvalid-only: true", seeds=4, beam=None)
    assert (experiment.seeds, experiment.beam, experiment.valid_only) == (4, 3, True)


def test_config_paths_resolve_from_its_directory(tmp_path, monkeypatch):
    directory = tmp_path / "my config"
    directory.mkdir()
    for name in ("words", "base.pt", "strokes.tsv"):
        (directory / name).touch()
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    text = """
        train: --finetune-from-model base.pt --tensorboard-logdir=logs
        systems:
          - rnnsearch --stroke-table=strokes.tsv
          - {arch: rnnsearch, prepare: --user-dict words --target-segmentation words}
          - old=base.pt --copy-unk
    """
    experiment = load_config(directory, text)
    inline, mapping, old = experiment.systems
    assert shlex.split(experiment.train) == [
        *("--finetune-from-model", f"{directory}/base.pt"),
        f"--tensorboard-logdir={directory}/logs",
    ]
    assert shlex.split(inline.train) == [f"--stroke-table={directory}/strokes.tsv"]
    assert shlex.split(mapping.prepare)[1::2] == [f"{directory}/words", "words"]
    assert old.checkpoints == [directory / "base.pt"] and old.copy_unk
    saved = load_config(tmp_path / "runs", format_config(experiment))
    assert (saved.train, saved.systems) == (experiment.train, experiment.systems)


def test_model_key_covers_file_contents_but_not_paths_or_decoding(tmp_path):
    def find_directory(name, contents, *flags):
        (tmp_path / name).write_text(contents)
        flags = ["--stroke-table", str(tmp_path / name), *flags]
        return find_model_directory(tmp_path, "fingerprint", "rnnsearch", flags)

    directory = find_directory("a", "x")
    assert directory == find_directory("b", "x") == find_directory("a", "x", "--copy-unk")
    assert directory not in (find_directory("a", "y"), find_directory("a", "x", "--lr", "1"))


def test_format_1_model_key_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.pt").write_bytes(b"x")
    flags = ["--finetune-from-model", "base.pt", "--copy-unk"]
    parts = ["0.1.0", "fingerprint", "rnnsearch", flags, [hashlib.sha256(b"x").hexdigest()]]
    expected = tmp_path / f"rnnsearch-{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]}"
    expected.mkdir()
    resolved = build_experiment(None, {"data": "bin", "train": shlex.join(flags)}).train
    assert (
        find_model_directory(tmp_path, "fingerprint", "rnnsearch", shlex.split(resolved))
        == expected
    )


def test_questions_use_only_systems_that_differ_in_one_factor():
    plus, tenth = "rnnsearch_stroke_plus", "--train-share 0.1"
    systems = [
        System("baseline", "rnnsearch"),
        System("wide", "rnnsearch_stroke", train="--dropout 0.5"),
        System("plus", plus),
        System("shuffled tenth", plus, prepare=f"--shuffle-strokes {tenth}"),
    ]
    assert controls.find_paper_pair(systems) is None and controls.find_shape_pair(systems) is None
    systems += [System("stroke", "rnnsearch_stroke"), System("tenth", plus, prepare=tenth)]
    assert controls.find_paper_pair(systems) == (systems[4], systems[0])
    assert controls.find_shape_pair(systems) == (systems[5], systems[3])
