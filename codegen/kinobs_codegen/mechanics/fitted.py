"""Curves and patches in terms of the pose's variables. What will be fitted is a symbol until it is."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.curves import Curve
from kinobs_codegen.mechanics.patches import ORDERS, Patch
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.physics.motion import Travel
from kinobs_codegen.vectors import Expression, Floats, stack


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
    mixing, offsets = _mixing(names, pose)
    samples = curve.waves(curve.poses) @ mixing.T + offsets
    waves = {}
    for name, wave, scale in zip(names, samples.T, curve.group.scales, strict=True):
        symbols = Travel(*(ca.SX.sym(f"wave{order}_{name}") for order in range(3)))
        waves[name] = symbols if np.ptp(wave) > 1e-9 * scale else Travel(ca.SX(np.median(wave)), ca.SX(0), ca.SX(0))
    slopes = dict(zip(names, (mixing @ curve.slopes).round(12).tolist(), strict=True))
    return Track(curve, mixing, slopes, waves, ca.SX.sym(f"along_{curve.parameter}"), offsets)


class Sheet:
    """A patch. Each variable has a symbol for its value and for each of its derivatives by the two drivers."""

    def __init__(self, patch: Patch, pose: Pose) -> None:
        self.patch, self.drivers = patch, [driver.name for driver in patch.drivers]
        self.symbols = {name: {order: ca.SX.sym(f"{name}{order}") for order in ORDERS} for name in patch.names}
        mixing, offsets = _mixing(patch.names, pose)
        series = np.tensordot(mixing, patch.series, 1)
        series[:, 0, 0] += offsets
        self._at = [ca.SX.sym(name) for name in self.drivers]
        fits = [
            patch.polynomial(own, scale, order, self._at)
            for own, scale in zip(series, patch.scales, strict=True)
            for order in ORDERS
        ]
        self._polynomials = stack(polynomial for polynomial, _ in fits)
        self.error = max(error for _, error in fits[:: len(ORDERS)])

    def definitions(self, drivers: list[Expression]) -> tuple[ca.SX, ca.SX]:
        symbols = stack(symbol for orders in self.symbols.values() for symbol in orders.values())
        return symbols, ca.substitute(self._polynomials, stack(self._at), stack(drivers))

    def change(self, name: str, x: Expression, y: Expression, order: tuple[int, int] = (0, 0)) -> ca.SX:
        """Of a variable or one of its derivatives, when the drivers change by x and y."""
        return self.symbols[name][order[0] + 1, order[1]] * x + self.symbols[name][order[0], order[1] + 1] * y

    def bend(self, name: str, x: Expression, y: Expression) -> ca.SX:
        """A variable's acceleration while the drivers keep the rates x and y."""
        own = self.symbols[name]
        return own[2, 0] * x**2 + own[1, 1] * (2 * x * y) + own[0, 2] * y**2


def _mixing(names: list[str], pose: Pose) -> tuple[Floats, Floats]:
    """The matrix and the offsets that take these joint coordinates to their variables."""
    zero = pose.variables(dict.fromkeys(names, 0.0))
    units = pose.variables(dict(zip(names, np.eye(len(names)), strict=True)), order=1)
    return np.array([units[name] for name in names]), np.array([zero[name] for name in names])
