"""Chooses the sensors and positions of the least-squares fit that finds the first pose."""

from collections import defaultdict
from dataclasses import dataclass

import casadi as ca
import numpy as np

from kinobs_codegen.filters.equations import linearise
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.settings import POSITION_STD, Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.mechanics.implicit import Smooth
from kinobs_codegen.model import sensors
from kinobs_codegen.symbolic.graphs import uses
from kinobs_codegen.symbolic.vectors import Floats, stack

KINEMATIC = sensors.Encoder | sensors.Inclinometer | sensors.Displacement | sensors.PointSensor | sensors.Formula


@dataclass(frozen=True)
class FitSensor:
    channel: int
    group: int = -1
    """Shared by the accelerometers that together read the whole of gravity."""
    gravity: float = 0.0


@dataclass(frozen=True)
class FitState:
    state: int
    is_angle: bool
    is_given: bool


@dataclass(frozen=True, eq=False)
class PoseFit:
    transition: Transition
    sensors: list[FitSensor]
    states: list[FitState]

    def kernel(self) -> Kernel:
        x = ca.SX.sym("x", self.transition.size)
        (found,) = linearise(self.transition, x, _at_rest(self.transition, [each.channel for each in self.sensors]))
        results = [Argument("expected", found.value), found.argument("jacobian")]
        purpose = "What the sensors of the pose read at rest, and their Jacobian."
        return one_stage("read_at_rest", purpose, [Argument("x", x)], results, inline=False)


def pose_fit(transition: Transition, settings: Settings, direct: set[int]) -> PoseFit | None:
    """`direct` are the states that a sensor of their own sets. None if no sensor tells of another position."""
    reduced = transition.reduced
    others = [index for index in range(transition.positions) if index not in direct]
    chosen, states = list[FitSensor](), set[int]()
    for channel in _kinematic_channels(transition):
        if read := _read_by(transition, [channel], others):
            chosen.append(FitSensor(channel))
            states |= read
    # Gravity gives a tilt no better than the default deviation, so it does not overrule a tighter one.
    scales = reduced.parametrisation.loops.scales
    stds = [settings.variables[f"{name}_initial_std"].value / scales.get(name, 1.0) for name in reduced.names]
    vague = [index for index in others if stds[index] > 0.99 * POSITION_STD]
    for group, channels in enumerate(_accelerometer_groups(transition) if vague else []):
        readings = near_drawn(transition, settings, _at_rest(transition, channels).value, vague)
        sizes = np.linalg.norm(readings, axis=1)
        if len(sizes) > 1 and np.ptp(sizes) < 1e-3 * sizes[0] < np.ptp(readings, axis=0).max():
            chosen += [FitSensor(channel, group, float(sizes[0])) for channel in channels]
            states |= _read_by(transition, channels, vague)
    elements = settings.elements
    fitted = [FitState(i, elements[i].unit != "m", elements[i].name in settings.given) for i in sorted(states)]
    return PoseFit(transition, chosen, fitted) if fitted else None


def tells_position(transition: Transition, settings: Settings, state: int, others: list[int]) -> bool:
    """Whether the sensors of the pose tell a move of this position from any of the `others`."""
    if not (channels := _kinematic_channels(transition)):
        return False
    moved = stack(transition.reduced.state[index] for index in [state, *others])
    slopes = ca.densify(ca.jacobian(_at_rest(transition, channels).value, moved))
    rows = near_drawn(transition, settings, ca.vec(slopes), [state]).reshape(-1, moved.numel(), len(channels))
    left = [each[0] - each[0] @ np.linalg.pinv(each[1:]) @ each[1:] for each in rows]
    return bool(np.abs(left).max(initial=0) > 1e-10)


def speeds_of(transition: Transition) -> ca.SX:
    reduced = transition.reduced
    return stack(reduced.state.nonzeros()[transition.positions :][: len(reduced.parametrisation.freedoms.speeds)])


def _at_rest(transition: Transition, channels: list[int]) -> Smooth:
    return transition.reduced.measurements.rows(channels).at_rest(speeds_of(transition))


def _kinematic_channels(transition: Transition) -> list[int]:
    """Those that read the same however the mechanism moves."""
    reduced, speeds = transition.reduced, speeds_of(transition)
    return [
        index
        for index, channel in enumerate(reduced.system.channels)
        if isinstance(channel.sensor, KINEMATIC) and not reduced.measurements.rows([index]).depends_on_motion(speeds)
    ]


def _read_by(transition: Transition, channels: list[int], states: list[int]) -> set[int]:
    flags = uses(_at_rest(transition, channels).value, [transition.reduced.state[index] for index in states])
    return {index for index, flag in zip(states, flags, strict=True) if flag}


def _accelerometer_groups(transition: Transition) -> list[list[int]]:
    """By body. One axis alone cannot tell a tilt from an acceleration."""
    groups = defaultdict(list)
    for index, channel in enumerate(transition.reduced.system.channels):
        if isinstance(channel.sensor, sensors.Accelerometer):
            groups[channel.sensor.body].append(index)
    return [group for group in groups.values() if len(group) > 1]


def near_drawn(transition: Transition, settings: Settings, expression: ca.SX, moved: list[int]) -> Floats:
    """The expression's values, a row for each of a few states that differ from the drawn one in those `moved`."""
    reduced, evaluator = transition.reduced, Evaluator(transition.reduced)
    read = evaluator.values(expression)
    poses = np.tile([element.drawn for element in settings.elements], (4, 1)).astype(float)
    sizes = np.array([reduced.parametrisation.loops.scales.get(reduced.names[index], 1.0) for index in moved])
    poses[:, moved] += 0.2 * sizes * np.sin(np.arange(1.0, 4 * len(moved) + 1) ** 2).reshape(4, -1)
    readings = np.array([read(pose, evaluator.drawn_memory) for pose in poses])
    return np.asarray(readings[np.isfinite(readings).all(axis=1)])
