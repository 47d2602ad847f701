"""How a log's channels make a model's signals: their units, their signs, and the mounting of each IMU."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from kinobs.support.samples import Floats
from kinobs_codegen.interface import Signal
from kinobs_codegen.mapping.units import logged_in_si

Triad = tuple[int, int, int]
Group = tuple[int, ...]
RIGHT_ANGLED = np.rint(Rotation.create_group("O").as_matrix()) + 0.0
"""The 24 rotations that take axes to axes."""
_MIRROR = np.diag([1.0, -1.0, 1.0])
_IMU_CHANNEL = re.compile(r"(.+_[ag])[xyz]")
_COMMON_UNITS = {
    "rad": ("deg",),
    "rad/s": ("deg/s", "rpm"),
    "m": ("mm",),
    "m/s": ("km/h", "mph"),
    "m/s^2": ("g",),
    "N": ("kN",),
    "Pa": ("bar", "kPa"),
    "A": ("mA",),
    "V": ("mV",),
    "": ("%",),
}


def spare_axes(signals: Sequence[Signal]) -> tuple[Signal, ...]:
    """The axes of IMUs that the model does not read. On a turned IMU, it may need their channels."""
    names = {signal.name for signal in signals}
    units = {found[1]: signal.unit for signal in signals if (found := _IMU_CHANNEL.fullmatch(signal.name))}
    axes = {stem + axis: unit for stem, unit in units.items() for axis in "xyz"}
    return tuple(Signal(name, name, unit, name) for name, unit in axes.items() if name not in names)


def triads(signals: Sequence[Signal]) -> dict[str, Triad]:
    """The places of x, y and z among signals that include the spare axes, by stems such as `imu_a` and `imu_g`."""
    places = {signal.name: index for index, signal in enumerate(signals)}
    stems = (found[1] for name in places if (found := _IMU_CHANNEL.fullmatch(name)))
    return {stem: (places[f"{stem}x"], places[f"{stem}y"], places[f"{stem}z"]) for stem in stems}


@dataclass(frozen=True, eq=False)
class Wiring:
    """Each signal has a channel by its name. The true signals are `mix` times those channels, once they are in SI."""

    signals: tuple[Signal, ...]
    mix: Floats
    units: tuple[str, ...]
    """Of each channel; empty where the log's own is right."""
    alike: tuple[Group, ...] = ()
    """The channels that share their sign and their unit."""

    @classmethod
    def as_named(cls, signals: tuple[Signal, ...], alike: tuple[Group, ...] = ()) -> Self:
        return cls(signals, np.eye(len(signals)), ("",) * len(signals), alike)

    @property
    def groups(self) -> list[Group]:
        """Each channel alone, or with those like it."""
        shared = {index for group in self.alike for index in group}
        return sorted([*self.alike, *((index,) for index in range(len(self.signals)) if index not in shared)])

    @property
    def matrix(self) -> Floats:
        return self.mix * [logged_in_si(unit).magnitude if unit else 1.0 for unit in self.units]

    @property
    def imus(self) -> dict[str, list[Triad]]:
        found: dict[str, list[Triad]] = {}
        for stem, triad in sorted(triads(self.signals).items()):  # accelerometers first
            found.setdefault(stem[:-2], []).append(triad)
        return found

    def block(self, triad: Triad) -> Floats:
        return self.mix[np.ix_(triad, triad)]

    def source(self, index: int) -> int:
        """The channel that a signal takes."""
        return int(np.flatnonzero(self.mix[index])[0])

    def oblique(self, triad: Triad) -> bool:
        """Whether each of its signals needs several channels."""
        return bool(np.count_nonzero(self.block(triad)) > len(triad))

    def with_unit(self, group: Sequence[int], unit: str) -> Self:
        return replace(self, units=tuple(unit if index in group else old for index, old in enumerate(self.units)))

    def turned(self, group: Sequence[Triad], rotation: Floats) -> Self:
        mix = self.mix.copy()
        for triad in group:
            mix[list(triad)] = rotation @ mix[list(triad)]
        return replace(self, mix=mix)

    def negated(self, group: Group) -> Self:
        return replace(self, mix=self.mix * np.where(np.isin(np.arange(len(self.mix)), group), -1, 1)[:, None])

    def remountings(self) -> Iterator[Self]:
        for group in self.imus.values():
            yield from (self.turned(group, rotation) for rotation in RIGHT_ANGLED)

    def mirrorings(self) -> Iterator[Self]:
        """With left and right exchanged for one IMU, as if its accelerometers had the other sign convention."""
        for accelerometers, gyros in (group for group in self.imus.values() if len(group) > 1):
            yield self.turned([accelerometers], _MIRROR).turned([gyros], -_MIRROR)

    def rewirings(self) -> Iterator[Self]:
        """With one group reversed, or with one of an IMU's triads turned without the other."""
        yield from map(self.negated, self.groups)
        yield from self.mirrorings()
        for triad in (triad for group in self.imus.values() if len(group) > 1 for triad in group):
            yield from (self.turned([triad], rotation) for rotation in RIGHT_ANGLED)

    def conversions(self) -> Iterator[Self]:
        """With one group or one triad in another unit. A wrong unit can hide a wrong sign, so it tries both."""
        groups = self.groups
        for group in [*triads(self.signals).values(), *groups]:
            for unit in ("", *_COMMON_UNITS.get(self.signals[group[0]].unit, ())):
                yield (converted := self.with_unit(group, unit))
                if group in groups:
                    yield converted.negated(group)


def proper(block: Floats) -> Floats:
    """The rotation that it is, or is the opposite of."""
    return block if np.linalg.det(block) > 0 else -block


def mounting_angles(rotation: Floats) -> tuple[float, float, float]:
    """Roll, pitch and yaw in degrees, as a mapping file has them. At a pitch of 90° the roll is zero."""
    (xx, xy, _), (yx, yy, _), (zx, zy, zz) = rotation + 0.0
    level = np.hypot(xx, yx)
    roll, yaw = (np.arctan2(zy, zz), np.arctan2(yx, xx)) if level > 1e-9 else (0.0, np.arctan2(-xy, yy))
    first, second, third = (np.degrees([roll, np.arctan2(-zx, level), yaw]).round(1) + 0.0).tolist()
    return first, second, third
