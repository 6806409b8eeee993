"""Distributed training, through torchrun."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import torch

from fairseq_stroke.compat.checkpoints import load_checkpoint
from support import ROOT, TINY, run_train


def test_two_processes_match_gradient_accumulation(data, tmp_path):
    flags = ("--dropout", "0", "--embed-dropout", "0", "--precision", "fp32", "--max-update", "12")
    run_train(data, tmp_path / "one", *flags, "--update-freq", 2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"CPU": "1", "PROCESSES": "2", "PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
    result = subprocess.run(
        ["bash", ROOT / "examples/train_distributed.sh", data, *TINY, *flags]
        + ["--arch", "rnnsearch_stroke_small", "--save-dir", tmp_path / "two"],
        env=os.environ | settings | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert "training on 2 devices" in result.stdout and "FusedCrossEntropy" in result.stdout
    one, two = (load_checkpoint(tmp_path / name / "checkpoint_last.pt") for name in ("one", "two"))
    torch.testing.assert_close(two["model"], one["model"], atol=1e-5, rtol=0)
