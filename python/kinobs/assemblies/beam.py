"""A beam that bends, and the strain gauge on it."""

from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from kinobs.assemblies.base import Assembly, Parts, Site
from kinobs.assemblies.sensors import Instrument
from kinobs.assemblies.terms import direction, term
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value, Vector

FIRST_MODE = 3.516015
"""A cantilever's lowest angular frequency, times √(m L³ / EI)."""


class Beam(Assembly):
    """A uniform Euler-Bernoulli beam, as rigid rods with springs between them.

    The springs stand at the Gauss-Legendre points, each for its weight's share of the length. So they integrate the
    curvature exactly under an end load or an even one, with far fewer hinges than even spacing needs.
    """

    type: Literal["beam"] = "beam"
    length: Value
    mass: Value
    stiffness: Value
    """EI, for bending about `axis`."""
    lateral_stiffness: Value | None = None
    at: Vector = (0.0, 0.0, 0.0)
    direction: Vector = "x"
    axis: Vector = "z"
    on: str | None = None
    damping_ratio: Value = 0.01
    hinges: Annotated[int, Field(ge=2, le=8)] = 4
    frame: Any = None

    def stations(self) -> tuple[list[float], list[float]]:
        """Each hinge's place, and the length that it stands for, as shares of the whole."""
        places, weights = np.polynomial.legendre.leggauss(self.hinges)
        return ((places + 1) / 2).tolist(), (weights / 2).tolist()

    def parts(self, site: Site) -> Parts:
        self._check(site)
        name, (places, weights) = site.name, self.stations()
        start, along = term(self.at, "at"), direction(self.direction, "direction")
        points = [f"{start} + {share!r}*{term(self.length, 'length')}*{along}" for share in (0.0, *places, 1.0)]
        names = [f"{name}_root", *(f"{name}_{index}" for index in range(1, self.hinges)), f"{name}_tip"]
        shares = np.diff([0, *places, 1]).tolist()
        bodies: Parts = {
            body: {"mass": f"{share!r}*{term(self.mass, 'mass')}", "rod": ends}
            for body, share, ends in zip(names, shares, pairwise(points), strict=True)
        }
        joints: Parts = (
            {f"{name}_clamp": {"type": "fixed", "bodies": (self.on, names[0]), "at": self.at}} if self.on else {}
        )
        for index, ((inner, outer), at, weight) in enumerate(
            zip(pairwise(names), points[1:], weights, strict=False), 1
        ):
            if self.lateral_stiffness is not None:
                bodies[cross := f"{name}_cross{index}"] = {"mass": 0.0}
                across = f"cross({direction(self.axis, 'axis')}, {along})"
                joints[f"{name}_sway{index}"] = self._hinge((inner, cross), at, across, self.lateral_stiffness, weight)
                inner = cross
            joints[f"{name}_bend{index}"] = self._hinge((inner, outer), at, self.axis, self.stiffness, weight)
        return {
            "points": {f"{name}_end": points[-1]},
            "bodies": bodies,
            "joints": joints,
            "observer": {"integrator": "trapezoidal"},
        }

    def _hinge(self, bodies: tuple[str, str], at: str, axis: Vector, stiffness: Value, weight: float) -> Parts:
        """Damping is in proportion to stiffness, and has its ratio in the bare cantilever's first mode."""
        rigidity, length = term(stiffness, "stiffness"), term(self.length)
        impedance = f"sqrt({rigidity}*{term(self.mass)}*{length})"
        return {
            "type": "revolute",
            "bodies": bodies,
            "at": at,
            "axis": axis,
            "stiffness": f"{rigidity}/({weight!r}*{length})",
            "damping": f"{2 / (FIRST_MODE * weight)!r}*{term(self.damping_ratio, 'damping_ratio')}*{impedance}",
        }

    def _check(self, site: Site) -> None:
        scope = site.scope
        for key, unit in {"length": "m", "mass": "kg", "stiffness": "N m^2", "lateral_stiffness": "N m^2"}.items():
            if (value := getattr(self, key)) is not None:
                scope.positive(value, unit, place=key)
        scope.positive(self.damping_ratio, place="damping_ratio", or_zero=True)
        if isinstance(self.at, tuple):  # a name may be the end of another beam, which is not known yet
            scope.vector(self.at, "m", place="at")
        if abs(scope.axis(self.direction, place="direction") @ scope.axis(self.axis, place="axis")) > 1e-6:
            raise KinobsError("must be at right angles to 'direction'", "axis")


class StrainGauge(Instrument):
    """The bending strain of a fibre, positive in tension."""

    type: Literal["strain_gauge"] = "strain_gauge"
    beam: str
    along: Value
    """From the root."""
    offset: Value = 0.0
    """From the neutral axis, to the side that the tip moves to when the beam bends forward about its axis."""
    lateral_offset: Value = 0.0
    """Along the beam's axis of bending."""

    def parts(self, site: Site) -> Parts:
        beam, scope = site.other(self.beam, Beam, "beam"), site.scope
        if not 0 <= scope.number(self.along, "m", place="along") <= (length := scope.number(beam.length)):
            raise KinobsError(f"must be on the beam, from 0 to {length:g} m", "along")
        terms = (
            [f"-{term(self.offset)}*{self._curvature(site, beam, 'bend')}"]
            if scope.number(self.offset, "m", place="offset")
            else []
        )
        if scope.number(self.lateral_offset, "m", place="lateral_offset"):
            if beam.lateral_stiffness is None:
                raise KinobsError("needs a beam that has 'lateral_stiffness'", "lateral_offset")
            terms.append(f"{term(self.lateral_offset)}*{self._curvature(site, beam, 'sway')}")
        if not terms:
            raise KinobsError("a fibre on the neutral axis has no bending strain; give its distance from it", "offset")
        return {
            "variables": {f"{site.name}_station": f"{term(self.along)}/{term(beam.length)}"},
            "sensors": {site.name: self.channel(type="expression", value=" + ".join(terms))},
        }

    def _curvature(self, site: Site, beam: Beam, plane: str) -> str:
        """Lagrange's polynomial through the curvatures at the hinges."""
        (places, weights), terms = beam.stations(), []
        for index, (own, weight) in enumerate(zip(places, weights, strict=True), 1):
            others = [place for place in places if place != own]
            scale = float(1 / (weight * np.prod(own - np.array(others))))
            factors = "".join(f"*({site.name}_station - {place:.12g})" for place in others)
            terms.append(f"{scale:.12g}{factors}*{self.beam}_{plane}{index}")
        return f"({' + '.join(terms)})/{term(beam.length)}"
