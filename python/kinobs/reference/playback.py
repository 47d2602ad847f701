"""Plays a system's motion from a start, and samples it at the observer's step."""

import casadi as ca
import numpy as np

from kinobs.reference.atlas import Atlas
from kinobs.reference.marching import march, with_imposed
from kinobs.reference.reduced import Reduced
from kinobs.reference.stepping import Stepper
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats

SAMPLES_BETWEEN_REPORTS = 50


def play(
    reduced: Reduced,
    x: Floats,
    recorded: ca.SX,
    time: Floats,
    progress: Progress = silent,
    imposed: Floats | None = None,
) -> Floats:
    """The values of `recorded`, a row for each time. Inputs follow `[simulation.signals]`, and are held in between.

    `imposed` has a row of inputs for each time, with NaN for those that it leaves to the signals.
    """
    system = reduced.system
    u, p = np.array(values_of(system.inputs)), np.array(values_of(system.parameters))
    inputs_change = imposed is not None or not system.inputs.keys().isdisjoint(system.model.simulation.signals)
    reduced.require_mass(x, u, p, time[0])
    if system.model.simulation.step is not None:
        return march(reduced, x, recorded, time, progress, imposed)
    if system.model.simulation.lookups:
        raise KinobsError("this is needed, since the road or the driver is looked up in each step", "simulation.step")
    atlas = Atlas(reduced, recorded)
    stepper, rows = Stepper(atlas, p, inputs_change=inputs_change), np.empty((len(time), recorded.numel()))
    for index, t in enumerate(time.tolist()):
        if index:
            x = stepper.advance(t)
        if inputs_change:
            u = with_imposed(atlas.chart.signals(x, u, p, t), imposed, index)
        rows[index] = atlas.chart.record(x, u, p, t)
        if index + 1 < len(time) and (inputs_change or index == 0):
            stepper.start(x, u, t, until=time[index + 1 if inputs_change else -1])
        if index % SAMPLES_BETWEEN_REPORTS == 0:
            progress("Simulating", index / len(time))
    return rows
