"""The results of `log`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Exact, Results, Table

if TYPE_CHECKING:
    from kinobs.analysis.mapping.inspection import Inspection
    from kinobs.logs.inspection.contents import ChannelFacts, FrameFacts


def inspection_results(inspection: "Inspection") -> Results:
    contents, proposal = inspection.contents, inspection.proposal
    notes = [*contents.notes, *_faults(contents.channels)]
    tables = [_channel_table(contents.channels), _frame_table(contents.frames)]
    if proposal:
        notes += [f"No channel fits '{name}'." for name, column in proposal.columns.items() if column is None]
        notes += map(str, proposal.corrections)
        tables.append(Table("Proposed mapping", ("Sensor or input", "Channel"), list(proposal.columns.items())))
    return Results(_verdict(inspection), "warning" if notes else "good", notes, [each for each in tables if each.rows])


def inspection_page(inspection: "Inspection") -> bytes:
    from kinobs.report.page import page  # plotly and jinja2 are slow to import

    return page("Contents of a log", inspection_results(inspection), [], {"Log": inspection.log})


def _verdict(inspection: "Inspection") -> str:
    channels, frames = inspection.contents.channels, inspection.contents.frames
    timings = [each.timing for each in channels if each.timing.count] + [each.timing for each in frames]
    if not timings:
        return "The log has no samples."
    start, end = min(each.first for each in timings), max(each.last for each in timings)
    counts = (("channel", len(channels)), ("CAN identifier", len(frames)))
    held = " and ".join(f"{count:,} {word}{'s' * (count > 1)}" for word, count in counts if count)
    return f"The log has {held}, over {end - start:.6g} s from {start:.15g} s."


def _faults(channels: list["ChannelFacts"]) -> Iterator[str]:
    gaps: dict[str, list[str]] = {}
    for each in channels:
        if each.timing.gaps():
            longest = f"{each.timing.longest:.3g} s, from {each.timing.longest_at:.15g} s"
            gaps.setdefault(longest, []).append(f"'{each.name}'")
        if each.levels.not_finite:
            yield f"'{each.name}' has {each.levels.not_finite:,} samples that are not finite."
        for level, count in each.levels.clipped().items():
            yield f"'{each.name}' may be clipped: {count:,} samples are at its limit of {level:.6g}."
    for longest, names in gaps.items():
        yield f"The longest gap in {names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)} is {longest}."


def _channel_table(channels: list["ChannelFacts"]) -> Table:
    rows: list[list[Cell]] = [
        [each.name, each.unit, each.timing.count, each.timing.rate(), each.timing.gaps(), *_range(each)]
        for each in channels
    ]
    return Table("Channels", ("Name", "Unit", "Samples", "Rate, Hz", "Gaps", "Least", "Greatest"), rows)


def _range(facts: "ChannelFacts") -> list[Cell]:
    return [None if level is None else Exact(f"{level:.6g}") for level in facts.levels.range()]


def _frame_table(frames: list["FrameFacts"]) -> Table:
    headings = ("Bus", "Identifier", "Message", "Bytes", "Frames", "Rate, Hz", "Gaps", "First at, s")
    return Table("CAN frames", headings, [_frame_row(each) for each in frames])


def _frame_row(facts: "FrameFacts") -> list[Cell]:
    identifier, timing = f"0x{facts.identifier:0{8 if facts.is_extended else 3}X}", facts.timing
    named: list[Cell] = [facts.bus, identifier, facts.message or None, ", ".join(map(str, sorted(facts.lengths)))]
    return [*named, timing.count, timing.rate(), timing.gaps(), Exact(timing.first)]
