"""`fairseq-generate`, `fairseq-interactive`, `fairseq-stroke translate` and `Translator`."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
import sacrebleu
import torch
from fairseq.models import BaseFairseqModel

from fairseq_stroke import InputError, Translator
from fairseq_stroke.tokenizers.base import TOKENIZERS
from fairseq_stroke.training.task_state import TaskState, load_checkpoint
from support import (
    PLUGIN_FLAGS,
    generate_pairs,
    get_shared_path,
    parse_fairseq_output,
    parse_generate_bleu,
    read_lines,
    run_cli,
    run_command,
    run_generate,
    run_interactive,
    run_prepare,
    run_train,
    write_corpus,
)

FP32 = ("--precision", "fp32")


@pytest.fixture(scope="module")
def translator(model):
    return Translator.load(model.best, precision="fp32")


@pytest.fixture(scope="module")
def sources(data):
    return read_lines(data.parent / "test.zh")


@pytest.fixture(scope="module")
def generated(data, model):
    return run_generate(data, model.best, *FP32, "--print-alignment")


def test_generate_prints_sacrebleu_on_raw_references(data, generated):
    references = [
        [line or None for line in read_lines(data.parent / f"test.en{n}")] for n in (0, 1)
    ]
    expected = sacrebleu.corpus_bleu(parse_fairseq_output(generated), references).score
    assert 20 < parse_generate_bleu(generated) == round(expected, 2) < 100
    assert parse_fairseq_output(generated, "T") == references[0]
    assert "Warning" not in generated.stderr


def test_all_entry_points_agree(data, model, translator, sources, generated):
    text = "".join(f"{line}\n" for line in sources)
    interactive_result = run_interactive(
        data, model.best, text, *FP32, "--buffer-size", 7, "--batch-size", 3
    )
    assert (
        parse_fairseq_output(interactive_result)
        == parse_fairseq_output(generated)
        == translator.translate(sources)
    )
    assert run_cli(
        "translate", model.best, *FP32, stdin=text
    ).stdout.splitlines() == parse_fairseq_output(interactive_result)
    assert [translator.translate([line])[0] for line in sources] == parse_fairseq_output(
        interactive_result
    )


def test_each_precision_gives_finished_text(model):
    for precision in ("fp32", "bf16", "int8"):
        translator = Translator.load(model.best, precision=precision)
        translations = translator.translate(["我们喜欢苹果和咖啡！", "老師需要電腦。"], beam=1)
        assert translations == ["We like apples and coffee!", "Teachers need computers."]


def test_alignments_are_in_range(generated):
    for source, target, pairs in zip(
        *(parse_fairseq_output(generated, kind) for kind in "SHA"), strict=True
    ):
        links = [tuple(map(int, pair.split("-"))) for pair in pairs.split()]
        assert [link[1] for link in links] == list(range(len(target.split())))
        assert all(0 <= link[0] < len(source.split()) for link in links)


def test_ensemble_nbest_matches_fairseq_generator(data, model):
    flags = (
        f"{model.best}{os.pathsep}{model.last}",
        *FP32,
        "--nbest",
        3,
        "--post-process",
        "--plain-search",
    )
    actual = run_generate(data, *flags)
    # No output is 50 words long, so this changes nothing but the generator.
    expected = run_generate(data, *flags, "--no-repeat-ngram-size", 50, "--max-len-b", 40)
    assert len(parse_fairseq_output(actual)) == 120 and parse_fairseq_output(
        actual
    ) == parse_fairseq_output(expected)


def test_sampling_follows_seed(data, model):
    flags = ("--sampling", "--beam", 1, "--temperature", 2, "--print-alignment", "soft", "--seed")
    first, again, other = (
        parse_fairseq_output(run_generate(data, model.best, *flags, seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert not any("<unk>" in line or "⁇" in line for line in first)


def test_score_reference_scores_reference(data, model):
    result = run_generate(data, model.best, "--score-reference", "--print-alignment")
    assert (
        parse_fairseq_output(result) == parse_fairseq_output(result, "T")
        and parse_generate_bleu(result) == 100
    )
    assert all(float(score) < 0 for score in re.findall(r"^H-\d+\t(\S+)", result.stdout, re.M))


def test_prefixes_and_constraints_are_applied(data, model):
    assert all(
        line[0] == "C"
        for line in parse_fairseq_output(run_generate(data, model.best, "--prefix-size", 2))
    )
    result = run_interactive(data, model.best, "我喜欢苹果。\tcoffee\n", "--constraints")
    assert "coffee" in parse_fairseq_output(result)[0]


def test_edge_case_lines_need_only_checkpoint(data, model, translator, tmp_path):
    input_path = get_shared_path("inputs/translate.zh")
    state = load_checkpoint(model.best)
    state["cfg"]["task"]["data"] = "absent"
    torch.save(state, checkpoint := tmp_path / "模型 2.pt")
    run_cli("translate", checkpoint, *FP32, "--input", input_path, "--output", tmp_path / "out")
    translations = read_lines(tmp_path / "out")
    assert (
        len(translations) == 9
        and translations[1] == translations[2] == ""
        and translations[3] == translations[0] != ""
    )
    sentences = re.findall("[^。]+。", read_lines(input_path)[8])
    assert translations[8] == " ".join(translator.translate(sentences))
    assert (
        parse_fairseq_output(run_interactive(data, checkpoint, input_path.read_bytes(), *FP32))
        == translations
    )


def test_oov_words_keep_their_strokes(translator):
    captured = []
    embedding = translator.models[0].encoder.embedding
    with embedding.register_forward_pre_hook(lambda _, inputs: captured.append(inputs)):
        translator.translate(["饕餮", "魑魅"])
    ((tokens, parts),) = captured
    strokes = parts["src_strokes"]
    assert tokens[:, 0].tolist() == [translator.task.source_dictionary.unk()] * 2
    expected = [
        line.split("\t")[1] for line in run_cli("strokes", "饕餮", "魑魅").stdout.splitlines()
    ]
    assert ["".join(map(str, row.tolist())).rstrip("0") for row in strokes[:, 0]] == expected


def test_long_line_is_translated_whole(translator):
    translations = translator.translate(["我喜欢冰。老师需要电脑！" * 400])
    assert translations == [" ".join(["I like ice. Teachers need computers!"] * 400)]


def test_translate_protects_input_and_output(model, tmp_path):
    source, output = tmp_path / "in.zh", tmp_path / "out.en"
    source.write_bytes("冰\n".encode() + b"\xff\xff\n")
    output.write_text("old")
    arguments = ("translate", model.best, "--input", source, "--output")
    assert "overwrite the input" in run_cli(*arguments, source, expect_failure=True).stderr
    result = run_cli(
        *arguments, output, "--encoding", "utf-8", "--buffer-size", 1, expect_failure=True
    )
    assert "line 2" in result.stderr
    assert output.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_invalid_checkpoints_are_rejected_without_running_code(data, model, tmp_path):
    path = tmp_path / "bad.pt"
    torch.save({"model": Payload(tmp_path / "ran")}, path)
    with pytest.raises(InputError, match="could run code"):
        Translator.load(path)
    assert "could run code" in run_generate(data, path, expect_failure=True).stderr
    assert not (tmp_path / "ran").exists()
    path.write_bytes(model.best.read_bytes()[:5000])
    with pytest.raises(InputError, match="corrupted"):
        Translator.load(path)
    state = load_checkpoint(model.best)
    state["task_state"]["format"] = 99
    torch.save(state, path)
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        Translator.load(path)


def test_changed_tokenizer_data_is_detected(model, monkeypatch):
    monkeypatch.setattr(TOKENIZERS["jieba"], "compute_fingerprints", lambda: {"jieba": "another"})
    with pytest.raises(InputError, match="other jieba data"):
        Translator.load(model.best)


def test_invalid_arguments_are_explained(translator):
    with pytest.raises(InputError, match="list of lines"):
        translator.translate("冰")
    with pytest.raises(InputError, match="longer than"):
        translator.translate(["冰" * 100_001])
    with pytest.raises(InputError, match="beam must be between 1 and 1000, got 1000000"):
        translator.translate(["冰"], beam=10**6)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_translations_match_cpu(model, sources):
    cpu, gpu = (Translator.load(model.best, "fp32", device) for device in ("cpu", "cuda"))
    assert gpu.translate(sources) == cpu.translate(sources)


def test_each_entry_point_accepts_shortlist(tmp_path):
    """An untrained model spreads its probability, so a shortlist shows in what it writes."""
    rows = [
        (f"{zh}{n}", f"{en} w{n} x{n} y{n} z{n}") for n, (zh, en) in enumerate(generate_pairs(600))
    ]
    corpus, data = write_corpus(tmp_path / "corpus", rows), tmp_path / "bin"
    run_prepare(corpus, data, "--target-segmentation", "words", "--no-protect-spans")
    run_train(data, tmp_path, "--max-update", 1, "--disable-validation")
    last, source = tmp_path / "checkpoint_last.pt", data / "stroke/text/test.zh"
    full, short = (
        Translator.load(last, "fp32", shortlist=shortlist).translate(
            read_lines(source), max_length=6
        )
        for shortlist in (False, True)
    )
    assert short != full
    assert (
        parse_fairseq_output(run_generate(data, last, *FP32, "--shortlist", "--max-len-b", 6))
        == short
    )
    flags = (*FP32, "--shortlist", "--max-length", 6, "--input", source)
    assert run_cli("translate", last, *flags).stdout.splitlines() == short


def test_hub_matches_translator(data, model, translator, sources):
    hub = BaseFairseqModel.from_pretrained(
        str(model.best.parent), model.best.name, str(data), precision="fp32"
    )
    lines = [*sources[:8], "我喜欢饕餮。老师需要9041个苹果！", "", "Good  morning."]
    assert hub.translate(lines) == translator.translate(lines)
    assert hub.translate(lines[0]) == translator.translate(lines[:1])[0]


def test_nbest_is_sorted_and_starts_with_translation(model, translator):
    lines = ["我喜欢冰。", "我喜欢冰。老师需要电脑！", ""]
    nbest = translator.translate_nbest(lines, nbest=3)
    assert [hypotheses[0].text for hypotheses in nbest] == translator.translate(lines)
    assert len({hypothesis.text for hypothesis in nbest[0]}) == 3
    for hypotheses in nbest:
        scores = [hypothesis.score for hypothesis in hypotheses]
        assert scores == sorted(scores, reverse=True)
    output = run_cli(
        "translate", model.best, *FP32, "--nbest", 3, stdin="\n".join(lines[:2])
    ).stdout
    assert [line.split("\t") for line in output.splitlines()] == [
        [str(number), f"{hypothesis.score:.4f}", hypothesis.text]
        for number, hypotheses in enumerate(nbest[:2], 1)
        for hypothesis in hypotheses
    ]


def test_length_penalty_and_sampling(translator, sources):
    short, long = ("".join(translator.translate(sources, lenpen=value)) for value in (-5, 5))
    assert len(short) < len(long)
    first, again, other = (
        translator.translate(sources, sampling=True, temperature=2, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_keep_long_lines_disables_sentence_splitting(data, model, translator):
    line = "我喜欢冰。老师需要电脑！" * 3
    (split,) = translator.translate([line])
    (whole,) = Translator.load(model.best, "fp32", keep_long_lines=True).translate([line])
    assert split.count("computers") == 3 > whole.count("computers")
    result = run_interactive(data, model.best, line, *FP32, "--keep-long-lines")
    assert parse_fairseq_output(result) == [whole]


def test_replace_unk_names_copy_unk(data, model):
    assert (
        "--copy-unk" in run_generate(data, model.best, "--replace-unk", expect_failure=True).stderr
    )


def test_nan_weights_are_rejected(data, model, tmp_path):
    state = load_checkpoint(model.best)
    state["model"]["decoder.network.keys.weight"][0, 0] = torch.nan
    torch.save(state, tmp_path / "nan.pt")
    with pytest.raises(InputError, match="keys.weight contains NaN"):
        Translator.load(tmp_path / "nan.pt")
    assert "contains NaN" in run_generate(data, tmp_path / "nan.pt", expect_failure=True).stderr


def test_stored_settings_cannot_run_code(data, tmp_path):
    sizes = [f"--{part}-embed-dim=8" for part in ("encoder", "decoder", "decoder-out")]
    layers = [f"--{part}-layers=[(8, 3)] * 2" for part in ("encoder", "decoder")]
    flags = ("--arch", "fconv", *sizes, *layers, "--max-update", 1, "--disable-validation")
    run_command("fairseq-train", data, *PLUGIN_FLAGS, *flags, "--save-dir", tmp_path)
    checkpoint, marker = tmp_path / "checkpoint_last.pt", tmp_path / "ran"
    assert "9041" in Translator.load(checkpoint).translate(["我有9041个。"], max_length=3)[0]
    state = load_checkpoint(checkpoint)
    state["cfg"]["model"].encoder_layers = f"__import__('os').mkdir({str(marker)!r})"
    torch.save(state, checkpoint := tmp_path / "edited.pt")
    with pytest.raises(InputError, match="could run code"):
        Translator.load(checkpoint)
    for program in ("fairseq-generate", "fairseq-validate"):
        arguments = (data, *PLUGIN_FLAGS, "--path", checkpoint, "--batch-size", 8)
        assert "could run code" in run_command(program, *arguments, expect_failure=True).stderr
    assert not marker.exists()


def test_ensemble_members_use_their_own_stroke_tables(model, tmp_path):
    state = load_checkpoint(model.best)
    task_state = TaskState.from_dict(state["task_state"], "")
    bundle = replace(
        task_state.bundle, strokes=task_state.bundle.strokes.merge_entries(["冰 55"], "")
    )
    torch.save(
        state | {"task_state": replace(task_state, bundle=bundle).to_dict()}, tmp_path / "b.pt"
    )
    translator, captured = Translator.load([model.best, tmp_path / "b.pt"]), []
    for member in translator.models:
        member.encoder.embedding.register_forward_pre_hook(
            lambda _, inputs: captured.append(inputs[1]["src_strokes"][0, 0].tolist())
        )
    translator.translate(["冰"], max_length=2)
    translator.translate(["冰"], max_length=2, sampling=True)
    assert captured == [[4, 1, 2, 5, 3, 4], [5, 5]] * 2


def test_attention_rejects_oversized_line(translator):
    with pytest.raises(InputError, match="at most 2,000 tokens"):
        translator.attention("我喜欢冰。" * 1000)


HOST_PROGRAM = """
import gc, sys, tracemalloc
import torch
from fairseq import checkpoint_utils, hub_utils, trainer

def snapshot():
    return (
        sys.excepthook, checkpoint_utils.load_checkpoint_to_cpu, trainer.Trainer.load_checkpoint,
        checkpoint_utils.torch_persistent_save, hub_utils.GeneratorHubInterface.encode,
        gc.get_freeze_count(), torch.get_rng_state().tolist(),
    )

before = snapshot()
from fairseq_stroke import Translator
translator = Translator.load(sys.argv[1])

def translate(start):
    lines = [f"我喜欢{'x' * 2000}{index}。" for index in range(start, start + 200)]
    translator.translate(lines, beam=1, max_length=4)
    gc.collect()
    return tracemalloc.get_traced_memory()[0]

translate(0)
tracemalloc.start()
first, second = translate(200), translate(400)
print(snapshot() == before, second - first)
"""


def test_translator_leaves_host_process_unchanged(model):
    command = [sys.executable, "-c", HOST_PROGRAM, model.best]
    is_unchanged, growth = subprocess.run(command, capture_output=True, check=True).stdout.split()
    assert is_unchanged == b"True"
    assert int(growth) < 100_000  # Keeping the 200 copied words would take 400,000 bytes.


def test_subtitles_keep_their_form(model, tmp_path):
    cues = "1\n00:00:01,000 --> 00:00:03,500\n{}\n\n2\n00:00:04,000 --> 00:00:06,000\n{}\n\n"
    (tmp_path / "in.srt").write_text(cues.format("我喜欢冰。", "老师需要\n电脑！"), "utf-8")
    run_cli(
        "translate", model.best, "--input", tmp_path / "in.srt", "--output", tmp_path / "out.srt"
    )
    assert (tmp_path / "out.srt").read_text() == cues.format(
        "I like ice.", "Teachers need computers!"
    )


def test_generate_matches_translator_on_spans_and_foreign_lines(data, model, translator, tmp_path):
    lines = [
        "……",
        "我需要１４亿个苹果。他们喜欢Zoë！",
        "（Good morning）",
        "",
        "我看见1，250和10²。",
    ]
    test = write_corpus(tmp_path / "test", [(line, "x") for line in lines])
    options = ("--validpref", data.parent / "valid", "--testpref", test)
    run_prepare(data.parent / "train", tmp_path / "bin", *options)
    result = run_generate(tmp_path / "bin", model.best, *FP32)
    assert parse_fairseq_output(result) == translator.translate(lines)
