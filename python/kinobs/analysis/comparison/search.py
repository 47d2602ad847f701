"""Looks for the cheapest observer by changing one choice at a time. Building every combination would take hours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from kinobs.analysis.comparison.outcome import Comparison, Row
from kinobs.analysis.comparison.variants import Variant, spelt_out, variants
from kinobs_codegen.errors import located
from kinobs_codegen.filters.integrators import IMPLICIT, NEED_JACOBIAN
from kinobs_codegen.mechanics.choice import alternatives
from kinobs_codegen.mechanics.loops import Loops
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import Options
from kinobs_codegen.physics.resolution import resolve

COVARIANCE_STEPS = (2, 4, 8, 16, 32)


def search(
    model: Model, options: Options, axes: dict[str, Sequence[Any]], judge: Callable[[Sequence[Variant]], Comparison]
) -> Comparison:
    """`judge` adds variants to the comparison. `axes` limits the choices."""
    filters, integrators = (spelt_out(key, axes[key] or ["all"]) for key in ("filter", "integrator"))
    own = options.integrator or model.observer.integrator
    first = {"filter": filters, "integrator": [own if own in integrators else integrators[0]], "covariance_step": [0]}
    if options.covariance_step is not None:
        first["covariance_step"] = [options.covariance_step]

    def other_integrators(row: Row) -> Iterator[Variant]:
        is_multirate = row.variant.options.covariance_step != 0 and options.covariance_step is None
        return (row.variant.but(integrator=name) for name in integrators if not (is_multirate and name in IMPLICIT))

    def other_rates(row: Row) -> Iterator[Variant]:
        """Only the plain EKF has a multirate covariance, and it may win by that alone.

        An integrator that uses A suffers from an old one, so the rates are tried with the best that does not. Under
        a budget they are tried with both, since accuracy may have to give way.
        """
        assert row.cost
        if "ekf" in filters and options.covariance_step is None:
            plain = [each for each in comparison.rows if each.variant.choices["integrator"] not in NEED_JACOBIAN]
            best = [each.variant.choices["integrator"] for each in (row, *_centres(replace(comparison, rows=plain)))]
            explicit = [name for name in dict.fromkeys([*best, own, *integrators]) if name not in IMPLICIT]
            allowed = [name for name in explicit if name in integrators]
            chosen = sorted(allowed, key=lambda name: name in NEED_JACOBIAN)[:1]
            for name in dict.fromkeys(chosen + allowed[: bool(comparison.budget)]):
                for steps in COVARIANCE_STEPS:
                    interval = f"{1000 * steps * row.cost.step_s:.12g} ms"
                    yield row.variant.but(filter="ekf", integrator=name, covariance_step=interval)

    with located(file=model.file):
        sets = [] if options.coordinates else alternatives(Loops(resolve(with_options(model, options))))

    def other_coordinates(row: Row) -> Iterator[Variant]:
        return (row.variant.but(coordinates=names) for names in sets[1:])

    starts = variants(model, options, axes | first)
    if sets:  # the model's own coordinates get a column, but need no option
        starts = [replace(each.but(coordinates=sets[0]), options=each.options) for each in starts]
    comparison = judge(starts)
    for neighbours in (other_coordinates, other_integrators, other_rates, other_integrators):
        near = {variant.flags: variant for centre in _centres(comparison) for variant in neighbours(centre)}
        tried = {row.variant.flags for row in comparison.rows}
        comparison = judge([variant for flags, variant in near.items() if flags not in tried])
    return comparison


def _centres(comparison: Comparison) -> list[Row]:
    """An accurate observer that is over the budget may be one change away from the best within it."""
    cheapest = min(comparison.contenders, key=lambda row: row.load, default=None)
    return [row for row in (comparison.recommended or cheapest, replace(comparison, budget={}).recommended) if row]
