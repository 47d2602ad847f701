"""Runs every check on one bundle."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinobs.analysis.verification.checks import Check, Verification, limits_for
from kinobs.analysis.verification.delivered import DELIVERED, defaults_check, read_bundle
from kinobs.analysis.verification.dynamics import KernelChecker, integrator_check
from kinobs.analysis.verification.faults import with_all_faults, with_brief_faults
from kinobs.analysis.verification.filtering import (
    affordable_steps,
    conversion_checks,
    start_checks,
    window_checks,
    windows,
)
from kinobs.analysis.verification.monitoring import calibration_check, monitor_checks
from kinobs.analysis.verification.recording import Recorder, Run
from kinobs.analysis.verification.scales import motion_of
from kinobs.host.building import load_bundle
from kinobs.host.generation import observer_bundle
from kinobs.host.reference_filter import ReferenceObserver
from kinobs.loading.modelfile import ModelSource, load
from kinobs.simulation import Truth, true_motion
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Estimates, Samples
from kinobs.support.structs import real_type
from kinobs.targets.target import find_target
from kinobs_codegen.emit.sources import interface_of
from kinobs_codegen.errors import located
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import design as make_design
from kinobs_codegen.interface import Bundle
from kinobs_codegen.options import DEFAULTS, Options

MOST_STEPS = 5000
FAULTY_SETTLES = 10
"""The run with faults lasts so many times as long as the filter takes to settle, and three soft starts more."""
TARGET_STEPS = 500


def verify(
    model: ModelSource,
    options: Options = DEFAULTS,
    *,
    seed: int = 0,
    bundle: Bundle | str | os.PathLike[str] | None = None,
    target: str = "host",
    port: str | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Checks the model's own bundle, or `bundle` as if it were that. Another `target` must give the host's bits.

    `bundle` may be a folder that `generate` wrote. The C in it is compiled as it is now.
    """
    model, progress, checks = load(model), progress or silent, []
    options = find_target(target).suited(options)
    with located(file=model.file):
        progress("Generating", 0.0)
        design = make_design(model, options)
        if bundle is None or isinstance(bundle, Bundle):
            bundle = bundle or observer_bundle(design)
            progress("Compiling", 0.0)
            library = load_bundle(bundle).library
        else:
            with located(file=str(bundle)):
                bundle = read_bundle(Path(bundle), interface_of(design))
                progress("Compiling", 0.0)
                library = load_bundle(bundle, DELIVERED).library
                checks.append(defaults_check(bundle.interface, library))
        observer, system = Recorder(bundle.interface, library), design.system
        duration = min(
            system.scope.positive(model.simulation.duration, "s", place="simulation.duration"), MOST_STEPS * system.step
        )
        truth = true_motion(model, options, duration=duration, progress=progress)
        estimates = observer.replay(samples := truth.samples(seed))
        with np.errstate(all="ignore"):  # a broken bundle may give any number, and NaN passes no check
            checks += _against_reference(design, bundle, observer, truth, estimates, seed, progress)
    if target != "host" or port:
        checks.append(_against_host(bundle, samples[:TARGET_STEPS], estimates, target, port, progress))
    return Verification(bundle.interface, checks)


def _against_reference(
    design: Design,
    bundle: Bundle,
    observer: Recorder,
    truth: Truth,
    estimates: Estimates,
    seed: int,
    progress: Progress,
) -> list[Check]:
    reference, limits = ReferenceObserver(design, observer.parameters), limits_for(observer.interface)
    samples, rules, real = truth.samples(seed), reference.setup.rules, real_type(observer.interface)

    def run(faulty: Samples) -> Run:
        """On samples rounded as the C will round them."""
        inputs, sensors = (each.astype(real).astype(float) for each in (faulty.inputs, faulty.sensors))
        tags = None if faulty.tags is None else faulty.tags.astype(real).astype(float)
        return observer.run(bundle, replace(faulty, inputs=inputs, sensors=sensors, tags=tags), reference.filter)

    progress("Checking the dynamics", 0.0)
    motion = motion_of(reference, truth, estimates, seed)
    kernels = KernelChecker(observer, reference, motion, seed)
    checks = [*kernels.near_motion(limits), *kernels.along_maps(limits)]
    progress("Checking the filter", 0.3)
    last = run(with_brief_faults(samples[: affordable_steps(reference)], rules))
    checks += start_checks(reference, last, kernels.scales, limits)
    progress("Checking the monitor", 0.5)
    last = run(with_all_faults(samples[: FAULTY_SETTLES * rules.settle_steps + 3 * rules.soft_steps], rules))
    verdicts, monitors = monitor_checks(reference, last, set().union(*windows(reference, len(last.samples))))
    checks += [*window_checks(reference, last, monitors, motion, kernels.scales, limits), *verdicts]
    checks += [*conversion_checks(last), kernels.pose_flags(last), calibration_check(observer)]
    progress("Checking the integrator", 0.9)
    return [*checks, integrator_check(reference.filter, motion)]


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
