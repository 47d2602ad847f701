"""What an observer does about each uncertain quantity."""

from kinobs.analysis.checking.findings import Tolerance, Treatment
from kinobs_codegen.filters.design import Design

NEGLIGIBLE = 0.01
"""Of every estimate's variance."""


def tolerances(design: Design) -> list[Tolerance]:
    """The most important first."""
    system, budget, found = design.system, design.budget, []
    for source in budget.sources:
        share, estimate = budget.largest_share(source)
        treatment: Treatment = "considered" if share > NEGLIGIBLE else "neglected"
        treatment = "estimated" if source.joint in budget.forces else treatment
        found.append(Tolerance(source.place, source.std, source.unit, source.is_stated, treatment, share, estimate))
    biases = {channel.bias_name for channel in system.channels}
    learned = [
        Tolerance(
            f"sensors.{name.removesuffix('_bias')}.bias" if name in biases else state.place,
            state.std,
            state.unit,
            True,
            "estimated",
            1.0,
            name,
        )
        for name, state in system.states.items()
        if name in system.learned
    ]
    return learned + sorted(found, key=lambda each: -each.share)
