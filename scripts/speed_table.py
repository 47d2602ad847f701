"""Prints what a step costs on the emulated Cortex-M4F, beside its limit and the yardsticks, with its accuracy.

The yardsticks and most machines are in the folder of shared files. The linkages' yardstick is always measured. That of
the arms is measured with --pinocchio, and is otherwise the recorded one.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import numpy as np
import pandas as pd

import kinobs
from kinobs import Options
from kinobs.bench import bench_bundle
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.loading.modelfile import ModelSource
from kinobs.loading.settings import read_options
from kinobs.simulation import Truth, true_motion
from kinobs_codegen.interface import Bundle
from parallel_machines import delta, model_of
from random_arms import YARDSTICK, random_arm, random_urdf
from step_costs import PROTOCOL
from support import SHARED

MACHINES = SHARED / "cases" / "machines"
EXACT = Options(exact_model=True)
HEUN = replace(EXACT, integrator="heun")
PLAIN = replace(EXACT, integrator="rk4", precision="double", covariance_step=0)
"""An EKF with none of the short cuts in F."""
ARMS = {
    "ur5": ("ur_description/urdf/ur5_robot.urdf", 14_822, 11_100, 4_900),
    "xarm7": ("xarm_description/urdf/xarm7.urdf", 28_432, 21_300, 9_400),
}
"""Each one's file in example-robot-data, its recorded yardstick, its limit, and that of its cheapest observer."""
HEADINGS = (
    "Case | Mean | Worst | Limit | Met | Yardstick | Cycles | Flash, KiB | RAM and stack, KiB | Generation, s | "
    "Error over its deviation | Error over the yardstick's, or the plain EKF's"
)


@dataclass(frozen=True)
class Row:
    name: str
    model: ModelSource
    options: Options
    limit: float
    """Of the mean step, or of the worst."""
    limits_worst: bool = False
    duration: float | None = None
    is_compared: bool = False
    """With the plain EKF, in accuracy."""


def rows() -> Iterator[Row]:
    for name, (_, _, limit, least) in ARMS.items():
        yield Row(name, MACHINES / f"{name}.toml", HEUN, limit, is_compared=True)
        yield Row(f"{name} cheapest", MACHINES / f"{name}.toml", EXACT, least, is_compared=True)
    for name, limit in (("ekf", 1_785), ("ukf", 3_380)):
        yield Row(f"five_bar {name}", "five_bar", replace(HEUN, filter=name, values=PROTOCOL), limit)
    yield Row("delta", model_of(delta()), EXACT, 15_000, duration=0.5)
    yield Row("stewart", MACHINES / "stewart.toml", EXACT, 50_000, duration=0.5)
    yield Row("arm6", MACHINES / "arm6.toml", EXACT, 80_000, is_compared=True)
    yield Row("tumbler", MACHINES / "tumbler.toml", EXACT, 55_000, limits_worst=True, duration=3)
    yield Row("car", "car", Options(), 60_000, duration=0.5)
    yield Row("motorcycle", "motorcycle", Options(), 40_000, duration=0.5)
    for seed, count in enumerate(YARDSTICK):
        yield Row(f"random {seed}", random_arm(seed), HEUN, 0.75 * count)


def printed_json(*command: str | Path) -> dict[str, float]:
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return dict(json.loads(text[text.index("{") :]))


def yardstick(row: Row, arguments: argparse.Namespace, folder: Path) -> dict[str, float]:
    kind, _, detail = row.name.partition(" ")
    if kind == "five_bar":
        return printed_json(sys.executable, SHARED / "baselines" / "linkages.py", kind, detail, "by-hand")
    if kind == "random":
        (urdf := folder / "arm.urdf").write_text(random_urdf(int(detail)), encoding="utf-8")
        recorded = YARDSTICK[int(detail)]
    elif row.name in ARMS:
        urdf, recorded = arguments.robots and arguments.robots / ARMS[kind][0], ARMS[kind][1]
    else:
        return {}
    if arguments.pinocchio and urdf:
        return printed_json(arguments.pinocchio, SHARED / "baselines" / "arms.py", urdf)
    return {"instructions_mean": recorded}


def cheapest_options(row: Row, folder: Path) -> Options:
    search = [
        "compare",
        str(row.model),
        "--exact-model",
        "--cheapest",
        "--filters",
        "ekf",
        "--runs",
        "3",
        "--jobs",
        "1",
    ]
    command = [sys.executable, "-m", "kinobs", *search, "--out", str(path := folder / f"{row.name}.toml")]
    subprocess.run(command, check=True, capture_output=True)
    return replace(read_options(path), exact_model=True)


def errors(bundle: Bundle, truth: Truth) -> pd.DataFrame:
    """For each state with a truth, the RMS of its error and of its deviation, without the first fifth of the run."""
    found, start = load_bundle(bundle).replay(truth.samples()), len(truth.time) // 5
    pairs = {
        state.name: (found[state.name] - truth.values[state.name], found[f"{state.name}_std"])
        for state in bundle.interface.states
        if state.name in truth.values
    }
    columns = {name: np.sqrt(np.mean(np.square(pair)[:, start:], axis=1)) for name, pair in pairs.items()}
    return pd.DataFrame(columns, index=["error", "std"]).T


def benchmark_error(options: Options) -> float:
    """The angles' RMS error after 2 s on the toolbox's log, as the yardstick scores it."""
    log = pd.read_csv(path := SHARED / "data" / "linkages" / "five_bar.csv")
    found, is_late = kinobs.run("five_bar", path, options), log["t_s"] > 2
    return float(np.mean([np.sqrt(np.mean((found[z] - log[f"ref_{z}"])[is_late] ** 2)) for z in ("z1", "z2")]))


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def measure(row: Row, arguments: argparse.Namespace, folder: Path) -> list[str]:
    model = kinobs.load(row.model)
    options = cheapest_options(row, folder) if row.name.endswith("cheapest") else row.options
    began = time.process_time()
    bundle = generate_code(model, options)
    seconds, truth = time.process_time() - began, true_motion(model, options, duration=row.duration)
    cost = bench_bundle(bundle, truth.samples(), target="cortex-m4f").figures()
    own, other = errors(bundle, truth), yardstick(row, arguments, folder)
    ratio = benchmark_error(options) / other["rmse_after_2s"] if "rmse_after_2s" in other else None
    if row.is_compared:
        ratio = geometric_mean(own["error"] / errors(generate_code(model, PLAIN), truth)["error"])
    mean, worst = cost["instructions_mean"], cost["instructions_max"]
    return [
        row.name,
        f"{mean:,.0f}",
        f"{worst:,.0f}",
        f"{row.limit:,.0f}" + ", worst" * row.limits_worst,
        "yes" if (worst if row.limits_worst else mean) <= row.limit else "no",
        f"{other['instructions_mean']:,}" if other else "",
        f"{cost['cycles_estimate']:,}",
        f"{cost['flash_bytes'] / 1024:.0f}",
        f"{(cost['ram_bytes'] + cost['stack_bytes']) / 1024:.1f}",
        f"{seconds:.1f}",
        f"{geometric_mean(own['error'] / own['std']):.2f}",
        "" if ratio is None else f"{ratio:.3f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="only these, such as ur5, 'ur5 cheapest' or 'random 3'")
    parser.add_argument("--pinocchio", type=Path, help="a Python that has Pinocchio with CasADi, from conda-forge")
    parser.add_argument("--robots", type=Path, help="the folder `robots` of example-robot-data, for ur5 and xarm7")
    arguments, every = parser.parse_args(), list(rows())
    for name in sorted(set(arguments.cases) - {row.name for row in every}):
        parser.error(f"there is no case '{name}'; there is {', '.join(row.name for row in every)}")
    print(f"| {HEADINGS} |\n" + "|---" * (HEADINGS.count("|") + 1) + "|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for row in (row for row in every if row.name in arguments.cases or not arguments.cases):
            print(f"| {' | '.join(measure(row, arguments, Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main()
