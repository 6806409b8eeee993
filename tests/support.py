"""Running the real commands, and the synthetic corpora that the tests share."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fork_server import run_forked

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
PLUGIN_FLAGS = ("--user-dir", "fairseq_stroke", "--task", "stroke_translation")
TINY = (
    *("--encoder-embed-dim", "24", "--encoder-hidden-size", "32", "--decoder-embed-dim", "24"),
    *("--decoder-hidden-size", "32", "--decoder-out-embed-dim", "24", "--lr", "0.01"),
    *("--dropout", "0.05", "--embed-dropout", "0.05"),
)
TINY_TRANSFORMER = (
    *("--encoder-embed-dim", "32", "--encoder-ffn-embed-dim", "48", "--encoder-layers", "1"),
    *("--decoder-layers", "1", "--dropout", "0.05", "--lr", "0.01", "--warmup-updates", "100"),
)

SUBJECTS = {"我": "I", "他们": "They", "我们": "We", "老师": "Teachers", "孩子": "Children"}
VERBS = {"喜欢": "like", "需要": "need", "看见": "see", "购买": "buy", "讨厌": "hate"}
THINGS = {"苹果": "apples", "电脑": "computers", "咖啡": "coffee", "火车": "trains", "冰": "ice"}
ENDS = {"。": ".", "！": "!"}


def get_shared_path(name):
    if not (SHARED / name.split("/")[0]).exists():
        pytest.skip(f"needs the shared data directory beside the checkout, for {name}")
    return SHARED / name


def run_command(program, *arguments, stdin=None, expect_failure=False, env=None, **options):
    """Run an installed command, and check its exit status and that it prints no traceback."""
    command = build_command(program, *arguments)
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    environment = os.environ | (env or {})
    imports_fairseq = program != "python" and (
        program != "fairseq-stroke" or arguments[0] == "translate"
    )
    if imports_fairseq and options.keys() <= {"cwd"}:
        result = run_forked(command, stdin, environment, options.get("cwd"))
    else:
        result = subprocess.run(
            command, input=stdin, capture_output=True, env=environment, **options
        )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert (result.returncode != 0) == expect_failure, result.stdout[-3000:] + result.stderr[-3000:]
    assert not re.search("Traceback|nanobind|torch.jit", result.stderr), result.stderr
    return result


def build_command(program, *arguments):
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def run_cli(*arguments, **options):
    return run_command("fairseq-stroke", *arguments, **options)


def run_prepare(prefix, destination, *arguments, languages=("zh", "en"), **options):
    sides = ("-s", languages[0], "-t", languages[1])
    paths = ("--trainpref", prefix, "--destdir", destination)
    return run_cli("prepare", *sides, *paths, *arguments, **options)


def run_train(data, directory, *arguments, arch="rnnsearch_stroke_small", **options):
    sizes = TINY_TRANSFORMER if arch.startswith("transformer") else TINY
    flags = ("--arch", arch, "--save-dir", directory, "--no-epoch-checkpoints", *sizes)
    return run_command("fairseq-train", data, *PLUGIN_FLAGS, *flags, *arguments, **options)


def run_generate(data, checkpoint, *arguments, **options):
    return run_command(
        "fairseq-generate", data, *PLUGIN_FLAGS, "--path", checkpoint, *arguments, **options
    )


def run_interactive(data, checkpoint, text, *arguments, **options):
    flags = ("--path", checkpoint, *arguments)
    return run_command("fairseq-interactive", data, *PLUGIN_FLAGS, *flags, stdin=text, **options)


def parse_fairseq_output(result, kind="D"):
    """The last field of fairseq's lines of one kind, in the input's order."""
    matches = re.findall(rf"^{kind}-(\d+)\t(?:.*\t)?(.*)$", result.stdout, re.MULTILINE)
    assert matches, f"fairseq printed no {kind}- line:\n{result.stdout[-2000:]}"
    return [text for _, text in sorted(matches, key=lambda match: int(match[0]))]


def parse_generate_bleu(result):
    return float(re.search(r"BLEU = ([\d.]+)", result.stdout.splitlines()[-1])[1])


def read_lines(path):
    return Path(path).read_bytes().decode().split("\n")[:-1]


def snapshot_directory(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


def write_corpus(prefix, rows, suffixes=("zh", "en")):
    for suffix, column in zip(suffixes, zip(*rows, strict=True), strict=True):
        Path(f"{prefix}.{suffix}").write_bytes("".join(f"{line}\n" for line in column).encode())
    return prefix


def prepare_rows(directory, rows, *options):
    """The last 100 rows validate and test. Returns the data-bin, and the test's two sides."""
    for name, part in (("train", rows[:-100]), ("valid", rows[-100:-50]), ("test", rows[-50:])):
        write_corpus(directory / name, part)
    splits = ("--validpref", directory / "valid", "--testpref", directory / "test")
    run_prepare(directory / "train", directory / "bin", *options, *splits)
    return directory / "bin", *zip(*rows[-50:], strict=True)


def generate_pairs(count, seed=0):
    """Distinct sentences such as 我喜欢苹果和冰。 and "I like apples and ice." """
    rng, pairs = random.Random(seed), {}
    while len(pairs) < count:
        subject, verb, end = (rng.choice(list(words)) for words in (SUBJECTS, VERBS, ENDS))
        things = rng.sample(list(THINGS), rng.randint(1, 3))
        objects = " and ".join(map(THINGS.get, things))
        source = subject + verb + "和".join(things) + end
        pairs[source] = f"{SUBJECTS[subject]} {VERBS[verb]} {objects}{ENDS[end]}"
    return list(pairs.items())


def generate_tibetan_pairs(count):
    """The same sentences, with a synthetic syllable for each English word."""
    words = [*SUBJECTS.values(), *VERBS.values(), *THINGS.values(), "and"]
    syllables = {
        word: f"{letter}ང་" for word, letter in zip(words, "ཀཁགཅཆཇཉཏཐདནཔཕབམཙ", strict=True)
    }
    return [
        (zh, "".join(map(syllables.get, en[:-1].split())) + {".": "།", "!": "༎"}[en[-1]])
        for zh, en in generate_pairs(count)
    ]
