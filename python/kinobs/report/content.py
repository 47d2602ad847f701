"""What a command has to show, in a form that suits both the terminal and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], int | float) for row in self.rows)

    def text_rows(self) -> list[list[str]]:
        return [[_text(cell) for cell in row] for row in self.rows]


class Exact(float):
    """A number to show in full, such as a time on the log's clock."""


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}" if isinstance(cell, Exact) else f"{cell:.3g}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "-" if cell is None else cell


@dataclass(frozen=True)
class Results:
    verdict: str
    tone: Literal["good", "warning", "bad"] = "good"
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
