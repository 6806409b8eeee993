"""The distributions that setup.py builds, and the torch build that `make setup` selects."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import ROOT, run_command

BUILD_FILES = ("setup.py", "pyproject.toml", "README.md", "LICENSE", "NOTICE.md")
HOOK_SOURCE = ROOT / "fairseq_stroke/compat/import_hook.py"


def build_distribution(kind, source_directory):
    program = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    run_command("python", "-c", program, cwd=source_directory)
    (distribution,) = (source_directory / "dist").iterdir()
    return distribution


def read_wheel(path):
    with zipfile.ZipFile(path) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist()}


def assert_contains_import_hook(wheel_files):
    assert wheel_files["fairseq_stroke_startup.py"] == HOOK_SOURCE.read_bytes()
    assert wheel_files["fairseq_stroke_startup.pth"].split() == [
        b"import",
        b"fairseq_stroke_startup",
    ]


@pytest.fixture
def source_directory(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "fairseq_stroke", tmp_path / "source/fairseq_stroke", ignore=ignore)
    for path in (*(ROOT / name for name in BUILD_FILES), *ROOT.glob("requirements*.txt")):
        shutil.copy(path, tmp_path / "source")
    return tmp_path / "source"


def test_wheel_from_sdist_contains_exactly_the_package(source_directory, tmp_path):
    expected = {
        path.relative_to(source_directory).as_posix()
        for path in (source_directory / "fairseq_stroke").rglob("*")
        if path.is_file()
    }
    with tarfile.open(build_distribution("sdist", source_directory)) as sdist:
        sdist.extractall(tmp_path / "unpacked", filter="data")
    (unpacked_directory,) = (tmp_path / "unpacked").iterdir()
    stale_module = unpacked_directory / "build/lib/fairseq_stroke/removed.py"
    stale_module.parent.mkdir(parents=True)
    stale_module.touch()

    wheel_files = read_wheel(build_distribution("wheel", unpacked_directory))
    assert {name for name in wheel_files if name.startswith("fairseq_stroke/")} == expected
    assert "fairseq_stroke/py.typed" in wheel_files
    assert_contains_import_hook(wheel_files)


def test_editable_wheel_contains_import_hook(source_directory):
    assert_contains_import_hook(read_wheel(build_distribution("editable", source_directory)))


def run_tool(name, *arguments, **environment):
    command = [shutil.which("bash"), ROOT / "tools" / name, *arguments]
    environment = {"PATH": os.environ["PATH"]} | environment
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.mark.parametrize(
    ("requested_build", "program", "expected"),
    [
        ("auto", "unrelated", "cpu"),
        ("auto", "nvidia-smi", "cuda"),
        ("auto", "sbatch", "cuda"),
        ("cuda", "unrelated", "cuda"),
        ("cpu", "nvidia-smi", "cpu"),
    ],
)
def test_torch_build_selection(tmp_path, requested_build, program, expected):
    if (requested_build, expected) == ("auto", "cpu") and Path("/dev/nvidiactl").exists():
        pytest.skip("needs a machine without an NVIDIA driver")
    (tmp_path / program).touch(mode=0o755)
    result = run_tool("select-torch-build.sh", requested_build, PATH=str(tmp_path))
    assert result.stdout == f"{expected}\n"


def test_unknown_torch_build_is_rejected():
    result = run_tool("select-torch-build.sh", "gpu")
    assert result.returncode == 2
    assert "TORCH_BUILD must be auto, cpu or cuda, got 'gpu'" in result.stderr


def add_mock_wheel(index_directory, name, version, *requirements):
    """Add a wheel that holds only metadata to a package index on the file system."""
    filename = f"{name}-{version}-py3-none-any.whl"
    (index_directory / name).mkdir(parents=True)
    (index_directory / name / "index.html").write_text(f'<a href="{filename}">{filename}</a>')
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"]
    metadata += [f"Requires-Dist: {requirement}\n" for requirement in requirements]
    with zipfile.ZipFile(index_directory / name / filename, "w") as wheel:
        prefix = f"{name}-{version}.dist-info"
        wheel.writestr(f"{prefix}/METADATA", "".join(metadata))
        wheel.writestr(f"{prefix}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{prefix}/RECORD", "")


@pytest.mark.skipif(sys.platform != "linux", reason="only PyPI's Linux build includes CUDA")
@pytest.mark.parametrize(
    ("torch_build", "cpu_index", "expected"),
    [
        ("cpu", "cpu-index", {"torch-2.16.0+cpu", "sympy-1.0"}),
        ("cpu", "missing-index", {"torch-2.16.0", "sympy-1.0", "cudnn-1.0"}),
        ("cuda", "cpu-index", {"torch-2.16.0", "sympy-1.0", "cudnn-1.0"}),
    ],
)
def test_torch_installation(tmp_path, torch_build, cpu_index, expected):
    add_mock_wheel(tmp_path / "cpu-index", "torch", "2.16.0+cpu", "sympy")
    add_mock_wheel(tmp_path / "default-index", "torch", "2.16.0", "sympy", "cudnn")
    for name in ("sympy", "cudnn"):
        add_mock_wheel(tmp_path / "default-index", name, "1.0")
    run_command("python", "-m", "venv", "--without-pip", tmp_path / "venv")
    (site_packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (site_packages / "pip").symlink_to(pytest.importorskip("pip").__path__[0])

    result = run_tool(
        "install-torch.sh",
        tmp_path / "venv/bin/python",
        torch_build,
        TORCH_CPU_INDEX=(tmp_path / cpu_index).as_uri(),
        PIP_INDEX_URL=(tmp_path / "default-index").as_uri(),
        PIP_CONFIG_FILE=os.devnull,
        PIP_DISABLE_PIP_VERSION_CHECK="1",
    )
    assert result.returncode == 0, result.stderr
    assert {path.stem for path in site_packages.glob("*.dist-info")} == expected
    assert ("No CPU build" in result.stdout) == (cpu_index == "missing-index")
