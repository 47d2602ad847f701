"""Rides drawn at random, on a class B road and under a rider who is 25 kg off. Run it to print the figures."""

import sys
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

import kinobs
from kinobs.loading.modelfile import read_tables

HELD_OUT = {"winding": range(300, 320), "eight": range(320, 340)}
SECONDS, SETTLING = 20, 2000


class Score(NamedTuple):
    """Of the roll, after the steps of `SETTLING`."""

    rms_degrees: float
    within_3_sigma: float
    valid: float
    median_std_degrees: float


def winding_path(random, speed, lateral, seconds):
    """Bends to either side that last 3 to 7 s, and of which some are too tight for that speed."""
    knots, curvatures, side = [0.0, 1.5], [0.0, 0.0], random.choice([-1, 1])
    while knots[-1] < seconds:
        side *= random.choice([-1, -1, -1, 1])
        knots += (knots[-1] + np.cumsum([random.uniform(2, 3), random.uniform(1, 4)])).tolist()
        curvatures += [side * random.uniform(0.2, 1.4) * lateral / speed**2] * 2
    along = np.linspace(0, speed * seconds, 1000)
    heading = cumulative_trapezoid(np.interp(along / speed, knots, curvatures), along, initial=0)
    return cumulative_trapezoid(np.column_stack([np.cos(heading), np.sin(heading)]), along, axis=0, initial=0)


def drawn_ride(seed, example="motorcycle", kind="winding"):
    """On a plane tilted by up to 5 % each way.

    A winding road takes 10 to 30 m/s and 3 to 8 m/s², and every fourth starts from rest. A figure of eight has a radius
    of 18 to 35 m, takes 4 to 9 m/s², and starts from rest in every other pair of seeds.
    """
    random, tables = np.random.default_rng(seed), read_tables(example)
    speed, lateral, (slope, bank) = random.uniform(10, 30), random.uniform(3, 8), random.uniform(-0.05, 0.05, 2)
    tables["assemblies"]["road"] = {"type": "road", "roughness": "B", "seed": seed, "slope": slope, "bank": bank}
    tables["assemblies"]["machine"]["road"] = "road"
    tables["simulation"]["parameters"] = {"torso_mass": 33.68 + (25 if seed % 2 else -25)}
    torso = (random.uniform(-0.1, 0.4), 0.1)
    if kind == "eight":
        radius, lateral, standing = random.uniform(18, 35), lateral + 1, 2.0 * (seed % 4 < 2)
        path, speed = f"eight:{radius}", np.sqrt(lateral * radius)
    else:
        path, standing = winding_path(random, speed, lateral, SECONDS), float(seed % 8 in (0, 3))
    done = kinobs.ride(tables, path, kinobs.Style(speed=speed, lateral=lateral, standing=standing, torso=torso))
    assert not done.fall, done.fall
    return done.truth


def score(observer, truth, seed):
    observer.reset()
    found = observer.replay(truth.samples(seed))
    errors, stds = np.degrees([found["roll"] - truth.values["roll"], found["roll_std"]])[:, SETTLING:]
    shares = np.mean([np.abs(errors) <= 3 * stds, found["roll_valid"][SETTLING:]], axis=1)
    return Score(float(np.sqrt(np.mean(errors**2))), *shares.tolist(), float(np.median(stds)))


def with_saved_biases(example, earlier, seed):
    """An observer that has kept what it learned of the same gyros on an earlier ride."""
    observer = kinobs.build(example)
    found = observer.replay(earlier.samples(seed))
    for bias in (f"imu_g{axis}_bias" for axis in "xyz"):
        observer.set({f"{bias}_initial": found[bias][-1], f"{bias}_initial_std": found[f"{bias}_std"][-1]})
    return observer


if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else "motorcycle"
    for kind, seeds in HELD_OUT.items():
        for seed in seeds:
            print(kind, seed, score(kinobs.build(name), drawn_ride(seed, name, kind), seed))
