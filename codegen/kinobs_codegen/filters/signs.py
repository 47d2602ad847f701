"""`observer.negative_while`: the direction of a sensor that may read only a magnitude, as a toothed wheel's does."""

import casadi as ca

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.prior import Prior
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.symbolic.vectors import stack

CLEARLY = 5.0
"""A sample that is so many deviations below zero shows that its sensor has a sign, until the condition ends."""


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
    values, was_signed = (ca.SX.sym(name, len(chosen)) for name in ("value", "is_signed"))
    shows_sign = values < -CLEARLY * stack(settings.symbol(f"{names[j]}_noise") for j in chosen)
    is_signed = is_negative[chosen] * ca.fmax(was_signed, shows_sign)
    signed = ca.if_else(is_negative[chosen] > is_signed, -ca.fabs(values), values)
    places = [f"values[{j}]" for j in chosen]
    return one_stage(
        "give_signs",
        "Makes the samples negative whose `negative_while` holds, unless their sensor has shown a sign of its own.",
        [*read, Argument("values", values, places), Argument("is_signed", was_signed)],
        [Argument("values", signed, places), Argument("is_signed", is_signed)],
    )
