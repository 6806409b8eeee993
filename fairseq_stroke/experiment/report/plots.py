"""The report's figures, each as inline SVG and as SVG and PDF files to save."""

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairseq_stroke.experiment.results import Bucket, SystemResult

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, so that the browser draws it in any script.
    "svg.hashsalt": "report",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
}
_CJK_FONT_PREFIXES = ("Noto Sans CJK", "Source Han Sans", "PingFang", "Microsoft YaHei")
_MAX_TWO_COLUMN_LABEL_LENGTH = 38
_MAX_LABEL_LENGTH = 75


@dataclass(frozen=True)
class RenderedFigure:
    """A figure.

    Attributes:
        name: The stem of its file names.
        svg: An <svg> element.
        download_urls: A data URL for each file suffix.
    """

    name: str
    svg: str
    download_urls: dict[str, str]


def plot_learning_curves(
    systems: Sequence[SystemResult], key: str, y_label: str
) -> RenderedFigure | None:
    """Draw a line for each run, or return None if no run has a curve.

    Args:
        systems: The systems, each of which gets a color.
        key: The validation score to plot, such as "bleu".
        y_label: The label of the y axis.
    """
    curves = [
        (index, [(point["updates"], point[key]) for point in run.curve if key in point])
        for index, system in enumerate(systems)
        for run in system.runs
    ]
    if not any(points for _, points in curves):
        return None
    with matplotlib.rc_context(_build_style([system.name for system in systems])):
        figure, axes = _build_axes("updates", y_label)
        legend: dict[str, Artist] = {}
        for index, points in curves:
            if points:
                (legend[systems[index].name],) = axes.plot(
                    *zip(*points, strict=True), color=f"C{index}", marker=".", lw=1, alpha=0.8
                )
        return _render_figure(figure, legend, f"validation-{key}")


def plot_buckets(buckets: Sequence[Bucket], x_label: str, name: str) -> RenderedFigure:
    """Draw each system's BLEU with its 95% interval. A bucket without intervals gets no bars.

    Args:
        buckets: The groups of bars.
        x_label: The label of the x axis.
        name: The stem of the figure's file names.
    """
    system_names = list(buckets[0].bleu)
    positions = [index for index, bucket in enumerate(buckets) if bucket.intervals]
    width = 0.8 / len(system_names)
    with matplotlib.rc_context(_build_style(system_names)):
        figure, axes = _build_axes(x_label, "BLEU")
        legend: dict[str, Artist] = {}
        for index, system_name in enumerate(system_names):
            intervals = [buckets[position].intervals[system_name] for position in positions]
            means = np.array([interval.mean for interval in intervals])
            lows = np.array([max(0.0, interval.low) for interval in intervals])
            highs = np.array([min(100.0, interval.high) for interval in intervals])
            centers = np.array(positions) - 0.4 + (index + 0.5) * width
            bars = axes.bar(centers, means, width, color=f"C{index}")
            axes.vlines(centers, lows, highs, color="#1d2733", linewidth=0.8, gid=f"{name}-{index}")
            if bars:
                legend[system_name] = bars[0]
        labels = [f"{bucket.label}\nn = {bucket.sentences:,}" for bucket in buckets]
        axes.set_xticks(range(len(buckets)), labels)
        # The interval of a tiny bucket would otherwise flatten all bars.
        scores = [score for index in positions for score in buckets[index].bleu.values()]
        y_limit = min(axes.get_ylim()[1], 1.6 * max([1.0, *scores]))
        axes.set(xlim=(-0.5, len(buckets) - 0.5), ylim=(0, y_limit))
        return _render_figure(figure, legend, name)


def _build_style(labels: Sequence[str]) -> dict[Any, Any]:
    if all(map(str.isascii, labels)):
        return _STYLE | {"pdf.fonttype": 42}  # Some publishers reject the default, Type 3.
    # A PDF embeds its glyphs, and CJK fonts embed only as Type 3.
    installed = sorted(font_manager.get_font_names())
    fallbacks = [family for family in installed if family.startswith(_CJK_FONT_PREFIXES)]
    return _STYLE | {"font.family": ["sans-serif", *fallbacks[:1]]}


def _build_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.6, 3.5), layout="constrained")
    return figure, figure.add_subplot(xlabel=x_label, ylabel=y_label)


def _render_figure(figure: Figure, legend: dict[str, Artist], name: str) -> RenderedFigure:
    if legend:
        labels = [_shorten_label(label) for label in legend]
        column_count = 2 if max(map(len, labels)) <= _MAX_TWO_COLUMN_LABEL_LENGTH else 1
        figure.legend(
            list(legend.values()), labels, loc="outside upper left", ncols=column_count, fontsize=8
        )
    svg, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=metadata)
        figure.set_layout_engine("none")  # Computing the layout takes half of each rendering.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    urls = {
        suffix: f"data:{media_type};base64,{base64.b64encode(file.getvalue()).decode()}"
        for suffix, media_type, file in (
            ("svg", "image/svg+xml", svg),
            ("pdf", "application/pdf", pdf),
        )
    }
    document = svg.getvalue().decode()
    return RenderedFigure(name, document[document.index("<svg") :], urls)


def _shorten_label(label: str) -> str:
    half = _MAX_LABEL_LENGTH // 2
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[:half]}…{label[-half:]}"
