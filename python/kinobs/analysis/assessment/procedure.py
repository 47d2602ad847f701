"""Builds the observers and the plant, and spreads the machines over the workers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kinobs.analysis.assessment import outcome
from kinobs.analysis.assessment.budget import RUNS_PER_GROUP, budget_of
from kinobs.analysis.assessment.faults import WRONG_START, Fault, faults_of
from kinobs.analysis.assessment.machines import BLEW_UP, PLANT_LOOP, TRUE, Fleet, Population
from kinobs.analysis.assessment.outcome import Assessment, LostMachine, OptionalSensor
from kinobs.analysis.assessment.population import population_of
from kinobs.analysis.assessment.requirements import judge, read_requirements
from kinobs.analysis.assessment.trials import BINS, Score, Trial, observe, score, try_fault
from kinobs.analysis.comparison.workers import Workers, open_workers
from kinobs.analysis.verification.delivered import read_bundle
from kinobs.host.building import compiled_library, load_bundle
from kinobs.host.generation import observer_bundle
from kinobs.host.recordings import is_settled
from kinobs.loading.modelfile import ModelSource, load
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.interface import Bundle, Interface
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import System

Result = TypeVar("Result")
MACHINES, FEWEST_MACHINES = 200, 20
MOST_WORK = 1e9
"""Of all the machines by default, and of a budget's sources if they are taken singly. A run's work is its steps
times the square of the observer's states, so that the figures do not depend on the computer's speed."""
MACHINES_PER_TRIAL, MACHINES_PER_BUDGET, MACHINES_PER_TASK = 10, 50, 10
"""Each fault is tried on one machine in ten, and the budget on one in fifty."""
LONGEST_REST, REST_PER_DURATION = 30.0, 5.0
MOST_STEPS = 2_000_000


def assess(
    model: ModelSource,
    options: Options = DEFAULTS,
    *,
    machines: int | None = None,
    duration: float | None = None,
    rest: float | None = None,
    skip: float | None = None,
    require: Sequence[str] = (),
    bundle: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """The observer's errors, honesty and fault coverage, on machines that are drawn from the model's tolerances.

    `bundle` is a folder that `generate` wrote, whose C is then assessed. `require` has limits such as "misleading=1%".
    By default there are 200 machines, and fewer of a large model.
    """
    model = load(model)
    if machines is not None and machines < 1:
        raise KinobsError(f"must be 1 or more, but is {machines}", "--machines")
    with located(file=model.file), open_workers(jobs, scheduler, progress or silent) as workers:
        system = resolve(with_options(model, options))
        duration, rest, skip = run_times(system, duration, rest, skip)
        built, population, optional = _build(workers, system, model, options, bundle)
        interface, faults = built.bundle.interface, faults_of(built.bundle.interface, built.angles)
        requirements = read_requirements(require, system.scope, _scored(interface, population), faults)
        others = {name: each.bundle for name, each in optional.items() if isinstance(each, _Built)}
        runs = MOST_WORK / (len(interface.states) ** 2 * duration / system.step)
        count = machines or min(max(int(runs // FEWEST_MACHINES), 1) * FEWEST_MACHINES, MACHINES)
        limits = _Limits(machines is None and count < MACHINES, len(population.sources) > runs)
        study = _Study(population, built.bundle, others, faults, count, seed, duration, rest, skip, limits)
        assessment = _run(workers, study)
    failed = {name: OptionalSensor({}, {}, {}, str(each)) for name, each in optional.items() if name not in others}
    assessment = replace(assessment, optional_sensors=assessment.optional_sensors | failed)
    return replace(assessment, verdicts=[judge(each, assessment) for each in requirements])


def run_times(system: System, duration: float | None, rest: float | None, skip: float | None) -> tuple[float, ...]:
    place, step = "simulation.duration" if duration is None else "--duration", system.step
    if duration is None:
        duration = system.scope.positive(system.model.simulation.duration, "s", place=place)
    if not BINS * step <= duration <= MOST_STEPS * step:
        raise KinobsError(f"must be from {BINS} to {MOST_STEPS:,} steps of {step:g} s, but is {duration:g} s", place)
    rest = min(LONGEST_REST, REST_PER_DURATION * duration, MOST_STEPS * step) if rest is None else rest
    if not 0 <= rest <= MOST_STEPS * step:
        raise KinobsError(f"must be from 0 to {MOST_STEPS:,} steps of {step:g} s, but is {rest:g} s", "--rest")
    if skip is None:  # from the duration, so that it is the same for the machines that rest
        time = np.arange(0, duration + step / 2, step, dtype=float)
        skip = float(time[is_settled(time, None)][0])
    if not 0 <= skip < duration:
        raise KinobsError(f"must be zero or more, and less than the {duration:g} s of a run", "--skip")
    return duration, rest, skip


class _Built(NamedTuple):
    bundle: Bundle
    angles: list[str]
    """Those that can go round, so that their first guess may be anywhere."""


def _build(
    workers: Workers, system: System, model: Model, options: Options, folder: str | Path | None
) -> tuple[_Built, Population, dict[str, Any]]:
    """The observer, the plant, and by optional sensor the observer that has it too, or the reason why there is none."""
    used = [channel.name for channel in system.channels]
    owners = list(dict.fromkeys(channel.owner for channel in system.unused_channels))
    tasks: list[Callable[[], Any]] = [partial(_observer, model, options, folder), partial(_plant, model, options)]
    tasks += [partial(_observer, model, replace(options, sensors=[*used, owner]), None) for owner in owners]
    results = workers.run("Building the observer and the plant", tasks)
    built, population = _unless_failed(results[:2])
    return built, population, dict(zip(owners, results[2:], strict=True))


def _observer(model: Model, options: Options, folder: str | Path | None) -> _Built:
    designed = design(model, options)
    code, monitor = observer_bundle(designed), designed.monitor
    with located(file=str(folder or "")):
        code = code if folder is None else read_bundle(Path(folder), code.interface)
        load_bundle(code)
    free = [k for k in designed.reduced.turns if monitor.angles[k] and k not in monitor.limited_angles]
    return _Built(code, [designed.reduced.names[k] for k in free])


def _plant(model: Model, options: Options) -> Population:
    population = population_of(model, options)
    compiled_library(population.plant, PLANT_LOOP)
    return population


def _unless_failed(results: Sequence[Result | KinobsError]) -> list[Result]:
    for result in results:
        if isinstance(result, KinobsError):
            raise result
    return [result for result in results if not isinstance(result, KinobsError)]


def _scored(interface: Interface, population: Population) -> dict[str, str]:
    """The unit of each estimate that has a truth."""
    true = {signal.name.removeprefix(TRUE) for signal in population.plant.interface.estimates}
    return {signal.name: signal.unit for signal in interface.estimates if signal.name in true}


class _Finding(NamedTuple):
    """Of one machine. One that blew up has no scores."""

    number: int
    rests: bool
    lost: LostMachine | None
    score: Score | None
    optional: dict[str, Score]
    trials: list[Trial]


class _Limits(NamedTuple):
    """What is left out for a large model."""

    has_fewer_machines: bool
    has_groups: bool


@dataclass(frozen=True)
class _Study:
    """All that a worker needs. It compiles the bundles itself if its cache lacks them."""

    population: Population
    observer: Bundle
    optional: dict[str, Bundle]
    faults: list[Fault]
    machines: int
    seed: int
    duration: float
    rest: float
    skip: float
    limits: _Limits

    def _fleet(self) -> Fleet:
        return Fleet(self.population, self.seed, self.duration, self.rest)

    def budget(self, number: int) -> dict[str, Floats]:
        return budget_of(self._fleet(), load_bundle(self.observer), number, self.skip, self.limits.has_groups)

    def findings(self, numbers: range) -> list[_Finding]:
        fleet, observer, found = self._fleet(), load_bundle(self.observer), []
        others = {name: load_bundle(bundle) for name, bundle in self.optional.items()}
        for number in numbers:
            machine = fleet.machine(number)
            motion, rests = fleet.motion(machine), machine.rest_length > 0
            lost = LostMachine(number, motion.ending, float(motion.time[-1])) if motion.ending else None
            if motion.ending == BLEW_UP:
                found.append(_Finding(number, rests, lost, None, {}, []))
                continue
            samples, truth = fleet.read(machine, motion, observer.interface)
            healthy = observe(observer, samples, truth, self.skip)
            optional = {
                name: score(observe(each, *fleet.read(machine, motion, each.interface), self.skip))
                for name, each in others.items()
            }
            random = np.random.default_rng(machine.seed)
            trials = [
                try_fault(observer, self.population, fault, samples, truth, healthy, random)
                for fault in self._faults_for(number)
            ]
            found.append(_Finding(number, rests, lost, score(healthy), optional, list(filter(None, trials))))
        return found

    def _faults_for(self, number: int) -> list[Fault]:
        """They take turns in an order that keeps no step with the rests."""
        share = min(MACHINES_PER_TRIAL, self.machines)
        order = np.random.default_rng([self.seed, number // share, 1]).permutation(share)
        return self.faults[order[number % share] :: share]


def _run(workers: Workers, study: _Study) -> Assessment:
    numbers, interface = range(study.machines), study.observer.interface
    tasks = [partial(study.findings, numbers[k : k + MACHINES_PER_TASK]) for k in numbers[::MACHINES_PER_TASK]]
    findings = [each for part in _unless_failed(workers.run("Running the machines", tasks)) for each in part]
    scores, lost = {each.number: each.score for each in findings if each.score}, [f.lost for f in findings if f.lost]
    if not scores:
        cause = f"every machine blew up, the first after {lost[0].time:g} s; steady it by feedback in the signals"
        raise KinobsError(f"{cause}, or give a shorter simulation.step", "simulation")
    count = math.ceil(study.machines / MACHINES_PER_BUDGET)
    budgets = _unless_failed(workers.run("Finding the budget", [partial(study.budget, k) for k in [*scores][:count]]))
    estimates = outcome.estimate_results(interface, scores, {each.number for each in findings if each.rests}, budgets)
    trials = {fault: [t for each in findings for t in each.trials if t.fault == fault] for fault in study.faults}
    channels = [signal.name for signal in interface.inputs + interface.sensors]
    alarms = outcome.mean_of([each.false_alarms for each in scores.values()])
    histories = [f.score.history * (np.nan if f.rests or f.lost else 1.0) for f in findings if f.score]
    return Assessment(
        interface,
        study.machines,
        study.seed,
        study.duration,
        study.rest,
        estimates,
        [outcome.fault_result(fault, each, list(estimates)) for fault, each in trials.items() if each],
        dict(zip(channels, alarms.tolist(), strict=True)),
        {name: outcome.optional_sensor([f.optional[name] for f in findings if f.score]) for name in study.optional},
        lost,
        _notes(
            study, list(estimates), [fault for fault, each in trials.items() if not each and fault.kind != WRONG_START]
        ),
        np.sqrt(outcome.mean_of(histories)),
    )


def _notes(study: _Study, scored: list[str], untried: list[Fault]) -> list[str]:
    notes = []
    if study.limits.has_fewer_machines:
        notes.append(
            f"The model is large, so {study.machines} machines were drawn and not {MACHINES}. "
            "Rare errors may be missed, and each fault has few trials; --machines asks for more."
        )
    if study.limits.has_groups:
        notes.append(
            f"The budget takes the {len(study.population.sources)} tolerances in groups, such as bodies.*.mass. "
            f"It leaves out which member matters, and is rough for a group of more than {RUNS_PER_GROUP}."
        )
    if study.population.is_hand_tuned:
        notes.append(
            "The model gives its own process noise, so its observer allows for no default tolerances. "
            "The machines have them all the same; --exact-model leaves them out."
        )
    if not study.population.sources:
        notes.append("The machines have no tolerances: they differ only in their starts, noise and estimated values.")
    if unscored := [signal.name for signal in study.observer.interface.estimates if signal.name not in scored]:
        notes.append(f"These have no true value, and are not scored: {', '.join(unscored)}.")
    if untried:
        notes.append(f"No machine gave a trial of these faults: {', '.join('.'.join(each) for each in untried)}.")
    return notes
