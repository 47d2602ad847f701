"""What a tyre needs of a force law."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import casadi as ca

from kinobs.assemblies.base import Assembly, Parts, Site
from kinobs.assemblies.tyres.contact import Contact
from kinobs_codegen.model.model import State
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Expression


class Response(NamedTuple):
    """What the road exerts at the contact point, in the contact's axes."""

    force: ca.SX
    torque: ca.SX
    rates: Sequence[Expression]
    """Of the law's states."""


class TyreLaw(Assembly):
    """A make of tyre. It adds no parts itself: each tyre that is of this make names it."""

    def parts(self, site: Site) -> Parts:
        self.loaded(site).check(site.scope)
        return {}

    def loaded(self, site: Site) -> Self:
        """With the files that it names read."""
        return self

    def check(self, scope: Scope) -> None:
        """Refuse impossible values."""

    def radii(self, scope: Scope) -> tuple[Expression, Expression]:
        """Of the unloaded tyre, and of its crown; a crown of zero makes it a thin disc."""
        raise NotImplementedError

    def nominal_radii(self, scope: Scope) -> tuple[float, float]:
        """`radii`, with each parameter at its nominal value."""
        outer, crown = (float(scope.nominal_of(each)[0]) for each in self.radii(scope))
        return outer, crown

    def static_deflection(self, scope: Scope, load: float) -> float:
        raise NotImplementedError

    def rolling_deflection(self, scope: Scope, deflection: Expression, spin: Expression) -> Expression:
        """By how much the effective rolling radius is less than the unloaded one."""
        return deflection

    def sliding(self, scope: Scope, contact: Contact) -> tuple[Expression, Expression]:
        """How fast the tread slides over the road: backward, and to the left."""
        radius, crown = self.radii(scope)
        lost = self.rolling_deflection(scope, contact.deflection, contact.spin)
        return (radius - crown + (crown - lost) * contact.cos_camber) * contact.spin - contact.vx, contact.vy

    def states(self) -> dict[str, State]:
        """By the ends of their names, and without their rates."""
        raise NotImplementedError

    def respond(self, scope: Scope, contact: Contact, states: Sequence[ca.SX], friction: Expression) -> Response:
        """`friction` is the road's, as a multiple of that for which the law's values hold."""
        raise NotImplementedError
