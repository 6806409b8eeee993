"""Selecting held-out rows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.preprocessing.holdout import select_holdout_rows


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=1, max_size=80))
def test_splits_share_no_side(rows):
    keys = np.array(rows, np.uint64)
    masks = list(select_holdout_rows(keys, {"valid": 5, "test": 5}, seed=1).values())
    masks.append(~np.any([np.zeros(len(keys), bool), *masks], 0))
    assert masks[-1].any() and sum(mask.sum() for mask in masks) == len(keys)
    for side in keys.T:
        assert sum(len(set(side[mask])) for mask in masks) == len(set(side))
