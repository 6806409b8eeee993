"""Write errors, signals, closed pipes, and input past the limits."""

import gzip
import os
import re
import select
import shutil
import signal
import subprocess
import time

import pytest

from support import (
    build_command,
    generate_pairs,
    run_cli,
    run_prepare,
    run_train,
    snapshot_directory,
    write_corpus,
)

resource = pytest.importorskip("resource")

FAST = ("--source-segmentation", "characters")
TIMEOUT_SECONDS = 120
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
ENTITY_BOMB = f'<!DOCTYPE t [<!ENTITY e0 "ha">{ENTITIES}]>'
OVERSIZED_INPUTS = {
    "line.tsv.gz": (lambda: gzip.compress(b"a" * (1 << 24)) * 200, "longer than 100,000"),
    "deep.jsonl": (lambda: b"[" * 25_000 + b"]" * 25_000, "nested too deeply"),
    "deep.xml": (lambda: b"<a>" * 100_000, "depth"),
    "text.xml": (lambda: f"{ENTITY_BOMB}<t><seg>&e12;</seg></t>".encode(), "entit"),
    "attribute.tmx": (lambda: f'{ENTITY_BOMB}<t><tu id="&e12;"/></t>'.encode(), "entit"),
    "open.sgm": (lambda: b"<seg>" + b"word\n" * 2_000_000, "never closed"),
    "open.csv": (lambda: '冰,ice\n水,"'.encode() + b"word\n" * 2_000_000, "line 2: a quoted cell"),
}


def limit_resources(**limits):
    """Return the `subprocess` options that set each RLIMIT_ in `limits`."""

    def set_limits():
        for name, limit in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))

    return {"preexec_fn": set_limits}


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, "timeout"
        time.sleep(0.01)


@pytest.mark.parametrize("name", OVERSIZED_INPUTS)
def test_oversized_input_is_rejected_within_limits(name, tmp_path):
    build_content, message = OVERSIZED_INPUTS[name]
    (tmp_path / name).write_bytes(build_content())
    limits = limit_resources(DATA=1 << 30, CPU=20)
    result = run_prepare(tmp_path / name, tmp_path / "bin", expect_failure=True, **limits)
    assert re.search(f"{name}.*{message}", result.stderr)


def test_prepare_is_atomic_on_write_error(tmp_path):
    directory = tmp_path / "bin"
    run_prepare(write_corpus(tmp_path / "old", generate_pairs(5)), directory, *FAST)
    original = snapshot_directory(directory)
    corpus = write_corpus(tmp_path / "new", generate_pairs(3000))
    limits = limit_resources(FSIZE=50_000)
    result = run_prepare(corpus, directory, "--overwrite", expect_failure=True, **limits)
    assert "too large" in result.stderr and snapshot_directory(directory) == original
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("signal_number", "has_old_data"),
    [(signal.SIGKILL, True), (signal.SIGKILL, False), (signal.SIGTERM, False)],
)
def test_prepare_recovers_from_signal(signal_number, has_old_data, tmp_path):
    directory, flags = tmp_path / "bin", (*FAST, "--workers", 2, *["--overwrite"] * has_old_data)
    directory.mkdir()
    if has_old_data:
        run_prepare(write_corpus(tmp_path / "old", generate_pairs(5)), directory, *FAST)
    original = snapshot_directory(directory)
    lines = [f"{zh}\t{en}{' x' * 100}\n".encode() for zh, en in generate_pairs(1000)]
    arguments = ("-s", "zh", "-t", "en", "--trainpref", "/dev/stdin", "--destdir", directory)
    command = build_command("fairseq-stroke", "prepare", *arguments, *flags)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as process:
        # The input stays open, so `prepare` cannot finish. Its rows come from its workers.
        process.stdin.write(b"".join(lines) * 16)
        process.stdin.flush()
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.rglob("train.rows")))
        process.send_signal(signal_number)
        assert process.wait(TIMEOUT_SECONDS) != 0
        # Workers inherit stdout, so it ends only when all of them have exited.
        assert select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0], "a worker survived"
        assert process.stdout.read() == b""
    if has_old_data or signal_number == signal.SIGTERM:
        assert snapshot_directory(directory) == original
    result = run_prepare("/dev/stdin", directory, *flags, stdin=b"".join(lines[:7]))
    assert "7 kept" in result.stdout and not list(tmp_path.rglob(".*"))


def test_checkpoints_and_translations_survive_write_error(data, model, tmp_path):
    shutil.copy(model.last, tmp_path)
    write_corpus(tmp_path / "text", generate_pairs(200))
    original = snapshot_directory(tmp_path)
    limits = limit_resources(FSIZE=100_000)
    result = run_train(data, tmp_path, "--patience", 99, expect_failure=True, **limits)
    assert "Free some disk space" in result.stderr and "too large" in result.stderr
    files = ("--input", tmp_path / "text.zh", "--output", tmp_path / "text.en")
    run_cli("translate", model.best, *files, expect_failure=True, **limit_resources(FSIZE=1000))
    assert snapshot_directory(tmp_path) == original


def test_empty_directory_is_filled_in_c_locale(tmp_path):
    corpus, directory = write_corpus(tmp_path / "语 料", generate_pairs(5)), tmp_path / "empty"
    directory.mkdir()
    inode = directory.stat().st_ino
    c_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    run_prepare(corpus, ".", cwd=directory, env=c_locale)
    run_prepare(corpus, tmp_path / "new")
    assert directory.stat().st_ino == inode
    assert snapshot_directory(directory) == snapshot_directory(tmp_path / "new")


def test_translate_streams_and_exits_on_closed_pipe(model):
    command = build_command("fairseq-stroke", "translate", model.best, "--buffer-size", 1)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        os.write(process.stdin.fileno(), "我喜欢冰。\n".encode())
        assert select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0], "no output"
        assert process.stdout.readline() == b"I like ice.\n"
        process.stdout.close()
        os.write(process.stdin.fileno(), "我需要冰。\n".encode())
        assert process.stderr.read() == b"" and process.wait() == 0
