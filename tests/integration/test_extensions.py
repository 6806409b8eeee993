"""The plugins of docs/architecture.md, exactly as they are printed, from outside the package."""

import re

import pytest

from fairseq_stroke.training.task_state import load_checkpoint
from support import (
    PLUGIN_FLAGS,
    ROOT,
    generate_pairs,
    parse_fairseq_output,
    run_cli,
    run_command,
    run_generate,
    run_prepare,
    run_train,
    write_corpus,
)


@pytest.fixture
def install_plugin(tmp_path):
    """Return a function that saves a documented module, and returns the environment to load it."""

    def write_module(name):
        text = (ROOT / "docs/architecture.md").read_text("utf-8")
        source = re.search(rf"`{name}\.py`.*?```python\n(.*?)```", text, re.DOTALL)[1]
        (tmp_path / f"{name}.py").write_text(source, "utf-8")
        return {"PYTHONPATH": str(tmp_path), "FAIRSEQ_STROKE_PLUGINS": name}

    return write_module


def test_plugin_feature_distinguishes_unseen_words(install_plugin, tmp_path):
    env = install_plugin("my_tones")
    by_tone = {"first": "妈天高开山风", "second": "麻田毛来河林", "fourth": "骂电告快树月"}
    rows = [
        (a + b, f"{tone} tone")
        for tone, text in by_tone.items()
        for a in text[:5]
        for b in text[:5]
    ]
    options = ("--source-segmentation", "spaces", "--source-min-count", 99)
    run_prepare(write_corpus(tmp_path / "corpus", rows), tmp_path / "bin", *options)
    flags = (
        "--word-parts",
        "tones",
        "--max-update",
        80,
        "--warmup-updates",
        5,
        "--save-interval",
        80,
    )
    run_train(tmp_path / "bin", tmp_path, *flags, "--disable-validation", env=env)
    arguments = ("translate", tmp_path / "checkpoint_last.pt")
    output = run_cli(*arguments, stdin="风风\n林林\n月月\n", env=env).stdout
    assert output.splitlines() == ["first tone", "second tone", "fourth tone"]
    error = run_cli(*arguments, stdin="风风\n", expect_failure=True).stderr
    assert "unknown source feature 'tones'" in error and "FAIRSEQ_STROKE_PLUGINS" in error


def test_features_combine(install_plugin, data, tmp_path):
    flags = ("--word-parts", "strokes,tones", "--max-update", 1, "--disable-validation")
    run_train(data, tmp_path, *flags, env=install_plugin("my_tones"))
    weights = load_checkpoint(tmp_path / "checkpoint_last.pt")["model"]
    assert weights["encoder.network.directions.0.from_input.weight"].size(1) == 24 + 32 + 32


def test_plugin_tokenizer_is_a_prepare_option(install_plugin, tmp_path):
    corpus = write_corpus(tmp_path / "corpus", generate_pairs(20))
    options = ("--source-segmentation", "bigrams", "--source-min-count", 1)
    run_prepare(corpus, tmp_path / "bin", *options, env=install_plugin("my_bigrams"))
    words = (tmp_path / "bin/dict.zh.txt").read_text("utf-8").split()[::2]
    assert max(map(len, words)) == 2 and any(re.fullmatch("和.|.和", word) for word in words)


def test_plugin_backend_replaces_matmul(install_plugin, data, model):
    """It ignores --precision, so its bf16 scores are those of fp32."""

    def generate_scores(precision, env=None):
        output = run_generate(data, model.best, "--precision", precision, env=env).stdout
        return [float(score) for score in re.findall(r"^H-\d+\t(\S+)", output, re.MULTILINE)]

    expected = pytest.approx(generate_scores("fp32"), abs=1e-4)
    assert generate_scores("bf16") != expected
    assert generate_scores("bf16", install_plugin("my_fp64")) == expected


USER_MODEL = """
from fairseq.models import register_model, register_model_architecture
from fairseq.models.lstm import LSTMModel, base_architecture
import fairseq_stroke


@register_model("stroke_lstm")
class StrokeLSTM(LSTMModel):
    takes_strokes = True

    @classmethod
    def build_model(cls, args, task):
        model = super().build_model(args, task)
        encode = model.encoder.forward

        def forward(src_tokens, src_lengths, src_strokes, src_radicals):
            mask = src_tokens == task.source_dictionary.index("和")
            if mask.any():
                print("和", src_strokes[mask][0, :8].tolist(), src_radicals[mask][0, 0].item())
            return encode(src_tokens, src_lengths)

        model.encoder.forward = forward
        return model

    def forward(self, src_tokens, src_lengths, prev_output_tokens, **features):
        encoder_out = self.encoder(src_tokens, src_lengths, **features)
        return self.decoder(prev_output_tokens, encoder_out=encoder_out)


register_model_architecture("stroke_lstm", "stroke_lstm")(base_architecture)
"""


def test_takes_strokes_passes_strokes_and_radicals(data, tmp_path):
    (tmp_path / "my_models").mkdir()
    (tmp_path / "my_models/__init__.py").write_text(USER_MODEL, "utf-8")
    plugin = ("--user-dir", tmp_path / "my_models", *PLUGIN_FLAGS[2:])
    sizes = [f"--{part}-embed-dim=8" for part in ("encoder", "decoder", "decoder-out")]
    flags = ("--arch", "stroke_lstm", *sizes, "--max-update", 3, "--disable-validation")
    expected = "和 [3, 1, 2, 3, 4, 2, 5, 1] 30"
    assert (
        expected
        in run_command("fairseq-train", data, *plugin, *flags, "--save-dir", tmp_path).stdout
    )
    flags = ("--path", tmp_path / "checkpoint_last.pt", "--max-len-b", 2)
    result = run_command("fairseq-generate", data, *plugin, *flags)
    assert expected in result.stdout and len(parse_fairseq_output(result)) == 40
