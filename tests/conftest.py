import os
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import settings

from support import generate_pairs, get_shared_path, run_prepare, run_train, write_corpus

# The test models are tiny: more threads only wait for each other.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def botok_pack():
    os.environ["BOTOK_PACK"] = str(get_shared_path("data/zh-bo/botok-pack/general"))


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Return a function that fills a named directory once, for all pytest-xdist workers."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def build_directory(name, build):
        directory, marker = root / name, root / f"{name}.built"
        with FileLock(root / f"{name}.lock"):
            if not marker.exists():
                directory.mkdir(exist_ok=True)
                build(directory)
                marker.touch()
        return directory

    return build_directory


@pytest.fixture(scope="session")
def data(build_once):
    """Simple sentences. Validation and test have two references, one with unseen characters."""

    def build_data_bin(directory):
        pairs = generate_pairs(880)
        write_corpus(directory / "train", pairs[:800])
        for name, split_pairs in (("valid", pairs[800:840]), ("test", pairs[840:])):
            rows = [
                (zh, f"Café: {en}", en.replace("and", "or") * (index % 2))
                for index, (zh, en) in enumerate(split_pairs)
            ]
            write_corpus(directory / name, rows, ("zh", "en0", "en1"))
        held_out = ("--validpref", directory / "valid", "--testpref", directory / "test")
        run_prepare(directory / "train", directory / "bin", *held_out)

    return build_once("数据 set", build_data_bin) / "bin"


@pytest.fixture(scope="session")
def model(data, build_once):
    """A stroke model trained on `data` with the default optimizer and stopping rule."""

    def train_model(directory):
        result = run_train(data, directory, "--precision", "fp32", "--log-format", "json")
        (directory / "log").write_text(result.stdout, "utf-8")

    directory = build_once("model", train_model)
    return SimpleNamespace(
        best=directory / "checkpoint_best.pt",
        last=directory / "checkpoint_last.pt",
        log=(directory / "log").read_text("utf-8"),
    )
