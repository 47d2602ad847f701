"""Runs every check on one bundle."""

import numpy as np

from kinobs.building import load_bundle
from kinobs.modelfile import ModelSource, load
from kinobs.observer import Observer
from kinobs.progress import Progress, silent
from kinobs.reference.filters.dynamics import BundleDynamics
from kinobs.samples import Estimates, Samples
from kinobs.simulation import true_motion
from kinobs.verification.checks import Check, Verification, limits_for
from kinobs.verification.dynamics import Visited, dynamics_checks, integrator_check
from kinobs.verification.filtering import filter_checks, kalman_of
from kinobs_codegen.emit.bundle import bundle as make_bundle
from kinobs_codegen.errors import located
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import design as make_design
from kinobs_codegen.interface import Bundle
from kinobs_codegen.mechanics.maps import TOLERANCE
from kinobs_codegen.options import DEFAULTS, Options

MOST_STEPS = 5000
TARGET_STEPS = 500


def verify(
    model: ModelSource,
    options: Options = DEFAULTS,
    *,
    seed: int = 0,
    bundle: Bundle | None = None,
    target: str = "host",
    port: str | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Checks the model's own bundle, or `bundle` as if it were that. Another `target` must give the host's bits."""
    model, progress = load(model), progress or silent
    with located(file=model.file):
        progress("Generating", 0.0)
        design = make_design(model, options)
        bundle = bundle or make_bundle(design)
        progress("Compiling", 0.0)
        observer, system = load_bundle(bundle), design.system
        duration = min(
            system.scope.positive(model.simulation.duration, "s", place="simulation.duration"), MOST_STEPS * system.step
        )
        samples = true_motion(model, options, duration=duration, progress=progress).samples(seed)
        estimates = observer.replay(samples)
        checks = _against_reference(design, observer, samples, estimates, seed, progress)
    if target != "host" or port:
        checks.append(_against_host(bundle, samples[:TARGET_STEPS], estimates, target, port, progress))
    return Verification(bundle.interface, checks)


def _against_reference(
    design: Design, observer: Observer, samples: Samples, estimates: Estimates, seed: int, progress: Progress
) -> list[Check]:
    interface, reduced, limits = observer.interface, design.reduced, limits_for(observer.interface)
    dynamics = BundleDynamics(design.system, reduced.parametrisation.freedoms, reduced.names, observer.parameters)
    kalman = kalman_of(design, dynamics)
    states = estimates.values[:, : len(reduced.names)].astype(float)
    stds = [observer.parameters[f"{name}_initial_std"] for name in reduced.names]
    noises = np.array([observer.parameters[f"{sensor.name}_noise"] for sensor in interface.sensors])
    output_stds = np.median(estimates.stds[:, len(stds) :], axis=0).astype(float)
    visited = Visited(states, samples.inputs, np.maximum(np.ptp(states, axis=0), stds), noises, output_stds)
    progress("Checking the filter", 0.0)
    filtering = filter_checks(design, observer, kalman, samples, visited.ranges, limits)
    progress("Checking the dynamics", 0.6)
    checks = dynamics_checks(
        observer, kalman, dynamics.reporter(list(reduced.parametrisation.stand_ins)), visited, limits, seed
    )
    for table in reduced.tables:
        name = f"fitted map along {table.name.removeprefix('map_')}, of each function's peak"
        checks.append(Check("dynamics", name, table.error, TOLERANCE[interface.precision]))
    progress("Checking the integrator", 0.9)
    return [*checks, *filtering, integrator_check(kalman, visited)]


def _against_host(
    bundle: Bundle, samples: Samples, host: Estimates, target: str, port: str | None, progress: Progress
) -> Check:
    from kinobs.targets import replay_on

    there, here = replay_on(target, bundle, samples, port=port, progress=progress), slice(len(samples))
    if bundle.interface.precision == "double":  # each has its own maths library
        error = float((np.abs(there.values - host.values[here]) / host.stds[here].clip(1e-300)).max())
        return Check("target", f"estimates on {target} against the host's, of their standard deviation", error, 1e-6)
    same = (there.values == host.values[here]) & (there.stds == host.stds[here])
    differing = np.count_nonzero(~same.all(axis=1) | (there.status != host.status[here]))
    return Check(
        "target", f"steps of {len(samples)} in which {target} and the host differ in any bit", float(differing), 0
    )
