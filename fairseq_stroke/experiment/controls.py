"""The default systems, and the pairs of systems that answer "do strokes help?"."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment.flags import split_words
from fairseq_stroke.experiment.schema import System
from fairseq_stroke.experiment.system_data import parse_prepare_flags

_MIN_FULL_SIZE_TOKENS = 5_000_000
# The architectures with the paper's mean stroke vector, and the same ones without it.
_PAPER_BASELINES = {
    f"{baseline}_stroke{size}": baseline + size
    for baseline in ("rnnsearch", "rnnsearch_lstm")
    for size in ("", "_small")
}


def build_default_systems(data: DataBin) -> list[System]:
    """Return the systems that the three answers need, in a size that suits `data`."""
    token_count = data.read_sentence_lengths("train", data.target_lang).sum()
    size = "_small" if token_count < _MIN_FULL_SIZE_TOKENS else ""
    baseline, stroke, plus = (f"rnnsearch{name}{size}" for name in ("", "_stroke", "_stroke_plus"))
    systems = [System(arch, arch) for arch in (baseline, stroke, plus)]
    if not data.bundle.source or data.bundle.source.segmentation != "sentencepiece":
        flags = "--source-segmentation sentencepiece"
        systems.append(System(f"{baseline}_subwords", baseline, prepare=flags))
    return [*systems, System(f"{plus}_shuffled", plus, prepare="--shuffle-strokes")]


def is_shuffled_control(system: System) -> bool:
    """Return whether `system` is trained with a shuffled stroke table."""
    return parse_prepare_flags(system).shuffle_strokes


def find_paper_pair(systems: Sequence[System]) -> tuple[System, System] | None:
    """Return the first two of `systems` that differ only in the paper's stroke vector.

    Returns:
        The stroke model and its baseline, or None.
    """
    for system, baseline in permutations(systems, 2):
        is_pair = _PAPER_BASELINES.get(system.arch) == baseline.arch
        if is_pair and _have_same_settings(system, baseline) and not is_shuffled_control(system):
            return system, baseline
    return None


def find_shape_pair(systems: Sequence[System]) -> tuple[System, System] | None:
    """Return the first two of `systems` that differ only in whether the stroke table is shuffled.

    Returns:
        The system with the true table and its control, or None.
    """
    for system, control in permutations(systems, 2):
        is_pair = is_shuffled_control(control) and not is_shuffled_control(system)
        if is_pair and system.arch == control.arch and _have_same_settings(system, control):
            return system, control
    return None


def _have_same_settings(*systems: System) -> bool:
    """Compare everything except the name, the architecture and --shuffle-strokes."""
    first, second = (
        (
            replace(system, name="", arch="arch", train="", prepare=""),
            split_words(system.train),
            vars(parse_prepare_flags(system)) | {"shuffle_strokes": False},
        )
        for system in systems
    )
    return first == second
