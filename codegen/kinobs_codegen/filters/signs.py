"""`observer.negative_while`: the direction of a sensor that may read only a magnitude, as a toothed wheel's does."""

import casadi as ca

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.prior import Prior
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.symbolic.vectors import stack

CLEARLY, ENOUGH = 5.0, 10
"""A sensor has a sign once it has read so many deviations below zero in so many steps."""


def negatives(prior: Prior) -> ca.SX:
    """For each sensor, 1 while its samples count as negative, and otherwise 0."""
    system, place = prior.transition.reduced.system, "observer.negative_while"
    given, known = system.model.observer.negative_while, [*system.channels, *system.unused_channels]
    for name in given.keys() - (names := [channel.name for channel in known]):
        raise unknown("sensor", name, names, place)
    return stack(
        prior.scope.scalar(given.get(each.name, 0.0), place=f"{place}.{each.name}") > 0 for each in system.channels
    )


def with_condition(is_negative: ca.SX) -> list[int]:
    return [j for j in range(is_negative.numel()) if not is_negative[j].is_zero()]


def give_signs(is_negative: ca.SX, prior: Prior, settings: Settings) -> Kernel:
    names = [channel.name for channel in prior.transition.reduced.system.channels]
    read = [Argument(name, array) for name, array in prior.arrays.items()]
    chosen = with_condition(is_negative)
    values, before = (ca.SX.sym(name, len(chosen)) for name in ("value", "below_zero"))
    shows_sign = values < -CLEARLY * stack(settings.symbol(f"{names[j]}_noise") for j in chosen)
    count = before + shows_sign  # where rounding stops it, it is long past enough
    signed = ca.if_else(is_negative[chosen] > (count >= ENOUGH), -ca.fabs(values), values)
    places = [f"values[{j}]" for j in chosen]
    return one_stage(
        "give_signs",
        "Makes the samples negative whose `negative_while` holds, unless their sensor has shown a sign of its own.",
        [*read, Argument("values", values, places), Argument("below_zero", before)],
        [Argument("values", signed, places), Argument("below_zero", count)],
    )
