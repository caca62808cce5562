"""The tables and plots that a suite adds to its report, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.plots import Line, Plot

__all__ = ["Exhibit", "Line", "Plot", "Table"]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


Exhibit = Table | Plot
