"""What a command has to show, in a form that suits both the terminal and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Cell = str | int | float | None
Tone = Literal["good", "warning", "bad"]


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def alignments(self) -> list[Literal["left", "right"]]:
        numeric = {index for row in self.rows for index, cell in enumerate(row) if isinstance(cell, int | float)}
        return ["right" if index in numeric else "left" for index in range(len(self.headings))]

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
    tone: Tone = "good"
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
