"""`observer.negative_while`: the direction of a sensor that may read only a magnitude, as a toothed wheel's does."""

import casadi as ca

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.prior import Prior
from kinobs_codegen.symbolic.vectors import stack


def negatives(prior: Prior) -> ca.SX:
    """For each sensor, 1 while its samples count as negative, and otherwise 0."""
    system, place = prior.transition.reduced.system, "observer.negative_while"
    given, known = system.model.observer.negative_while, [*system.channels, *system.unused_channels]
    for name in given.keys() - (names := [channel.name for channel in known]):
        raise unknown("sensor", name, names, place)
    return stack(
        prior.scope.scalar(given.get(each.name, 0.0), place=f"{place}.{each.name}") > 0 for each in system.channels
    )


def give_signs(is_negative: ca.SX) -> Kernel:
    chosen = [j for j in range(is_negative.numel()) if not is_negative[j].is_zero()]
    values, places = ca.SX.sym("value", len(chosen)), [f"values[{j}]" for j in chosen]
    signed = ca.if_else(is_negative[chosen], -ca.fabs(values), values)
    purpose = "Makes the samples negative whose `negative_while` holds."
    return one_stage("give_signs", purpose, [Argument("values", values, places)], [Argument("values", signed, places)])
