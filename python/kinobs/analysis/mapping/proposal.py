"""A mapping from a log to a model, for the user to check."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.constants import g

from kinobs.analysis.mapping.orientation import VAGUE
from kinobs.analysis.mapping.plausibility import MOST_STEPS, Search
from kinobs.analysis.mapping.wiring import Triad, Wiring, mounting_angles, proper, spare_axes, triads
from kinobs.host.observer import Observer
from kinobs.host.steps import open_steps
from kinobs.logs.fileset import Log
from kinobs.logs.inspection.contents import ChannelFacts, Contents
from kinobs.logs.inspection.matching import match_channels
from kinobs.logs.units import scale
from kinobs.support.progress import Progress
from kinobs.support.samples import Samples
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface, Signal

MOST_SECONDS, MOST_ROWS = 300, 300_000
"""Of the log, for the closed form of a mounting."""
SPEED = Signal("ground_speed", "ground_speed", "m/s", "speed")
"""A speed that the model does not read still shows which way is forward."""
Keys = dict[str, object]


@dataclass(frozen=True)
class Correction:
    signal: str
    sign: int
    unit: str
    """What the numbers seem to be in; empty if the unit is right."""
    gain: float
    """By which all the corrections together shrink the product of the prediction errors."""
    source: str = ""
    """The signal under whose name it seems to be logged; empty for its own."""

    def __str__(self) -> str:
        faults = [f"to be logged as '{self.source}'"] * bool(self.source)
        faults += ["to have the wrong sign"] * (self.sign < 0) + [f"to be in {self.unit}"] * bool(self.unit)
        return f"'{self.signal}' seems {' and '.join(faults)}: the sensors are then predicted better."


@dataclass(frozen=True)
class Proposal:
    columns: dict[str, str | None]
    """By sensor or input; None where no channel fits."""
    corrections: list[Correction]
    mountings: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    """Roll, pitch and yaw in degrees, for each IMU that is turned as a whole, or else for its oblique triads."""
    untold: list[str] = field(default_factory=list)
    """The signals whose sign or axis the log does not show."""
    tables: dict[str, dict[str, Keys]] = field(default_factory=dict)
    """Those of the mapping file."""

    deviations: dict[str, float] = field(default_factory=dict)
    """In degrees, for each IMU whose mounting has been found in closed form: about the axis that is known least."""
    split: list[str] = field(default_factory=list)
    """The IMUs whose accelerometers and gyros are given different mountings."""
    mirrored: list[str] = field(default_factory=list)
    """The oblique triads, such as `imu_a`, whose axes are left-handed. Each is reversed as well as turned."""
    reversing: list[tuple[float, float]] = field(default_factory=list)
    """From when to when a vehicle seems to reverse although its speeds stay positive."""
    disputed: list[str] = field(default_factory=list)
    """The signals whose sign or axis only a part of the log would change."""
    overturned: list[str] = field(default_factory=list)
    """A vehicle's IMUs whose z, as it is named, cannot point up. With one, disputed changes are proposed."""

    def notes(self) -> Iterator[str]:
        if self.reversing:
            (start, end), more = self.reversing[0], len(self.reversing) - 1
            yield (
                f"The speeds may be unsigned: the vehicle seems to reverse from {start:.1f} s to {end:.1f} s"
                f"{f', and in {more} more of its moves' * bool(more)}. A car finds its direction by itself in most "
                "cases, and in more if its `gear` key is given: see docs/cars.md#reversing. "
                "Another model needs `observer.negative_while`."
            )
        if self.disputed:
            outcome = ", so no change is proposed"
            if self.overturned:
                outcome = f". Gravity shows that '{self.overturned[0]}' is not upright, so the best fit is proposed"
            yield (
                f"Parts of the log disagree on the sign or axis of {', '.join(map(repr, self.disputed))}{outcome}. "
                "A speed may be unsigned, or the device may have been moved."
            )
        for name in self.overturned:
            if not any(each.startswith(name) for each in (*self.mountings, *(own.signal for own in self.corrections))):
                yield f"Gravity shows that the z of '{name}' is not up, but no other mounting fits better. Check it."
        for name in self.split:
            yield f"The accelerometers and gyros of '{name}' do not fit one mounting, so each kind has its own."
        for name in self.mirrored:
            yield (
                f"'{name}' seems to be mirrored, as when two channels are swapped or one or all are reversed. "
                "Its signs are reversed after the mounting. Check the device."
            )
        for name, (roll, pitch, yaw) in self.mountings.items():
            yield f"'{name}' seems to be mounted at a roll of {roll:g}°, a pitch of {pitch:g}° and a yaw of {yaw:g}°."
        for name, std in self.deviations.items():
            if std > math.degrees(VAGUE):
                yield f"The log shows how '{name}' is tilted, but not how it is turned. Give one with more motion."
            elif any(angle % 90 for key in (name, f"{name}_a") for angle in self.mountings.get(key, ())):
                yield (
                    f"That mounting of '{name}' is known to about ±{std:.1f}°. "
                    "On a vehicle that is its heading, and its tilt includes the road's mean slope."
                )
        if self.untold:
            yield f"The log does not show the sign or axis of {', '.join(map(repr, self.untold))}. Check the device."

    def text(self) -> str:
        lines = ["# Proposed by kinobs from names, units and trial runs. Check each line."]
        lines += [f"# {note}" for note in self.notes()]
        for heading, table in self.tables.items():
            lines += [f"[{heading}]", *(self._line(name, keys) for name, keys in table.items())] * bool(table)
        return "\n".join(lines) + "\n"

    def _line(self, name: str, keys: Keys) -> str:
        if not keys:
            return f'# {name} = {{ column = "" }}  # no channel fits'
        entries = ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())
        remark = "  # no channel fits, so it never has a sample; or leave it out with --sensors" * ("valid" in keys)
        return f"{name} = {{ {entries} }}{remark}"


def propose(observer: Observer, log: Log, contents: Contents, progress: Progress) -> Proposal:
    own = observer.interface.inputs + observer.interface.given_sensors
    lacks_speed = not any(name.endswith("speed") for name in match_channels(own, contents.channels))
    spare = spare_axes(own) + (SPEED,) * (lacks_speed and SPEED.name not in {each.name for each in own})
    interface = replace(observer.interface, sensors=observer.interface.sensors + spare)
    signals = interface.inputs + interface.sensors
    matched = _matched(own, signals, contents.channels)
    if not any(each.name in matched for each in observer.interface.sensors):
        return _with_tables(Proposal({}, []), Wiring.as_named(signals), observer.interface, matched)
    search = Search(observer, signals, _matched_samples(interface, log, matched), progress)
    search.improve([name for name, channel in matched.items() if _is_in_g(channel)])
    findings = _findings(search, [index for index, each in enumerate(own) if each.name in matched])
    return _with_tables(findings, search.best.wiring, observer.interface, matched)


def check_mapping(observer: Observer, log: Log, progress: Progress) -> Proposal:
    """For an observer that has its mapping already."""
    own, read = observer.interface.inputs + observer.interface.sensors, _first_samples(log, observer.interface)
    spare = spare_axes(own)
    widths = ((0, 0), (0, len(spare)))
    sensors, fresh = np.pad(read.sensors, widths), np.pad(read.fresh, widths)
    search = Search(observer, own + spare, replace(read, sensors=sensors, fresh=fresh), progress)
    heard = np.r_[np.isfinite(read.inputs).any(axis=0), read.fresh.any(axis=0)]
    search.improve()
    return _findings(search, np.flatnonzero(heard).tolist())


def _matched(
    own: Sequence[Signal], signals: Sequence[Signal], channels: Sequence[ChannelFacts]
) -> dict[str, ChannelFacts]:
    """The model's own signals choose first. Axes that are still open take the siblings of their triad's channel."""

    def free() -> list[ChannelFacts]:
        return [each for each in channels if each.name not in {taken.name for taken in matched.values()}]

    matched = match_channels(own, channels)
    matched |= match_channels(signals[len(own) :], free())
    for triad in triads(signals).values():
        names = [signals[index].name for index in triad]
        if known := [matched[name] for name in names if name in matched]:
            siblings = _siblings(known[0], free(), 3 - len(known))
            matched |= zip((name for name in names if name not in matched), siblings, strict=False)
    return matched


def _siblings(channel: ChannelFacts, others: list[ChannelFacts], count: int) -> list[ChannelFacts]:
    """Just so many channels of its file whose names differ from its own in one word, as `a_right` from `a_fwd`."""

    def without(place: int, each: ChannelFacts) -> list[str]:
        words = re.split(r"[\W_]+", each.column.label)
        return [each.file, each.column.group, *words[:place], "", *words[place + 1 :]]

    places = range(1, len(re.split(r"[\W_]+", channel.column.label)))
    groups = ([each for each in others if without(place, each) == without(place, channel)] for place in places)
    return next((group for group in groups if len(group) == count), [])


def _findings(search: Search, rows: list[int]) -> Proposal:
    wiring, gain = search.best.wiring, math.exp(min(search.first.misfit - search.best.misfit, 100))
    corrections, mountings, oblique = [], {}, _oblique_rows(wiring)
    for row in rows:
        source = row if row in oblique else wiring.source(row)
        sign = round(np.linalg.det(wiring.block(oblique[row])) if row in oblique else wiring.mix[row, source])
        if sign < 0 or wiring.units[source] or source != row:
            other = wiring.signals[source].name * (source != row)
            corrections.append(Correction(wiring.signals[row].name, sign, wiring.units[source], gain, other))
    stems, split, mirrored = triads(wiring.signals), list[str](), list[str]()
    for name, group in wiring.imus.items():
        blocks = [wiring.block(each) for each in [triad for triad in group if wiring.oblique(triad)] or group]
        first, *others = map(proper, blocks)
        is_shared = all(np.allclose(first, other) for other in others)
        is_rigid = is_shared and max(map(np.linalg.det, blocks)) > 0
        if is_rigid and not np.allclose(first, np.eye(3)):
            mountings[name] = mounting_angles(first)
        elif not is_rigid:
            own = {stem: wiring.block(each) for stem, each in stems.items() if each in group and wiring.oblique(each)}
            mountings |= {stem: mounting_angles(proper(block)) for stem, block in own.items()}
            mirrored += [stem for stem, block in own.items() if np.linalg.det(block) < 0]
            split += [name] * (bool(own) and not is_shared)
    corrections = [each for each in corrections if each.unit or each.signal[:-1] not in mirrored]
    deviations = {name: round(math.degrees(each.std), 1) for name, each in search.orientations.items()}
    found = Proposal({}, corrections, mountings, search.untold(), deviations=deviations, split=split, mirrored=mirrored)
    return replace(found, reversing=search.reversing, disputed=search.disputed, overturned=search.overturned())


def _oblique_rows(wiring: Wiring) -> dict[int, Triad]:
    return {row: triad for triad in triads(wiring.signals).values() if wiring.oblique(triad) for row in triad}


def _with_tables(found: Proposal, wiring: Wiring, interface: Interface, matched: dict[str, ChannelFacts]) -> Proposal:
    def channel(index: int) -> Keys:
        signal, unit = wiring.signals[index], wiring.units[index]
        keys: Keys = {"column": matched[signal.name].name, **({"unit": unit} if unit else {})}
        return keys | ({"trust_log": False} if unit and _states_unit(matched[signal.name], signal.unit) else {})

    def component(row: int, triad: Triad) -> Keys:
        names, block = [wiring.signals[index].name for index in triad], wiring.block(triad)
        for name, index in zip(names, triad, strict=True):
            tables["channels"][f"{name}_raw"] = {"unit": wiring.signals[index].unit} | channel(index)
        angles = [f"{angle:g} deg" for angle in mounting_angles(proper(block))]
        tables["vectors"][names[0][:-1]] = {"channels": [f"{name}_raw" for name in names], "mounting": angles}
        value = f"{names[0][:-1]}.{'xyz'[triad.index(row)]}"
        return {"value": value, **({"sign": -1} if np.linalg.det(block) < 0 else {})}

    tables: dict[str, dict[str, Keys]] = {"channels": {}, "vectors": {}, "signals": {}}
    oblique = _oblique_rows(wiring)
    columns: dict[str, str | None] = {}
    stand_in = next((each.name for each in interface.sensors if each.name in matched), None)
    for row, signal in enumerate(interface.inputs + interface.sensors):
        keys: Keys = {}
        if signal.name not in matched:
            columns[signal.name] = None
            if stand_in and signal in interface.sensors:
                tables["channels"]["placeholder"] = {"column": matched[stand_in].name}
                keys = {"value": "1 * placeholder", "valid": "0"}
        elif row in oblique:
            columns[signal.name] = ", ".join(matched[wiring.signals[index].name].name for index in oblique[row])
            keys = component(row, oblique[row])
        else:
            source = wiring.source(row)
            columns[signal.name] = matched[wiring.signals[source].name].name
            keys = channel(source) | ({"sign": -1} if wiring.mix[row, source] < 0 else {})
        tables["signals"][signal.name] = keys
    return replace(found, columns=columns, tables=tables)


def _is_in_g(channel: ChannelFacts) -> bool:
    try:
        return math.isclose(scale(channel.column, "", "m/s^2"), g)
    except KinobsError:
        return False


def _states_unit(channel: ChannelFacts, unit: str) -> bool:
    try:
        return bool(channel.unit) or scale(channel.column, "", unit) != 1
    except KinobsError:
        return True


def _matched_samples(interface: Interface, log: Log, matched: dict[str, ChannelFacts]) -> Samples:
    """A sensor without a channel is never fresh, and such an input keeps its default."""

    def renamed(signals: tuple[Signal, ...]) -> tuple[Signal, ...]:
        return tuple(replace(each, column=matched[each.name].name) for each in signals if each.name in matched)

    known = [each.name in matched for each in interface.sensors]
    places = {j: place for place, j in enumerate(np.flatnonzero(known).tolist())}
    receivers = [replace(each, sensors=tuple(places.get(j, -1) for j in each.sensors)) for each in interface.receivers]
    whole = tuple(each for each in receivers if min(each.sensors[:2]) >= 0)
    named = replace(interface, inputs=renamed(interface.inputs), sensors=renamed(interface.sensors))
    read = _first_samples(log, replace(named, receivers=whole, tags=()))
    inputs = np.full((len(read), len(interface.inputs)), np.nan)
    sensors, fresh = (np.zeros((len(read), len(interface.sensors)), kind) for kind in (float, bool))
    inputs[:, [each.name in matched for each in interface.inputs]] = read.inputs
    sensors[:, known], fresh[:, known] = read.sensors, read.fresh
    return Samples(read.time, inputs, sensors, fresh)


def _first_samples(log: Log, interface: Interface) -> Samples:
    parts: list[Samples] = []
    most = min(max(round(MOST_SECONDS / interface.step), MOST_STEPS), MOST_ROWS)
    with open_steps(log, interface) as steps:
        for chunk in steps:
            parts.append(chunk.samples)
            if sum(map(len, parts)) >= most:
                break
    fields = ("time", "inputs", "sensors", "fresh")
    return Samples(*(np.concatenate([getattr(part, name) for part in parts])[:most] for name in fields))
