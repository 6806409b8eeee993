"""The benchmarks' result tables."""

from dataclasses import dataclass

from tabulate import tabulate


@dataclass(frozen=True)
class Measurement:
    """One system's result. Every reference system adds a column of ratios to its table."""

    system: str
    value: float
    gigabytes: float
    is_reference: bool = False


@dataclass(frozen=True)
class Table:
    """The measurements of one workload, whose values are all in `unit`."""

    title: str
    unit: str
    rows: list[Measurement]

    def format_markdown(self) -> str:
        """Return the table in Markdown's pipe syntax."""
        references = [row for row in self.rows if row.is_reference]
        headers = [self.title, self.unit, "peak GB", *(f"× {row.system}" for row in references)]
        cells = [
            [
                row.system,
                f"{row.value:,.{0 if row.value >= 20 else 2}f}",
                f"{row.gigabytes:.2f}",
                *(f"{row.value / reference.value:.2f}" for reference in references),
            ]
            for row in self.rows
        ]
        alignment = ["left"] + ["right"] * (len(headers) - 1)
        return tabulate(cells, headers, "pipe", disable_numparse=True, colalign=alignment)
