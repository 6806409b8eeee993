"""`fairseq-train`: defaults, flags, resuming and validation."""

import json
import re
import shutil
from unittest.mock import patch

import pytest
import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.file_io import PathManager

import fairseq_stroke
from fairseq_stroke.compat.patches import apply_patches
from fairseq_stroke.presets import PRESETS
from fairseq_stroke.training.samples import prepare_sample
from fairseq_stroke.training.task_state import load_checkpoint
from support import (
    PLUGIN_FLAGS,
    ROOT,
    generate_pairs,
    parse_fairseq_output,
    parse_generate_bleu,
    read_lines,
    run_command,
    run_generate,
    run_prepare,
    run_train,
    write_corpus,
)

fairseq_stroke.register()


def parse_flags(data, *flags, arch="rnnsearch_small"):
    words = [str(data), "--task", "stroke_translation", "--arch", arch, *flags]
    with patch("fairseq_stroke.compat.parser_defaults.configure_gc_and_malloc"):
        return options.parse_args_and_arch(options.get_training_parser(), words)


def load_weights(directory):
    return load_checkpoint(directory / "checkpoint_last.pt")["model"]


def test_defaults_converge_and_stop(model):
    assert "early stop" in model.log
    assert float(json.loads(re.findall(r"\| train \| (.*)", model.log)[-1])["train_nll_loss"]) < 0.5


def test_validation_bleu_matches_generate(data, model):
    scores = [float(score) for score in re.findall(r'"valid_bleu": "([\d.]+)"', model.log)]
    result = run_generate(data, model.best, "--gen-subset", "valid", "--precision", "fp32")
    assert 20 < max(scores) == parse_generate_bleu(result) < 100


def test_flags_override_defaults(data):
    default = parse_flags(data)
    assert (default.optimizer, default.clip_norm, default.label_smoothing) == ("adam", 1.0, 0.1)
    flags = ("--clip-norm", "0", "--batch-size", "7", "--patience", "-1", "--label-smoothing", "0")
    custom = parse_flags(data, *flags, "--adam-eps", "0.1", "--best-checkpoint-metric", "loss")
    assert (custom.clip_norm, custom.batch_size, custom.max_tokens, custom.patience) == (
        0,
        7,
        None,
        -1,
    )
    assert (custom.label_smoothing, custom.adam_eps) == (0, 0.1)
    assert not custom.maximize_best_checkpoint_metric and not custom.eval_bleu
    paper = parse_flags(data, "--optimizer", "adadelta", "--criterion", "cross_entropy")
    assert (paper.lr, paper.lr_scheduler, paper.adadelta_rho) == ([1.0], "fixed", 0.95)


@pytest.mark.parametrize("arch", [name for name in PRESETS if re.match("rnn.*_small", name)])
def test_rnn_presets_accept_task_batches(data, arch):
    cfg = convert_namespace_to_omegaconf(parse_flags(data, "--encoder-embed-dim", "10", arch=arch))
    task = tasks.setup_task(cfg.task)
    model = task.build_model(cfg.model)
    task.load_dataset("valid")
    batch = task.dataset("valid").collater([task.dataset("valid")[n] for n in range(9)])
    assert task.build_criterion(cfg.criterion)(model, prepare_sample(batch, model))[0].isfinite()
    assert model.encoder.embedding.embed_dim == 10 + 32 * bool(
        re.search("(stroke|radical)_small", arch)
    )
    assert model.decoder.network.cell.gate_count == (4 if "lstm" in arch else 3)
    tokens, strokes = (batch["net_input"][name] for name in ("src_tokens", "src_strokes"))
    mask = tokens == task.source_dictionary.index("和")
    assert batch["net_input"]["src_radicals"][mask][0].tolist() == [30, 0]
    word_strokes = strokes[mask][0]
    assert word_strokes[word_strokes > 0].tolist() == [3, 1, 2, 3, 4, 2, 5, 1]


def test_full_size_matches_paper(data):
    cfg = convert_namespace_to_omegaconf(parse_flags(data, arch="rnnsearch_stroke"))
    model = tasks.setup_task(cfg.task).build_model(cfg.model, from_checkpoint=True)
    decoder = model.decoder.network
    assert model.encoder.network.directions[0].from_input.weight.shape == (3000, 620 + 100)
    assert decoder.keys.weight.shape == decoder.readout_from_context.weight.shape == (1000, 2000)
    assert (decoder.output.in_features, decoder.dropout.p) == (500, 0.5)


@pytest.mark.parametrize("optimizer", ["adam", "adadelta"])
def test_resumed_run_matches_uninterrupted_run(data, tmp_path, optimizer):
    flags = ("--precision", "fp32", "--optimizer", optimizer, "--update-freq", 2)
    run_train(data, tmp_path / "whole", *flags, "--max-update", 25)
    for updates in (14, 25):
        run_train(data, tmp_path / "parts", *flags, "--max-update", updates)
    torch.testing.assert_close(*map(load_weights, tmp_path.iterdir()), rtol=0, atol=0)


def test_resume_restores_early_stopping(data, model, tmp_path):
    shutil.copy(model.last, tmp_path)
    assert "this run has finished" in run_train(data, tmp_path).stdout
    patience = load_checkpoint(model.last)["cfg"]["checkpoint"]["patience"]
    log = run_train(data, tmp_path, "--patience", patience + 1, "--precision", "fp32").stdout
    assert log.count("begin validation") == 1 and "early stop" in log


def test_checkpoint_with_other_dictionaries_is_rejected(model, tmp_path):
    corpus = write_corpus(tmp_path / "c", [("冰化了", "It melted")] * 2)
    run_prepare(corpus, tmp_path / "bin", "--testpref", corpus)
    shutil.copy(model.last, tmp_path)
    assert "other dictionaries" in run_train(tmp_path / "bin", tmp_path, expect_failure=True).stderr
    assert (
        "other dictionaries"
        in run_generate(tmp_path / "bin", model.best, expect_failure=True).stderr
    )


def test_last_partial_batch_is_kept(model, tmp_path, data):
    held_out = write_corpus(tmp_path / "c", generate_pairs(11))
    run_prepare(data.parent / "train", tmp_path / "bin", "--testpref", held_out, "--valid-size", 0)
    assert len(parse_fairseq_output(run_generate(tmp_path / "bin", model.best))) == 11


def test_tiny_corpus_is_memorized_with_fp32_checkpoint(tmp_path):
    rows = [("冰化了。", "The ice has melted now."), ("水很冷。", "The water is very cold.")]
    run_prepare(write_corpus(tmp_path / "c", rows), tmp_path / "bin", "--source-min-count", 1)
    log = run_train(tmp_path / "bin", tmp_path, "--max-update", 200, "--precision", "bf16").stdout
    assert {tensor.dtype for tensor in load_weights(tmp_path).values()} == {torch.float32}
    translator = fairseq_stroke.Translator.load(tmp_path / "checkpoint_best.pt", precision="fp32")
    assert translator.translate(zh for zh, _ in rows) == [en for _, en in rows], log


def test_fairseq_architectures_run_under_task(data, tmp_path):
    sizes = [
        f"--{part}-{size}"
        for part in ("encoder", "decoder")
        for size in ("layers=1", "embed-dim=16")
    ]
    flags = ("--arch", "transformer_iwslt_de_en", *sizes, "--max-update", 2, "--save-dir", tmp_path)
    run_command(
        "fairseq-train",
        data,
        *PLUGIN_FLAGS,
        *flags,
        "--eval-bleu-args",
        '{"beam": 1, "max_len_b": 3}',
    )
    assert (
        len(
            parse_fairseq_output(
                run_generate(data, tmp_path / "checkpoint_best.pt", "--max-len-b", 3)
            )
        )
        == 40
    )
    translator = fairseq_stroke.Translator.load(tmp_path / "checkpoint_best.pt")
    assert len(translator.translate(["冰"], beam=1, max_length=3)) == 1


def test_stroke_model_requires_han_characters(tmp_path):
    corpus = write_corpus(tmp_path / "c", [("Ice melts", "冰化了")], ("en", "zh"))
    run_prepare(corpus, tmp_path / "bin", languages=("en", "zh"))
    assert "no Han characters" in run_train(tmp_path / "bin", tmp_path, expect_failure=True).stderr


def test_checkpoint_copy_is_atomic(tmp_path, monkeypatch):
    def raise_disk_full(source, destination):
        open(destination, "w").close()
        raise OSError("No space left on device")

    apply_patches()
    (tmp_path / "new.pt").write_text("new")
    (tmp_path / "best.pt").write_text("old")
    monkeypatch.setattr(shutil, "copyfile", raise_disk_full)
    with pytest.raises(fairseq_stroke.InputError, match="No space"):
        PathManager.copy(str(tmp_path / "new.pt"), str(tmp_path / "best.pt"), overwrite=True)
    assert {path.read_text() for path in tmp_path.iterdir()} == {"old", "new"}


def test_validation_on_training_set_keeps_epochs(tmp_path):
    run_prepare(write_corpus(tmp_path / "corpus", generate_pairs(5)), tmp_path / "bin")
    log = run_train(tmp_path / "bin", tmp_path, "--max-epoch", 3).stdout
    assert re.findall(r"begin training epoch (\d+)", log) == ["1", "2", "3"]


@pytest.mark.parametrize("arch", ["rnnsearch_stroke_plus_small", "transformer_stroke_plus_small"])
def test_alignments_refer_to_words_and_resume_requires_same_strokes(tmp_path, arch):
    corpus = write_corpus(tmp_path / "corpus", generate_pairs(200))
    run_prepare(corpus, tmp_path / "bin")
    run_prepare(corpus, tmp_path / "shuffled", "--shuffle-strokes")
    run_train(tmp_path / "bin", tmp_path, "--max-update", 2, "--disable-validation", arch=arch)
    flags = ("--print-alignment", "soft", "--max-len-b", 4)
    result = run_generate(tmp_path / "bin", tmp_path / "checkpoint_last.pt", *flags)
    for source, rows in zip(*(parse_fairseq_output(result, kind) for kind in "SA"), strict=True):
        weights = list(map(float, rows.split()[0].split(",")))
        assert len(weights) == len(source.split()) + 1
        assert sum(weights) == pytest.approx(1, abs=1e-3)
    result = run_train(tmp_path / "shuffled", tmp_path, arch=arch, expect_failure=True)
    assert "another stroke table" in result.stderr


def test_save_directory_of_another_run_is_rejected(data, model, tmp_path):
    shutil.copy(model.last, tmp_path)
    result = run_train(data, tmp_path, arch="rnnsearch_small", expect_failure=True)
    assert "has --arch rnnsearch_stroke_small, but this run has rnnsearch_small" in result.stderr
    result = run_train(data, tmp_path, "--dropout", 0.3, expect_failure=True)
    assert "has --dropout 0.05, but this run has 0.3" in result.stderr
    # The same words with the same counts, but paired differently.
    sources, targets = (read_lines(data.parent / f"train.{side}") for side in ("zh", "en"))
    corpus = write_corpus(tmp_path / "reversed", list(zip(sources, targets, strict=True))[::-1])
    run_prepare(corpus, tmp_path / "bin", "--valid-size", 0, "--test-size", 0)
    result = run_train(tmp_path / "bin", tmp_path, expect_failure=True)
    assert re.search("other (sentence pairs|dictionaries)", result.stderr)
    assert (tmp_path / "checkpoint_last.pt").read_bytes() == model.last.read_bytes()


def test_sharded_data_rotates_by_epoch(tmp_path):
    """The shards have the same dictionary, but different out-of-vocabulary words."""
    for name, word in (("first", "饕餮"), ("second", "魑魅")):
        rows = [*generate_pairs(30), (f"{word}喜欢冰。", "They like ice.")]
        run_prepare(write_corpus(tmp_path / name, rows), tmp_path / f"{name}-bin")
    shards = f"{tmp_path / 'first-bin'}:{tmp_path / 'second-bin'}"
    task = tasks.setup_task(convert_namespace_to_omegaconf(parse_flags(shards)).task)
    for epoch, word in ((1, "饕餮"), (2, "魑魅"), (3, "饕餮")):
        task.load_dataset("train", epoch)
        dataset = task.dataset("train")
        assert dataset.collater([dataset[30]])["source_words"][0, 0] == word
    log = run_train(shards, tmp_path, "--max-epoch", 2, "--disable-validation").stdout
    assert re.findall(r"examples from: \S+/(\w+)-bin/train.zh-en.zh", log)[:2] == [
        "first",
        "second",
    ]


def test_amp_trains_rnn(data, tmp_path):
    flags = ("--amp", "--max-update", 3, "--disable-validation", "--log-format", "json")
    log = run_train(data, tmp_path, *flags).stdout
    assert 0 < float(re.search(r'"train_loss": "([\d.]+)"', log)[1]) < 20


def test_hydra_applies_preset_and_defaults(data, tmp_path):
    arguments = ("--config-dir", ROOT / "examples", "--config-name", "hydra")
    overrides = (f"task.data='{data}'", "optimization.max_update=2", "+task.eval_bleu=false")
    overrides += ("checkpoint.best_checkpoint_metric=loss", "optimization.clip_norm=0")
    run_command("fairseq-hydra-train", *arguments, *overrides, cwd=tmp_path)
    (checkpoint,) = tmp_path.rglob("checkpoint_last.pt")
    cfg = load_checkpoint(checkpoint)["cfg"]
    assert (cfg["model"]["encoder_embed_dim"], cfg["model"]["word_parts"]) == (192, "characters")
    assert (cfg["optimizer"]["_name"], cfg["optimization"]["lr"]) == ("adam", [0.005])
    assert (cfg["criterion"]["label_smoothing"], cfg["optimization"]["clip_norm"]) == (0.1, 0)
    assert len(fairseq_stroke.Translator.load(checkpoint).translate(["冰"], max_length=2)) == 1
