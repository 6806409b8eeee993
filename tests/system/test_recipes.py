"""The scripts in examples/, data_prep/ and benchmarks/ that need no download, on tiny inputs."""

import gzip
import json
import shlex

import pytest

from support import (
    ROOT,
    TINY,
    TINY_TRANSFORMER,
    generate_pairs,
    generate_tibetan_pairs,
    read_lines,
    run_command,
    write_corpus,
)

SHORT_TRAINING = ("--max-update", "2", "--eval-bleu-args", '{"beam": 1, "max_len_b": 3}')


def run_script(path, *arguments, **options):
    return run_command("python", ROOT / path, *arguments, **options)


def build_budget_flags(*train_flags):
    return "--seeds", 1, "--jobs", 2, "--train=" + shlex.join([*train_flags, *SHORT_TRAINING])


def read_results(output_directory):
    return json.loads((output_directory / "runs/results.json").read_bytes())


def test_demo_prints_scores_samples_and_report_path(tmp_path):
    pairs = enumerate(generate_pairs(120))
    rows = "".join(f"{index}\t{zh}\t{index}\t{en}\r\n" for index, (zh, en) in pairs)
    (tmp_path / "export.tsv").write_text(rows, encoding="utf-8-sig")
    result = run_script("examples/demo.py", "--corpus", "export.tsv", "--epochs", 1, cwd=tmp_path)
    assert result.stdout.count("BLEU = ") == 3
    assert result.stdout.count("\nreference ") == 3
    assert result.stdout.endswith("Report: demo/runs/report.html\n")
    for log_fragment in ("DEBUG", "INFO", "'_name'", "tensorboardX"):
        assert log_fragment not in result.stdout + result.stderr


def test_stroke_paper_recipe(tmp_path):
    write_corpus(tmp_path / "ldc", generate_pairs(50))
    format_document = '<doc docid="d" sysid="{}"><seg id="1">{}</seg></doc>'.format
    for name in ("mt06", "mt02", "mt03"):
        (chinese, english) = generate_pairs(1, seed=name)[0]
        source = format_document("", chinese)
        references = "".join(format_document(system, english) for system in "ABCD")
        (tmp_path / f"{name}-src.sgm").write_text(f"<srcset>{source}", "utf-8")
        (tmp_path / f"{name}-ref.sgm").write_text(f"<refset>{references}", "utf-8")
    corpus_flags = ("--trainpref", "ldc", "--validpref", "mt06", "--testpref", "mt02,mt03")
    run_script("examples/stroke_paper.py", *corpus_flags, *build_budget_flags(*TINY), cwd=tmp_path)
    results = read_results(tmp_path / "stroke-paper")
    signatures = [test_set["signatures"]["bleu"] for test_set in results["test_sets"]]
    assert ["nrefs:4" in signature for signature in signatures] == [True] * 2
    sizes = {system["name"]: system["runs"][0]["parameters"] for system in results["systems"]}
    expected_order = ["Baseline", "Stroke_seq-40", "Stroke_seq", "Radicals", "Stroke_seq-200"]
    assert sorted(sizes, key=sizes.get)[:3] == expected_order[:3]
    assert set(sizes) == set(expected_order)


@pytest.mark.parametrize(
    ("part", "system_count"), [("rnn", 3), ("controls", 4), ("tenth", 3), ("transformer", 2)]
)
def test_stroke_plus_recipe(tmp_path, part, system_count):
    write_corpus(tmp_path / "corpus", generate_pairs(120))
    flags = build_budget_flags(*(TINY_TRANSFORMER if part == "transformer" else TINY))
    run_script("examples/stroke_plus.py", part, "--corpus", "corpus", *flags, cwd=tmp_path)
    runs = [system["runs"][0] for system in read_results(tmp_path / "demo")["systems"]]
    assert len({run["checkpoint"] for run in runs}) == system_count
    assert (tmp_path / f"demo/{part}.html").is_file()


def build_mitra_record(chinese, tibetan, index):
    return {
        "src_lang": "zh",
        "root_string": chinese,
        "root_segnr": [f"sutra:{index}"],
        "tgt_lang": "bo",
        "par_string": tibetan,
        "par_segnr": [f"work{index // 3}:1a-{index}"],
    }


def run_mitra_script(directory, records, **options):
    download = directory / "zh-bo_matches.ndjson.gz"
    download.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    return run_script("data_prep/lay_out_mitra.py", download, directory / "mitra", **options)


@pytest.fixture(scope="module")
def mitra_directory(build_once):
    pairs = [*generate_tibetan_pairs(119), ("吉祥", "bkra shis/")]
    records = [build_mitra_record(*pair, index) for index, pair in enumerate(pairs)]
    joined_record = build_mitra_record("如是如是", "de bzhin/", 200) | {
        "root_segnr": ["a:1", "b:1"]
    }
    records.append(joined_record)
    return build_once("mitra", lambda directory: run_mitra_script(directory, records)) / "mitra"


def test_mitra_is_split_by_work_in_tibetan_script(mitra_directory):
    splits = [read_lines(mitra_directory / f"{split}.bo") for split in ("train", "valid", "test")]
    assert list(map(len, splits)) == [108, 6, 6]
    assert "བཀྲ་ཤིས།" in splits[0]


def test_mitra_rejects_other_directions(tmp_path):
    record = build_mitra_record("bkra shis/", "吉祥", 0) | {"src_lang": "bo", "tgt_lang": "zh"}
    result = run_mitra_script(tmp_path, [record], expect_failure=True)
    assert "line 1: the direction must be zh-bo, got bo-zh" in result.stderr
    assert not (tmp_path / "mitra").exists()


def test_tibetan_paper_recipe(mitra_directory, botok_pack, tmp_path):
    flags = ("--small", "--pairs", 80, *build_budget_flags(*TINY))
    run_script("examples/tibetan_paper.py", mitra_directory, *flags, cwd=tmp_path)
    results = read_results(tmp_path / "tibetan-paper")
    assert results["training_pairs"] == 80
    assert "bo-word" in results["test_sets"][0]["signatures"]["nist"]
    beams = {system["name"]: system["runs"][0]["beam"] for system in results["systems"]}
    paper_beams = {"phrase-based": None, "attention": 1, "plain": 1, "Stroke_seq": 1}
    assert beams == paper_beams | {"Stroke_seq-subwords": 5, "stroke_plus": 5}


def test_benchmark_prints_its_table(tmp_path):
    result = run_script("benchmarks/run.py", "start", cwd=tmp_path)
    assert "fairseq-stroke score --lang en line line" in result.stdout
