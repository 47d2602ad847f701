"""A mapping from a log to a model, for the user to check."""

import json
from dataclasses import dataclass, field, replace

import numpy as np

from kinobs.analysis.mapping.plausibility import Correction, likely_corrections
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

MOST_STEPS = 10_000


@dataclass(frozen=True)
class Proposal:
    columns: dict[str, str | None]
    """By sensor or input; None where no channel fits."""
    corrections: list[Correction]
    overruled: set[str] = field(default_factory=set)
    """The signals for which the unit that the log states is set aside."""

    def text(self) -> str:
        lines = ["# Proposed by kinobs from names, units and trial runs. Check each line.", "[signals]"]
        return "\n".join([*lines, *(self._line(name, column) for name, column in self.columns.items())]) + "\n"

    def _line(self, name: str, column: str | None) -> str:
        if column is None:
            return f'# {name} = {{ column = "" }}  # no channel fits'
        keys: dict[str, object] = {"column": column}
        for correction in (each for each in self.corrections if each.signal == name):
            keys |= ({"unit": correction.unit} if correction.unit else {}) | (
                {"sign": -1} if correction.sign < 0 else {}
            )
        keys |= {"trust_log": False} if name in self.overruled else {}
        entries = ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())
        return f"{name} = {{ {entries} }}"


def propose(observer: Observer, log: Log, contents: Contents, progress: Progress) -> Proposal:
    interface = observer.interface
    signals = interface.inputs + interface.sensors
    matched = match_channels(signals, contents.channels)
    columns = {each.name: matched[each.name].name if each.name in matched else None for each in signals}
    if not any(each.name in matched for each in interface.sensors):
        return Proposal(columns, [])
    corrections = likely_corrections(observer, _matched_samples(interface, log, matched), progress)
    units = {each.name: each.unit for each in signals}
    stated = {
        each.signal for each in corrections if each.unit and _states_unit(matched[each.signal], units[each.signal])
    }
    return Proposal(columns, corrections, stated)


def check_mapping(observer: Observer, log: Log, progress: Progress) -> Proposal:
    """For an observer that has its mapping already."""
    return Proposal({}, likely_corrections(observer, _first_samples(log, observer.interface), progress))


def _states_unit(channel: ChannelFacts, unit: str) -> bool:
    try:
        return bool(channel.unit) or scale(channel.column, "", unit) != 1
    except KinobsError:
        return True


def _matched_samples(interface: Interface, log: Log, matched: dict[str, ChannelFacts]) -> Samples:
    """A sensor without a channel is never fresh, and such an input keeps its default."""

    def renamed(signals: tuple[Signal, ...]) -> tuple[Signal, ...]:
        return tuple(replace(each, column=matched[each.name].name) for each in signals if each.name in matched)

    read = _first_samples(log, replace(interface, inputs=renamed(interface.inputs), sensors=renamed(interface.sensors)))
    inputs = np.full((len(read), len(interface.inputs)), np.nan)
    sensors, fresh = (np.zeros((len(read), len(interface.sensors)), kind) for kind in (float, bool))
    inputs[:, [each.name in matched for each in interface.inputs]] = read.inputs
    known = [each.name in matched for each in interface.sensors]
    sensors[:, known], fresh[:, known] = read.sensors, read.fresh
    return Samples(read.time, inputs, sensors, fresh)


def _first_samples(log: Log, interface: Interface) -> Samples:
    parts: list[Samples] = []
    with open_steps(log, interface) as steps:
        for chunk in steps:
            parts.append(chunk.samples)
            if sum(map(len, parts)) >= MOST_STEPS:
                break
    fields = ("time", "inputs", "sensors", "fresh")
    return Samples(*(np.concatenate([getattr(part, name) for part in parts])[:MOST_STEPS] for name in fields))
