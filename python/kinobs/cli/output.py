"""What commands print: results on standard output, progress on standard error."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from kinobs.cli.progress import current_display
from kinobs.report.content import Results, Table
from kinobs.support.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console


def _console() -> "Console":
    from rich.console import Console

    # Users' names are never markup. In a pipe there is no width to wrap at.
    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, emoji=False, highlight=False, width=width)


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(_finite(result), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_results(results: Results) -> None:
    console = _console()
    colour = {"good": "green", "warning": "yellow", "bad": "red"}[results.tone]
    console.print(_printable(results.verdict), style=f"bold {colour}", soft_wrap=True)
    for note in results.notes:
        console.print(_printable(note), soft_wrap=True)
    for table in results.tables:
        _print_table(console, table)


def _print_table(console: "Console", table: Table) -> None:
    import rich.table

    grid = rich.table.Table(box=None, pad_edge=False, header_style="dim")
    for heading, alignment in zip(table.headings, table.alignments(), strict=True):
        grid.add_column(_printable(heading), justify=alignment, overflow="fold")
    for row in table.text_rows():
        grid.add_row(*map(_printable, row))
    console.print(f"\n{_printable(table.title)}", style="bold")
    console.print(grid)


def say(line: str) -> None:
    print(_printable(line))


def _printable(text: str) -> str:
    """Redirected output on Windows is not Unicode."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


@contextmanager
def showing_progress(first_stage: str = "Starting") -> Iterator[Progress]:
    """Names the stages of a command's work on its display."""
    display = current_display.get()
    display.report(first_stage, None)
    yield display.report
    display.report("Finishing", None)
