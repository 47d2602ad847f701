"""Interfaces and estimates made by hand, for testing what stands around an observer."""

import numpy as np

from kinobs.support.samples import Estimates
from kinobs_codegen.interface import Interface, Signal


def interface(step=0.01, inputs=None, sensors=None, estimates=None, time_column="", name="rig", timeout=0.0):
    """Signals are given as {name: unit}."""

    def signals(units):
        return tuple(Signal(name, name, unit, column=name, timeout=timeout) for name, unit in (units or {}).items())

    return Interface(
        name=name,
        prefix="rig",
        version="0",
        model_hash="0",
        filter="ekf",
        integrator="euler",
        formulation="matrix-r",
        precision="single",
        step=step,
        time_column=time_column,
        inputs=signals(inputs),
        sensors=signals(sensors),
        estimates=signals(estimates),
        parameters=(),
        states=(),
        map_error=None,
    )


def estimates(interface, values, std=0.1, status=0, first_step=0, valid=True, faults=False):
    """Every estimate of the interface takes the same `values`."""
    table = np.tile(np.asarray(values, np.float32)[:, None], len(interface.estimates))
    time = (first_step + np.arange(len(table))) * interface.step
    status = np.broadcast_to(np.asarray(status, np.uint32), len(table))
    valid = np.broadcast_to(np.reshape(valid, (-1, 1)), table.shape)
    faults = np.broadcast_to(faults, (len(table), len(interface.inputs + interface.sensors)))
    return Estimates(interface, time, status, table, np.full_like(table, std), valid, faults)
