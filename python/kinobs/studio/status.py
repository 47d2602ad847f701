"""A replay in words: what is drawn, the observer's status at a moment, and its flags over the whole run."""

import html
from collections.abc import Iterator

import numpy as np

from kinobs.studio.scene.recording import Recorded
from kinobs.studio.scene.replay import Replay

_COLUMNS = 300
_COLOURS = {"CONVERGING": "#8a94a0", "DIVERGED": "#c0362c"}
_OTHER_FLAGS = "#d9730d"


def legend(replay: Replay) -> str:
    if replay.draws_estimate:
        return (
            "Blue is the estimate, with ±3σ, and orange the truth." if replay.draws_truth else "This is the estimate."
        )
    return "This is the truth." if replay.draws_truth else "The model is shown as it is drawn."


def remarks(replay: Replay) -> Iterator[str]:
    """What the user should know of the whole run."""
    if (results := replay.recorded.results) and results.tone != "good":
        yield from (results.verdict, *results.notes)
    if missing := ", ".join(f"ref_{name}" for name in replay.missing_truth):
        yield f"The truth is plotted but not drawn, since the log has no {missing}."


def status_at(recorded: Recorded, row: int) -> tuple[str, str]:
    """The text and its tone."""
    flags, faults = ([name for name, each in part.items() if each[row]] for part in (recorded.flags, recorded.faults))
    text = f"Status: {', '.join(flags) or 'no flag'}." + f" At fault: {', '.join(faults)}." * bool(faults)
    return text, "bad" if "DIVERGED" in flags else "warning" if set(flags) - {"CONVERGING"} else "plain"


def timeline(recorded: Recorded) -> str:
    """HTML with a strip for each flag, and for each input or sensor at fault, from the run's start to its end."""
    strips = []
    starts = np.linspace(0, len(recorded.time), _COLUMNS, endpoint=False).astype(int)
    for name, column in (recorded.flags | {f"{name}_fault": each for name, each in recorded.faults.items()}).items():
        edges = np.flatnonzero(np.diff(np.logical_or.reduceat(column, starts).astype(int), prepend=0, append=0))
        bars = "".join(f'<rect x="{start}" width="{end - start}" height="1"/>' for start, end in edges.reshape(-1, 2))
        strips.append(
            f'<span>{html.escape(name)}</span><svg viewBox="0 0 {_COLUMNS} 1" preserveAspectRatio="none" height="9" '
            f'width="100%" fill="{_COLOURS.get(name, _OTHER_FLAGS)}" style="background:#f1f3f5">{bars}</svg>'
        )
    style = "display:grid;grid-template-columns:98px 1fr;align-items:center;margin:0 84px 6px 10px;font-size:9.5px"
    return f'<div style="{style};overflow-wrap:anywhere">{"".join(strips)}</div>'
