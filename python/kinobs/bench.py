"""Measuring the cost of a step."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Floats, Samples
from kinobs.targets.compilers import check_compiler
from kinobs.targets.connection import PHASES, Connection, Measurement
from kinobs.targets.cost import Cost
from kinobs.targets.cycles import cortex_m4_cycles
from kinobs.targets.firmware import Build, building
from kinobs.targets.image import read_image
from kinobs.targets.lines import process_line, serial_line
from kinobs.targets.stack import stack_bound
from kinobs.targets.target import find_target
from kinobs.targets.trace import trace_steps
from kinobs_codegen.interface import Bundle, Status
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.loading.modelfile import ModelSource

_HOST_REPEATS = 5
_DISTURBED_STEPS = 500
_TRACED_INSTRUCTIONS = 60_000


def bench(
    model: "ModelSource",
    options: Options = DEFAULTS,
    *,
    target: str = "host",
    port: str | None = None,
    compiler: str | None = None,
    seed: int = 0,
    breakdown: bool = True,
    progress: Progress | None = None,
) -> Cost:
    """Replay the model's seeded simulation on a target, with every sensor fresh in every step.

    `breakdown` adds the phases and the cycle estimate, which take a second build and a trace.
    """
    from kinobs.host.generation import generate_code
    from kinobs.simulation import seeded_samples

    progress = progress or silent
    check_compiler(compiler, find_target(target))  # a misspelling should not wait for the generator
    options = find_target(target).suited(options)
    progress("Generating", 0.0)
    bundle = generate_code(model, options)
    progress("Simulating", 0.0)
    samples = seeded_samples(model, options, seed=seed)
    return bench_bundle(
        bundle, samples, target=target, port=port, compiler=compiler, breakdown=breakdown, progress=progress
    )


def bench_bundle(
    bundle: Bundle,
    samples: Samples,
    *,
    target: str = "host",
    port: str | None = None,
    compiler: str | None = None,
    breakdown: bool = True,
    progress: Progress = silent,
) -> Cost:
    """The cost of a step over the given samples, such as those of a recorded log."""
    progress(f"Compiling for {target}", 0.0)
    with building(find_target(target), bundle, compiler=compiler) as build:
        with serial_line(build.target, port) if port else process_line(build.target, build.firmware) as line:
            connection = Connection(build.target, build.interface, line)
            measurement = connection.measure(samples, progress)
            cost = replace(_cost(connection, samples, measurement), compiler=compiler)
        if not build.target.is_host:
            cost = _with_memory(cost, build, measurement)
        if breakdown and not port and measurement.costs is not None:
            progress("Timing the phases", 0.0)
            cost = replace(cost, phase_shares=_phase_shares(build, samples))
            cost = replace(cost, cycles_estimate=_estimated_cycles(build, samples, cost.instructions_mean))
    return cost


def _cost(connection: Connection, samples: Samples, measurement: Measurement) -> Cost:
    interface = connection.interface
    return Cost(
        model=interface.name,
        target=connection.target.name,
        filter=interface.filter,
        precision=interface.precision,
        step_s=interface.step,
        steps=len(samples),
        ram_bytes=connection.struct_bytes,
        **({} if measurement.costs is None else _timing(connection, samples, measurement.costs)),
    )


def _timing(connection: Connection, samples: Samples, costs: Floats) -> dict[str, Any]:
    unit = connection.target.counter
    if unit == "seconds":
        return {"seconds_mean": _quickest_mean(connection, samples)}
    return {
        f"{unit}_mean": round(float(costs.mean()), 1),
        f"{unit}_max": int(costs.max()),
        f"{unit}_recovery": _recovery_cost(connection, samples),
    }


def _quickest_mean(connection: Connection, samples: Samples) -> float:
    """The quickest of several replays is the one that other programs disturbed least."""
    means = []
    for _ in range(_HOST_REPEATS):
        connection.restart()
        if (costs := connection.measure(samples).costs) is not None:
            means.append(float(costs.mean()))
    return min(means)


def _recovery_cost(connection: Connection, samples: Samples) -> int | None:
    """The worst step while the sensors read nonsense, if that makes the filter start again."""
    wild = samples[:_DISTURBED_STEPS]
    swing = 100 * (1 + np.abs(wild.sensors).max(axis=0))
    noise = np.random.default_rng(0).uniform(-1, 1, wild.sensors.shape)
    measurement = connection.measure(replace(wild, sensors=swing * noise))
    recovered = (measurement.estimates.status & Status.DIVERGED.value).any()
    return int(measurement.costs.max()) if recovered and measurement.costs is not None else None


def _with_memory(cost: Cost, build: Build, measurement: Measurement) -> Cost:
    image = read_image(build.target, build.observer_alone)
    return replace(
        cost,
        flash_bytes=image.flash_bytes,
        ram_bytes=cost.ram_bytes + image.ram_bytes,
        stack_bytes=stack_bound(image, f"{build.interface.prefix}_step"),
        stack_measured_bytes=measurement.stack_bytes,
    )


def _phase_shares(build: Build, samples: Samples) -> dict[str, float] | None:
    with process_line(build.target, build.phased_firmware) as line:
        ticks = np.maximum(Connection(build.target, build.interface, line).measure(samples).phase_ticks, 0)
    return dict(zip(PHASES, (ticks / ticks.sum()).round(3).tolist(), strict=True)) if ticks.any() else None


def _estimated_cycles(build: Build, samples: Samples, instructions_mean: float | None) -> int | None:
    """Tracing is slow, so the first steps give the cycles per instruction for all."""
    if not build.target.cycle_model or instructions_mean is None:
        return None
    firmware = read_image(build.target, build.firmware)
    steps = 2 * build.interface.covariance_steps + int(_TRACED_INSTRUCTIONS / instructions_mean)
    trace = trace_steps(build, firmware, samples[:steps])
    return round(instructions_mean * cortex_m4_cycles(firmware.instructions, trace) / len(trace)) if trace else None
