"""A traced curve, restated for the tree's variables."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.curves import Curve
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.physics.motion import Travel
from kinobs_codegen.symbolic.vectors import Floats, stack


@dataclass(frozen=True, eq=False)
class Track:
    """A curve in terms of the pose's variables. Its waves are symbols until they are fitted."""

    curve: Curve
    mixing: Floats
    """From the curve's joint coordinates to the variables."""
    slopes: dict[str, float]
    waves: dict[str, Travel]
    """Each variable less slope × parameter, and its first two derivatives by the parameter."""
    parameter: ca.SX
    """Stands for the parameter within one period."""
    offsets: Floats

    @property
    def symbols(self) -> ca.SX:
        return stack([self.parameter, *(part for wave in self.waves.values() for part in wave if part.is_symbolic())])

    def sample(self, parameter: Floats) -> Floats:
        """Values of `symbols`, a column for each value of the parameter."""
        orders = [self.curve.waves(parameter, order) @ self.mixing.T for order in range(3)]
        orders[0] = orders[0] + self.offsets
        live = [index for index, wave in enumerate(self.waves.values()) if wave.value.is_symbolic()]
        return np.array([parameter, *(order[:, index] for index in live for order in orders)])


def track_of(curve: Curve, pose: Pose) -> Track:
    names = curve.group.names
    zero = pose.variables(dict.fromkeys(names, 0.0))
    units = pose.variables(dict(zip(names, np.eye(len(names)), strict=True)), order=1)
    mixing, offsets = np.array([units[name] for name in names]), np.array([zero[name] for name in names])
    samples = curve.waves(curve.poses) @ mixing.T + offsets
    waves = {}
    for name, wave, scale in zip(names, samples.T, curve.group.scales, strict=True):
        symbols = Travel(*(ca.SX.sym(f"wave{order}_{name}") for order in range(3)))
        waves[name] = symbols if np.ptp(wave) > 1e-9 * scale else Travel(ca.SX(np.median(wave)), ca.SX(0), ca.SX(0))
    slopes = dict(zip(names, (mixing @ curve.slopes).round(12).tolist(), strict=True))
    return Track(curve, mixing, slopes, waves, ca.SX.sym(f"along_{curve.parameter}"), offsets)
