"""Builds every variant, runs them all on the same runs, and measures their cost."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from kinobs.analysis.comparison.drawn import Drawn
from kinobs.analysis.comparison.outcome import Comparison, Row
from kinobs.analysis.comparison.scoring import RunScore, score_run
from kinobs.analysis.comparison.search import search
from kinobs.analysis.comparison.sources import Logged, RunSource, Simulated
from kinobs.analysis.comparison.variants import Variant, variants
from kinobs.analysis.comparison.workers import Result, Workers, open_workers
from kinobs.bench import bench_bundle
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.host.recordings import Logs, Recording, read_recordings
from kinobs.loading.modelfile import ModelSource, load
from kinobs.simulation import true_motion
from kinobs.support.progress import Progress, silent
from kinobs.targets.cost import Cost, check_budget
from kinobs.targets.target import find_target
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.interface import Bundle, Interface
from kinobs_codegen.model.model import Model
from kinobs_codegen.options import DEFAULTS, Options

RUNS = 20
_RUNS_PER_TASK = 10
_COSTED_STEPS = 2000
_USUAL_TARGET = "cortex-m4f"

_Runs = tuple[list[tuple[RunSource, Sequence[int]]], Recording]
"""Batches of seeds, and the first run."""


@dataclass(frozen=True)
class _Group:
    """Variants that share their runs."""

    bundles: dict[int, Bundle]
    """By the variant's place among all."""
    batches: list[tuple[RunSource, Sequence[int]]]
    example: Recording


def compare(
    model: ModelSource,
    logs: Logs | None = None,
    options: Options = DEFAULTS,
    *,
    filters: Sequence[str] = (),
    integrators: Sequence[str] = (),
    formulations: Sequence[str] = (),
    steps: Sequence[float | str] = (),
    sensor_sets: Sequence[Sequence[str]] = (),
    cheapest: bool = False,
    budget: Mapping[str, float] | None = None,
    score: Sequence[str] = (),
    skip: float | None = None,
    runs: int | None = None,
    duration: float | None = None,
    drawn: bool = False,
    seed: int = 0,
    target: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Every combination of the choices, on the logs or else on simulated runs. docs/tuning.md explains the rest."""
    model, (target, notes) = load(model), _target(target)
    options = find_target(target).suited(options)
    check_budget(budget := budget or {})
    if logs is not None and (drawn or runs or duration):
        raise KinobsError("--runs, --duration and --drawn are for simulated runs; leave them out, or the logs")
    axes: dict[str, Sequence[Any]] = {"filter": filters, "integrator": integrators, "formulation": formulations}
    axes |= {"step": steps, "sensors": sensor_sets}
    with located(file=model.file):
        compared = variants(model, options, axes)
    simulate = partial(_simulated, model, duration=duration, drawn=drawn, seeds=range(seed, seed + (runs or RUNS)))
    source = "logs" if logs is not None else "drawn" if drawn else "simulation"
    with open_workers(jobs, scheduler, progress or silent) as workers:
        trials = _Trials(workers, model, logs, simulate, score, skip, target)

        def judge(more: Sequence[Variant]) -> Comparison:
            trials.add(more)
            sources = [(each, len(batch)) for each, batch in trials.first.batches]
            logged = [note for each, _ in sources if isinstance(each, Logged) for note in each.recording.notes]
            interface, count = next(iter(trials.first.bundles.values())).interface, sum(size for _, size in sources)
            found = Comparison(interface, source, count, target, trials.scored, trials.rows, notes + logged)
            return replace(found, budget=budget, is_search=cheapest)

        return search(model, options, axes, judge) if cheapest else judge(compared)


@dataclass
class _Trials:
    """Variants that are added later meet the same runs, and are scored by the same estimates."""

    workers: Workers
    model: Model
    logs: Logs | None
    simulate: Callable[[Options], _Runs]
    asked: Sequence[str]
    skip: float | None
    target: str
    rows: list[Row] = field(default_factory=list)
    scored: dict[str, str] = field(default_factory=dict)
    first: _Group = field(init=False)
    _runs: dict[object, _Runs] = field(default_factory=dict)

    def add(self, compared: Sequence[Variant]) -> None:
        built = self.workers.run("Building", [partial(_build, self.model, variant.options) for variant in compared])
        shared = _sharing_runs(compared, built)
        if not shared and not self.rows:
            _succeeded(built[0])
        new = {key: min(bundles) for key, bundles in shared.items() if key not in self._runs}
        if self.logs is None:
            tasks = [partial(self.simulate, compared[index].options) for index in new.values()]
            self._runs.update(zip(new, map(_succeeded, self.workers.run("Simulating", tasks)), strict=True))
        else:
            self._runs.update({key: _logged(self.logs, shared[key][index].interface) for key, index in new.items()})
        groups = [_Group(bundles, *self._runs[key]) for key, bundles in shared.items()]
        if not self.rows:
            self.first, self.scored = groups[0], _scored(groups, self.asked)
        self.rows = self.rows + _rows(self.workers, compared, built, groups, list(self.scored), self.skip, self.target)


def _target(name: str | None) -> tuple[str, list[str]]:
    target = find_target(name or _USUAL_TARGET)
    if name or all(map(shutil.which, [f"{target.toolchain}gcc", *target.emulator[:1]])):
        return name or _USUAL_TARGET, []
    return "host", [f"The cost is this computer's time. --target {_USUAL_TARGET} says what to install for better."]


def _build(model: Model, options: Options) -> Bundle:
    bundle = generate_code(model, options)
    load_bundle(bundle)  # into the cache, where the runs find it
    return bundle


def _sharing_runs(
    compared: Sequence[Variant], built: Sequence[Bundle | KinobsError]
) -> dict[object, dict[int, Bundle]]:
    found: dict[object, dict[int, Bundle]] = {}
    for index, (variant, bundle) in enumerate(zip(compared, built, strict=True)):
        if isinstance(bundle, Bundle):
            found.setdefault(variant.runs_key, {})[index] = bundle
    return found


def _succeeded(result: Result | KinobsError) -> Result:
    if isinstance(result, KinobsError):
        raise result
    return result


def _simulated(model: Model, options: Options, duration: float | None, drawn: bool, seeds: range) -> _Runs:
    truth = true_motion(model, options, duration=duration)
    source: RunSource = Drawn(model, options, truth.samples()) if drawn else Simulated(truth)
    batches = [seeds[first : first + _RUNS_PER_TASK] for first in range(0, len(seeds), _RUNS_PER_TASK)]
    return [(source, batch) for batch in batches], next(source.runs(seeds))


def _logged(logs: Logs, interface: Interface) -> _Runs:
    recordings = read_recordings(logs, interface, with_truth=True)
    known = [name for name in recordings[0].truth if all(name in each.truth for each in recordings)]
    example = replace(recordings[0], truth={name: recordings[0].truth[name] for name in known})
    return [(Logged(each), [0]) for each in recordings], example


def _scored(groups: Sequence[_Group], asked: Sequence[str]) -> dict[str, str]:
    """By default the coordinates that every variant estimates, as far as their truth is known."""
    each = [
        {signal.name: signal.unit for signal in bundle.interface.estimates if signal.name in group.example.truth}
        for group in groups
        for bundle in group.bundles.values()
    ]
    known = {name: unit for name, unit in each[0].items() if all(name in other for other in each)}
    for name in asked:
        if name not in known:
            raise unknown("estimate with a known truth", name, known, "--score")
    interface = next(iter(groups[0].bundles.values())).interface
    rates = {signal.name for signal in interface.estimates if not signal.name.endswith("_phase_rate")}
    return {name: known[name] for name in asked or [name for name in known if f"{name}_rate" in rates] or known}


def _rows(
    workers: Workers,
    compared: Sequence[Variant],
    built: Sequence[Bundle | KinobsError],
    groups: Sequence[_Group],
    scored: Sequence[str],
    skip: float | None,
    target: str,
) -> list[Row]:
    scores: dict[int, list[RunScore]] = {index: [] for index in range(len(compared))}
    tasks = [partial(_score, group.bundles, *batch, scored, skip) for group in groups for batch in group.batches]
    for result in workers.run("Running", tasks):
        for index, score in _succeeded(result):
            scores[index].append(score)
    costings = {
        index: partial(bench_bundle, bundle, group.example.samples[:_COSTED_STEPS], target=target, breakdown=False)
        for group in groups
        for index, bundle in group.bundles.items()
    }
    costs = dict(zip(costings, workers.run(f"Measuring on {target}", list(costings.values())), strict=True))
    if costs and not any(isinstance(cost, Cost) for cost in costs.values()):
        _succeeded(next(iter(costs.values())))
    outcomes = [costs.get(index, bundle) for index, bundle in enumerate(built)]
    return [
        Row.of(variant, scored, scores[index], outcome) if isinstance(outcome, Cost) else Row(variant, str(outcome))
        for index, (variant, outcome) in enumerate(zip(compared, outcomes, strict=True))
    ]


def _score(
    bundles: dict[int, Bundle], source: RunSource, seeds: Sequence[int], scored: Sequence[str], skip: float | None
) -> list[tuple[int, RunScore]]:
    observers = {index: load_bundle(bundle) for index, bundle in bundles.items()}
    return [
        (index, score_run(each, run, scored, skip)) for run in source.runs(seeds) for index, each in observers.items()
    ]
