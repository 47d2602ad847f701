"""What `scripts/timings.py` times: each feature's input, and the ways to use it. Files go to the working folder."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import can
import numpy as np
import scipy.io
import tomlkit

import kinobs
from benchmarks.replays import bare_replay
from kinobs.bench import bench
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.loading.importers.conversion import convert
from kinobs.simulation import true_motion
from random_models import four_bar_row

NEW_FILE = "new.toml"
"""`new` writes over no file, so this one is removed before each command."""
GYRO_DBC = 'VERSION ""\nBO_ 256 RIG: 4 ECU\n SG_ gyro1 : 0|32@1- (1e-6,0) [0|0] "rad/s" ECU\n'


@dataclass(frozen=True)
class Feature:
    name: str
    size: str
    python: Callable[[], object]
    command: str = ""
    c: Callable[[], object] | None = None


def features(scale):
    truth = true_motion("four_bar", duration=25 * scale)
    log = f"log{scale}.csv"
    kinobs.write_log(log, truth.log())
    yield from on_a_model(scale)
    yield from on_a_log(log, truth, scale)
    yield from in_each_format(truth.log(), scale)
    yield from on_many_runs(scale)
    yield from on_a_robot(scale)
    yield from on_large_models(scale)
    yield from on_a_motorcycle(scale)


def on_a_model(scale):
    model, size = f"row{scale}.toml", "one four-bar loop"
    Path(model).write_text(tomlkit.dumps(four_bar_row(scale).model_dump(exclude_unset=True, warnings=False)))
    bundle = generate_code(model)

    def compile_afresh():
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, KINOBS_CACHE=cache):
            load_bundle(bundle)

    yield Feature("generate", size, partial(kinobs.generate, model), f"generate {model} --out c{scale}")
    yield Feature("compile", size, compile_afresh)
    yield Feature(
        "generate an FMU", size, partial(kinobs.write_fmu, model, "m.fmu"), f"generate {model} --fmu --out m.fmu"
    )
    yield Feature("check", size, partial(kinobs.check, model), f"check {model}")
    yield Feature("verify", size, partial(kinobs.verify, model), f"verify {model}")
    yield Feature("tune with no log", size, partial(kinobs.tune, model), f"tune {model} --out out.toml")
    yield Feature("modes", size, partial(kinobs.linearise, model), f"modes {model}")
    yield Feature("bench, host", size, partial(bench, model), f"bench {model}")
    emulated = partial(bench, model, target="cortex-m4f")
    yield Feature("bench, Cortex-M4F", size, emulated, f"bench {model} --target cortex-m4f")


def on_a_log(log, truth, scale):
    observer, samples = kinobs.build("four_bar"), truth.samples()
    size, seconds = f"{len(samples) - 1:,} steps", float(samples.time[-1])
    run, typed = partial(kinobs.run_to_file, "four_bar", log, "out.csv"), f"run four_bar {log} --out out.csv"

    def replay():
        observer.reset()
        observer.replay(samples)

    def step_by_step():
        observer.reset()
        for sensors in samples.sensors:
            observer.step(sensors)

    simulate = partial(kinobs.simulate, "four_bar", duration=seconds)
    yield Feature("simulate", size, simulate, f"simulate four_bar --duration {seconds} --out out.csv")
    yield Feature("replay arrays", size, replay, c=bare_replay(observer, samples))
    yield Feature("step by step", size, step_by_step)
    yield Feature("run, CSV", size, run, typed)
    yield Feature("run with a report", size, partial(run, report="out.html"), f"{typed} --report out.html")
    yield Feature("run, smoothed", size, partial(run, smooth=True), f"{typed} --smooth")
    yield Feature("log", size, partial(kinobs.inspect_log, log), f"log {log}")
    yield Feature("log with a model", size, partial(kinobs.inspect_log, log, "four_bar"), f"log {log} --model four_bar")
    yield Feature("tune", size, partial(kinobs.tune, "four_bar", log), f"tune four_bar {log} --out out.toml")
    identify = partial(kinobs.identify, "four_bar", log, fit=["g"])
    yield Feature("identify", size, identify, f"identify four_bar {log} --fit g --out out.toml")


def in_each_format(log, scale):
    size, stem = f"{len(log['t_s']) - 1:,} steps", f"log{scale}"
    kinobs.write_log(f"{stem}.parquet", log)
    kinobs.write_log(f"{stem}.mf4", log)
    scipy.io.savemat(f"{stem}.mat", {"t" if name == "t_s" else name: column for name, column in log.items()})
    for name, suffix, out in ("Parquet", "parquet", "parquet"), ("MDF", "mf4", "mf4"), ("MATLAB", "mat", "csv"):
        run = partial(kinobs.run_to_file, "four_bar", f"{stem}.{suffix}", f"out.{out}")
        yield Feature(f"run, {name}", size, run, f"run four_bar {stem}.{suffix} --out out.{out}")
    Path("gyro.dbc").write_text(GYRO_DBC)
    for name, suffix in ("candump", "log"), ("ASC", "asc"), ("BLF", "blf"):
        write_frames(f"{stem}.{suffix}", log)
        run = partial(kinobs.run_to_file, "four_bar", kinobs.LogFiles(f"{stem}.{suffix}", "gyro.dbc"), "out.csv")
        yield Feature(f"run, {name}", size, run, f"run four_bar {stem}.{suffix} --dbc gyro.dbc --out out.csv")


def write_frames(path, log):
    with can.Logger(path) as logger:
        for time, count in zip(log["t_s"].tolist(), np.rint(1e6 * log["gyro1"]).astype("<i4"), strict=True):
            frame = {"arbitration_id": 256, "is_extended_id": False, "data": count.tobytes(), "channel": 0}
            logger(can.Message(timestamp=1.7e9 + time, **frame))


def on_many_runs(scale):
    truth, logs = true_motion("quarter_car"), [f"run{seed}.csv" for seed in range(5 * scale)]
    for seed, log in enumerate(logs):
        kinobs.write_log(log, truth.log(seed))
    size = f"{len(logs)} runs of `quarter_car`"
    yield Feature(
        "validate", size, partial(kinobs.validate, "quarter_car", logs), f"validate quarter_car {' '.join(logs)}"
    )
    runs = 20 * scale
    compare = partial(kinobs.compare, "four_bar", filters=["ekf", "ukf"], runs=runs, target="host", jobs=1)
    typed = f"compare four_bar --filters ekf,ukf --runs {runs} --target host --jobs 1"
    yield Feature("compare two filters", f"{runs} runs", compare, typed)
    cheapest = partial(kinobs.compare, "four_bar", cheapest=True, runs=runs, jobs=1)
    typed = f"compare four_bar --cheapest --runs {runs} --jobs 1 --out out.toml"
    yield Feature("compare --cheapest", f"{runs} runs", cheapest, typed)
    assess = partial(kinobs.assess, "four_bar", machines=runs, jobs=1)
    yield Feature("assess", f"{runs} machines", assess, f"assess four_bar --machines {runs} --jobs 1")


def on_a_robot(scale):
    links = range(1, 1 + 6 * scale)
    axes = ["1 0 0", "0 1 0", "0 0 1"]
    inertial = '<inertial><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01"/></inertial>'
    urdf = "".join(
        f'<link name="l{k}">{inertial}</link><joint name="q{k}" type="continuous"><parent link="l{k - 1}"/>'
        f'<child link="l{k}"/><origin xyz="0 .1 .2"/><axis xyz="{axes[k % 3]}"/></joint>'
        for k in links
    )
    mjcf = "".join(f'<body pos="0 .1 .2"><joint axis="{axes[k % 3]}"/><geom size=".05"/>' for k in links)
    texts = {
        "URDF": f'<robot name="arm"><link name="l0"/>{urdf}</robot>',
        "MJCF": f"<mujoco><worldbody>{mjcf}{'</body>' * len(links)}</worldbody></mujoco>",
    }
    for name, text in texts.items():
        (path := Path(f"arm{scale}.{name.lower()}")).write_text(text)
        yield Feature(f"import {name}", f"{len(links)} links", partial(convert, path), f"new {path} {NEW_FILE}")


def on_large_models(scale):
    for name, model in ("car", "car"), ("stewart", shutil.copy(Path(__file__).with_name("stewart.toml"), ".")):
        simulate, typed = partial(kinobs.simulate, model, duration=scale), f"simulate {model} --duration {scale}"
        yield Feature(f"simulate `{name}`", f"{scale} s", simulate, f"{typed} --out out.csv")


def on_a_motorcycle(scale):
    spacing, path, drive = 0.02 / scale, f"straight:{12 * scale}", f"drive{scale}.csv"
    geometry = partial(kinobs.geometry, "motorcycle", spacing=spacing)
    yield Feature("geometry", f"rows {1000 * spacing:g} mm apart", geometry, f"geometry motorcycle --spacing {spacing}")
    ride = partial(kinobs.ride, "motorcycle", path)
    yield Feature("ride", f"{scale} s", ride, f"ride motorcycle --path {path} --out out.csv")
    time = np.arange(1000 * scale) / 1000
    positions = {"front_vertical": 0.01 * np.sin(10 * time)}
    kinobs.write_log(drive, {"t_s": time} | positions)
    typed = f"rig motorcycle --drive {drive} --out out.csv"
    yield Feature("rig", f"{scale} s", lambda: kinobs.DurabilityRig("motorcycle").play(positions), typed)
