"""The durability rig: a machine shaken by four actuators."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.interpolate import make_interp_spline

from kinobs.analysis.motorcycle.linear import StateSpace, jacobians
from kinobs.analysis.motorcycle.source import MachineSource, open_source
from kinobs.assemblies.vehicles.motorcycle.mounts import ACTUATORS, Rig
from kinobs.logs.fileset import Log
from kinobs.logs.opening import open_log
from kinobs.logs.reading import find_column, read_channels
from kinobs.reference.equilibrium import Balance
from kinobs.reference.marching import march
from kinobs.simulation import MAX_STEPS, Columns
from kinobs.simulation.plant import plant_of
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.symbolic.vectors import Floats, entries, stack

LONGEST_STEP = 0.002
STROKE = 0.25
"""Of each actuator, to either side, in metres."""


class DurabilityRig:
    """Holds the machine with the parameters of `[simulation]`. Its step is the model's."""

    def __init__(self, model: MachineSource, options: Options = DEFAULTS) -> None:
        source = open_source(model)
        simulation = {"step": LONGEST_STEP, "parameters": source.model.simulation.parameters}
        with located(file=source.file):
            rig = {source.name: Rig(machine=source.machine)}
            held = source.rebuilt(rig, observer={"step": source.model.observer.step}, simulation=simulation)
            self._plant = plant_of(with_options(held, options))
            self._rest = Balance(self._plant.reduced, self._plant.start).solve()
        self.step = self._plant.system.step
        outputs = entries(self._plant.reduced.equations.outputs)
        self._outputs = dict(zip(self._plant.system.model.outputs, outputs, strict=True))
        self.units = {
            name: output.unit
            for name, output in self._plant.system.model.outputs.items()
            if name not in held.parameters
        }
        """Of each response. An estimated parameter is an output of the plant, but no response."""

    def play(self, drive: Mapping[str, Floats], progress: Progress | None = None) -> Columns:
        """Every response to the commanded positions, each held over a step. Those left out stay at zero."""
        for name in sorted(drive.keys() - set(ACTUATORS)):
            raise unknown("actuator", name, ACTUATORS, "drive")
        if len(lengths := {len(column) for column in drive.values()}) != 1 or 0 in lengths:
            raise KinobsError(f"needs signals of one length for any of {', '.join(ACTUATORS)}", "drive")
        for name, column in drive.items():
            if not np.all(np.abs(column) <= STROKE):
                raise KinobsError(f"goes beyond the stroke of ±{STROKE:g} m, or is not finite", f"drive.{name}")
        system, time = self._plant.system, self.step * np.arange(lengths.pop(), dtype=float)
        imposed = np.column_stack([drive.get(name, np.full(len(time), np.nan)) for name in system.inputs])
        rows = march(self._plant.reduced, self._rest, stack(self._outputs.values()), time, progress or silent, imposed)
        return dict(zip(self._outputs, rows.T, strict=True))

    def table(self, drive: Columns, responses: Columns) -> Columns:
        """A drive file, with the responses beside the positions."""
        return {"t_s": self.step * np.arange(len(next(iter(drive.values()))), dtype=float), **drive, **responses}

    def read_drive(self, log: Log) -> Columns:
        """From the columns that have actuators' names."""
        return resampled(log, dict.fromkeys(ACTUATORS, "m"), self.step, needs_all=False)

    def read_targets(self, log: Log, responses: Sequence[str] | None = None) -> Columns:
        """Without `responses`, those of the axles' accelerations and the travels that the log has."""
        self._require_responses(responses or ())
        names = responses or [name for name in self.units if not name.endswith("_force")]
        return resampled(log, {name: self.units[name] for name in names}, self.step, needs_all=bool(responses))

    def frequency_response(self, responses: Sequence[str], frequencies: Floats) -> Floats:
        """About rest, at frequencies above zero in Hz: for each a matrix from `ACTUATORS` to the responses."""
        self._require_responses(responses)
        rows = [list(self._outputs).index(name) for name in responses]
        return self._linear.sampled_response(2 * np.pi * frequencies, self.step)[:, rows]

    def _require_responses(self, names: Sequence[str]) -> None:
        for name in sorted(set(names) - self._outputs.keys()):
            raise unknown("response", name, self._outputs)

    @cached_property
    def _linear(self) -> StateSpace:
        plant, names = self._plant, list(self._plant.reduced.names)
        a, b = jacobians(plant, plant.reduced.rate, self._rest, names, list(ACTUATORS))
        return StateSpace(a, b, *jacobians(plant, plant.reduced.outputs, self._rest, names, list(ACTUATORS)))


def resampled(log: Log, units: Mapping[str, str], step: float, *, needs_all: bool) -> Columns:
    """The signals of these names and units at a fixed step, from the columns NAME or else ref_NAME."""
    with open_log(log, [*units, *(f"ref_{name}" for name in units)]) as sources, located(file=sources[0].file):
        columns = {name: name for name in units if needs_all}
        for prefix in ("ref_", ""):
            columns |= {name: prefix + name for name in units if find_column(sources, prefix + name)}
        if not columns:
            raise KinobsError(f"has none of the columns {', '.join(units)}")
        blocks = list(read_channels(sources, "", [(column, units[name]) for name, column in columns.items()]))
        if not blocks:
            raise KinobsError("has no rows")
        time, *signals = np.hstack([np.where(block.present, block.values, np.nan) for block in blocks])
        if not 0 < (count := (time[-1] - time[0]) / step) <= MAX_STEPS:
            raise KinobsError(f"must last between 1 and {MAX_STEPS:,} steps of {step:g} s")
        steps = step * np.arange(int(count + 1e-6) + 1, dtype=float)
        return {name: _at(steps, time - time[0], signal, name) for name, signal in zip(columns, signals, strict=True)}


def _at(steps: Floats, time: Floats, signal: Floats, name: str) -> Floats:
    """By a cubic spline, since straight lines between slow samples would shake the rig at their corners."""
    known = np.isfinite(signal)
    times, first = np.unique(time[known], return_index=True)
    if len(times) < 2:
        raise KinobsError("needs two or more samples", name)
    spline = make_interp_spline(times, signal[known][first], k=min(3, len(times) - 1))
    return spline(np.clip(steps, times[0], times[-1]))
