"""`compare --slurm`, through submitit's local executor."""

import json
import pickle
import shlex

from support import TINY, run_cli


def test_compare_runs_through_submitit(data, tmp_path):
    budget = "--train=" + shlex.join([*TINY, "--max-update", "30"])
    systems = ("--systems", "rnnsearch_small", "broken=rnnsearch_small --no-such-flag")
    arguments = ("compare", data, "--outdir", tmp_path, "--seeds", 1, budget, *systems, "--slurm")
    error = run_cli(*arguments, "cluster=local gpus=2", expect_failure=True).stderr
    assert "cannot use --slurm" in error
    assert "--no-such-flag" in run_cli(*arguments, "cluster=local", expect_failure=True).stdout
    (system,) = json.loads((tmp_path / "results.json").read_bytes())["systems"]
    assert system["runs"][0]["curve"][-1]["updates"] == 30
    assert len(list(tmp_path.glob("cluster/*result.pkl"))) == 2
    submission = pickle.loads(min(tmp_path.glob("cluster/*submitted.pkl")).read_bytes())
    assert submission._timeout_countdown == 100  # The number of requeues that remain.
