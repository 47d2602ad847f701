"""Plays a system's motion from a start, and samples it at the observer's step."""

import casadi as ca
import numpy as np

from kinobs.progress import Progress, silent
from kinobs.reference.atlas import Atlas
from kinobs.reference.reduced import Reduced
from kinobs.reference.stepping import Stepper
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.vectors import Floats

SAMPLES_BETWEEN_REPORTS = 50


def play(reduced: Reduced, x: Floats, recorded: ca.SX, time: Floats, progress: Progress = silent) -> Floats:
    """The values of `recorded`, a row for each time. Inputs follow `[simulation.signals]`, and are held in between."""
    system, atlas = reduced.system, Atlas(reduced, recorded)
    u, p = np.array(values_of(system.inputs)), np.array(values_of(system.parameters))
    inputs_change = not system.inputs.keys().isdisjoint(system.model.simulation.signals)
    reduced.require_mass(x, u, p, time[0])
    stepper, rows = Stepper(atlas, p, inputs_change=inputs_change), np.empty((len(time), recorded.numel()))
    for index, t in enumerate(time.tolist()):
        if index:
            x = stepper.advance(t)
        if inputs_change:
            u = atlas.chart.signals(x, u, p, t)
        rows[index] = atlas.chart.record(x, u, p, t)
        if index + 1 < len(time) and (inputs_change or index == 0):
            stepper.start(x, u, t, until=time[index + 1 if inputs_change else -1])
        if index % SAMPLES_BETWEEN_REPORTS == 0:
            progress("Simulating", index / len(time))
    return rows
