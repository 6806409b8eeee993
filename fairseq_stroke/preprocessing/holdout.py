"""Holding out validation and test rows that share no sentence with the training rows."""

import numpy as np

MIN_PAIRS_TO_SPLIT = 100


def choose_holdout_size(pair_count: int) -> int:
    """Return a held-out split's default size: 5% of `pair_count`, and at most 2,000."""
    return min(2000, pair_count // 20) if pair_count >= MIN_PAIRS_TO_SPLIT else 0


def select_holdout_rows(
    keys: np.ndarray, split_sizes: dict[str, int], seed: int
) -> dict[str, np.ndarray]:
    """Assign rows to held-out splits. Rows that share a source or a target stay together.

    Args:
        keys: A hash of each row's source and target; shape (rows, 2).
        split_sizes: The requested number of rows for each split.
        seed: The seed of the random selection.

    Returns:
        A mask of shape (rows,) for each split that could be filled.
    """
    if not any(split_sizes.values()):
        return {}
    group_ids = _find_connected_groups(keys)
    group_sizes = np.bincount(group_ids)
    order = np.random.RandomState(seed).permutation(len(group_sizes))  # Stable across releases.
    order = order[order != group_sizes.argmax()]  # The training split must not become empty.
    masks = {}
    for split, size in split_sizes.items():
        # One large group would make the whole split a test of one sentence.
        candidates = order[group_sizes[order] <= max(1, size // 10)]
        if group_sizes[candidates].sum() < size:
            candidates = order[group_sizes[order] <= size]
        start_offsets = np.cumsum(group_sizes[candidates]) - group_sizes[candidates]
        selected_groups = candidates[start_offsets < size]
        if len(selected_groups):
            masks[split] = np.isin(group_ids, selected_groups)
            order = order[~np.isin(order, selected_groups)]
    return masks


def subsample_rows(selection_mask: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Return a mask of a random subset. With one seed, a smaller subset is part of a larger one.

    Args:
        selection_mask: The rows to choose from; shape (rows,).
        fraction: The fraction of them to keep.
        seed: The seed of the random selection.
    """
    indices = np.random.RandomState(seed).permutation(selection_mask.nonzero()[0])
    subset_mask = np.zeros_like(selection_mask)
    subset_mask[indices[: max(1, round(fraction * len(indices)))]] = True
    return subset_mask


def _find_connected_groups(keys: np.ndarray) -> np.ndarray:
    """Label the connected components of the graph in which each row joins its two sides."""
    from scipy.sparse import coo_array  # Slow to import, and only splitting needs it.
    from scipy.sparse.csgraph import connected_components

    sources, targets = (np.unique(side, return_inverse=True)[1].astype(np.int32) for side in keys.T)
    targets += sources.max() + 1
    node_count = int(targets.max()) + 1
    graph = coo_array((np.ones(len(keys), bool), (sources, targets)), shape=(node_count,) * 2)
    return connected_components(graph, directed=False)[1][sources]
