"""The form of F, and the kernels that find F P Fᵀ from its structure."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import casadi as ca
import numpy as np

from kinobs_codegen.filters.blocked_product import BlockedProduct
from kinobs_codegen.filters.equations import SMALL_STATES, upper_argument
from kinobs_codegen.filters.integrators import linear_step
from kinobs_codegen.filters.kernel import Argument, Stage
from kinobs_codegen.filters.settings import settle
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.symbolic.graphs import size, switches_on, uses
from kinobs_codegen.symbolic.vectors import Expression, Floats, stack, zeros

SECOND_ORDER = ("taylor", "heun", "leapfrog")
LIGHT_ENTRIES = 4
"""A row of F with no more entries than this is never worth a product of matrices."""
PRINTED_COST, BLOCKED_COST = 2.4, 1.6
"""Instructions for each multiply-add."""


class Form(StrEnum):
    INTEGRATOR = "integrator"
    """The integrator applied to x' = A x."""
    TRAPEZOID = "trapezoid"
    """The same, but a position moves by the mean of its speed before and after the step. Its row then costs little."""
    SPLIT_STEP = "split step"
    """Half a step of the positions, Euler's step of all else, and the other half. It needs no product of A with A."""


TOLERANCES = {Form.SPLIT_STEP: 2e-4, Form.TRAPEZOID: 0.05}
"""How far an eigenvalue of F may lie from the integrator's. The split step is of first order in damping, and may have
2 % of it in a step. The trapezoidal rule is nearer to the true motion than the integrator is, so it is given more."""


def cheapest_form(transition: Transition, forms: list[Form]) -> Form:
    """The first of `forms` that is within its tolerance, at rest and at the starting speeds.

    A is held over a step, which is an error of the same order as the split step's in the terms that grow with speed.
    That does not hold for a linear model, for a spin whose angle is no state, or for a damper that engages later.
    """
    reduced, positions = transition.reduced, transition.positions
    if transition.integrator not in SECOND_ORDER or not transition.speeds:
        return Form.INTEGRATOR
    if not any(uses(reduced.rate.change, reduced.state.nonzeros())):
        return Form.INTEGRATOR
    has_spin = len(reduced.parametrisation.freedoms.speeds) > positions
    if has_spin or switches_on(reduced.rate.value, reduced.state.nonzeros()[positions:]):
        forms = [form for form in forms if form != Form.SPLIT_STEP]
    jacobians = _probed_jacobians(transition) if forms else []
    is_finite = np.isfinite(jacobians).all()
    good = (f for f in forms if is_finite and all(_departure(transition, f, a) <= TOLERANCES[f] for a in jacobians))
    return next(good, Form.INTEGRATOR)


def _probed_jacobians(transition: Transition) -> list[Floats]:
    evaluator, settings = Evaluator(transition.reduced), settle(transition.reduced, {})
    drawn, jacobian = [element.drawn for element in settings.elements], evaluator.jacobian(transition.reduced.rate)
    moving = [*drawn[: transition.positions], *settings.initial()[transition.positions :]]
    return [jacobian(state, evaluator.drawn_memory) for state in (drawn, moving)]


def _departure(transition: Transition, form: Form, jacobian: Floats) -> float:
    """The furthest that an eigenvalue of either F lies from the other's."""
    own, exact = (
        np.linalg.eigvals(ca.evalf(Propagation(transition, each, ca.sparsify(ca.SX(ca.DM(jacobian)))).matrix).full())
        for each in (form, Form.INTEGRATOR)
    )
    distances = np.abs(own[:, None] - exact)
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()))


def half_drift(transition: Transition) -> ca.SX:
    """The matrix that adds half a step of its speed to each position."""
    matrix = ca.SX.eye(transition.size)
    for position, speed in enumerate(transition.speeds):
        matrix[position, speed] = transition.step / 2
    return matrix


@dataclass(frozen=True, eq=False)
class Propagation:
    """F is `last` times `first`. The latter has all that depends on A."""

    transition: Transition
    form: Form
    jacobian: ca.SX

    @cached_property
    def last(self) -> ca.SX:
        return ca.SX.eye(self.transition.size) if self.form == Form.INTEGRATOR else half_drift(self.transition)

    @cached_property
    def first(self) -> ca.SX:
        return ca.substitute(self._first_of_entries, self._entries, self.jacobian)

    @property
    def matrix(self) -> ca.SX:
        return self.last @ self.first

    def staged(self, vector: ca.SX) -> ca.SX:
        """F × vector, without F's entries."""
        return stack([self.last @ self._first_times(self.jacobian, vector)])

    @cached_property
    def light_rows(self) -> list[bool]:
        """The rows of F that read few states."""
        return [bool(count <= LIGHT_ENTRIES) for count in _pattern(self.last @ self._first_of_entries).sum(axis=1)]

    @cached_property
    def heavy(self) -> "HeavyRows":
        """The choice that costs least."""
        pattern = _pattern(self._first_of_entries)
        limits = [len(pattern)] if len(pattern) <= SMALL_STATES else [len(pattern), len(pattern) // 3, LIGHT_ENTRIES]
        found = (HeavyRows(pattern, np.flatnonzero(pattern.sum(axis=1) > limit).tolist()) for limit in limits)
        return min(found, key=lambda each: each.cost)

    def is_cheaper_by_columns(self, most_printed: int) -> bool:
        """Whether to apply F stage by stage to each column of P, as where its entries take long to find."""
        states, forming = self.transition.size, size(stack(self._first_of_entries.nonzeros()))
        one_column = size(self._first_times(self._entries, ca.SX.sym("vector", states)))
        by_columns = (2 * states - sum(self.light_rows)) * (one_column + 4 * states)
        return by_columns < forming + self.heavy.cost or forming / 2 + self.heavy.printed > most_printed

    def stages(self) -> list[Stage]:
        return covariance_stages(self.first, self.last, self.heavy.rows)

    @cached_property
    def _entries(self) -> ca.SX:
        return ca.SX.sym("a", self.jacobian.sparsity())

    @cached_property
    def _first_of_entries(self) -> ca.SX:
        """A's constant entries stay constants, so that ones cost nothing."""
        pairs = zip(self.jacobian.nonzeros(), self._entries.nonzeros(), strict=True)
        entries = ca.SX(self.jacobian.sparsity(), stack(own if own.is_constant() else entry for own, entry in pairs))
        vector = ca.SX.sym("vector", self.transition.size)
        return ca.sparsify(ca.jacobian(self._first_times(entries, vector), vector))

    def _first_times(self, jacobian: ca.SX, vector: ca.SX) -> ca.SX:
        transition, positions = self.transition, self.transition.positions
        if self.form == Form.INTEGRATOR:
            return linear_step(transition.integrator, jacobian, vector, transition.step, positions)
        drifted = stack([half_drift(transition) @ vector])
        if self.form == Form.SPLIT_STEP:
            rest = drifted + stack([zeros(positions), (transition.step * jacobian[positions:, :]) @ drifted])
        else:
            rest = linear_step(transition.integrator, jacobian, vector, transition.step, positions)
        return stack([drifted[:positions], rest[positions:]])


@dataclass(frozen=True, eq=False)
class HeavyRows:
    """The rows G of a matrix that go through products of matrices. All else is printed entry by entry.

    `heavy` holds Gᵀ, without the columns before and after those that G uses. `products` holds P Gᵀ, and then G P Gᵀ.
    """

    pattern: Floats
    rows: list[int]

    @cached_property
    def columns(self) -> range:
        used = np.flatnonzero(self.pattern[self.rows].any(axis=0))
        return range(used[0], used[-1] + 1) if self.rows else range(0)

    @property
    def printed(self) -> float:
        """Multiply-adds, roughly."""
        light = np.delete(self.pattern, self.rows, axis=0)
        return float(light.sum() * (len(self.pattern) + len(light) / 2))

    @property
    def cost(self) -> float:
        states, count, depth = len(self.pattern), len(self.rows), len(self.columns)
        moves = (states**2 + 2 * count * (depth + states)) * bool(count)
        return PRINTED_COST * self.printed + BLOCKED_COST * count * depth * (states + (count + 1) / 2) + moves

    @cached_property
    def products(self) -> list[BlockedProduct]:
        """P Gᵀ and G P Gᵀ."""
        states, count = len(self.pattern), len(self.rows)
        return [BlockedProduct(states, count, is_upper=False), BlockedProduct(count, count, is_upper=True)]


def covariance_stages(first: ca.SX, last: ca.SX, heavy: list[int]) -> list[Stage]:
    """For F = `last` `first`. Runs after the stage that finds F's entries."""
    states, count = first.size1(), len(heavy)
    upper, light = ca.SX.sym("p", ca.Sparsity.upper(states)), [row for row in range(states) if row not in heavy]
    inputs, stages, middle = [upper_argument("p", upper)], [], ca.SX(states, states)
    middle[light, light] = _congruence(first[light, :], ca.triu2symm(upper))
    if heavy:
        columns, products = HeavyRows(_pattern(first), heavy).columns, ca.SX.sym("product", count, states + count)
        middle[light, heavy] = first[light, :] @ products[:, :states].T
        middle[heavy, light] = middle[light, heavy].T
        middle[heavy, heavy] = products[:, states:].T
        rows = Argument("heavy", ca.vec(ca.densify(first[heavy, list(columns)])))
        stages.append(Stage("heavy_rows", "The rows of F that have many entries, column by column.", [], [rows]))
        inputs.append(Argument("products", ca.vec(products)))
    result = _upper_in_blocks("next", _congruence(last, ca.triu2symm(ca.triu(middle))), _pattern(last))
    return [*stages, Stage("propagate_covariance", "The upper triangle of F P F'.", inputs, [result])]


def _congruence(rows: ca.SX, symmetric: ca.SX) -> ca.SX:
    """R S Rᵀ. Of each pair of rows the longer meets S, since that product serves many entries."""
    lengths, product = _pattern(rows).sum(axis=1), rows @ symmetric @ rows.T
    ranks = np.argsort(np.argsort(-lengths, kind="stable"))
    kept = ca.project(product, ca.sparsify(ca.DM(1.0 * (ranks[:, None] < ranks))).sparsity())
    return kept + kept.T + ca.diag(ca.diag(product)) if rows.size1() > 1 else product


def _upper_in_blocks(name: str, matrix: ca.SX, pattern: Floats) -> Argument:
    """A position's entries go with its speed's, whose terms they share, so that those stay in registers."""
    leaders = [int(np.flatnonzero(row)[-1]) for row in pattern]
    places = [(row, column) for column in range(len(leaders)) for row in range(column + 1)]
    places.sort(key=lambda place: (sorted(leaders[index] for index in place), -sum(place)))
    return upper_argument(name, matrix, places)


def _pattern(matrix: Expression) -> Floats:
    return np.asarray(ca.DM(matrix.sparsity(), 1).full())
