"""Fits a race car's tunable parameters and stated process noise to the sideslip in the first half of a log.

    python scripts/fit_race_cars.py race_car_planar part1.csv

The second half is scored once, after the fit. The values that it prints go into the example.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

import kinobs
from kinobs.host.recordings import read_recording

OFFSETS = {"steering_offset": 0.01, "ay_offset": 0.3}
"""These move by steps of the given size; the others, being positive, by factors."""
PRIOR = 0.02
"""In degrees of RMSE: what it costs to move a parameter by a factor of e. Noise moves ten times as easily."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("log", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--only", nargs="+", help="the values to fit; by default all")
    arguments = parser.parse_args()
    model, observer = kinobs.load(arguments.model), kinobs.build(arguments.model)
    samples = read_recording(arguments.log, observer.interface).samples
    table = np.genfromtxt(arguments.log, delimiter=",", names=True)
    reference, half = np.interp(samples.time, table["t_s"], table["ref_sideslip_rad"]), len(samples) // 2

    def errors(values, count):
        observer.set(values)
        observer.reset()
        return np.degrees(observer.replay(samples[:count])["sideslip"] - reference[:count])

    start = {name: observer.parameters[name] for name in arguments.only or adjustable(model, observer)}
    values = fit(lambda values: errors(values, half), start, arguments.rounds)
    for name, value in values.items():
        print(f"{name} = {value:.4g}")
    for name, part in zip(("first", "second"), np.split(errors(values, len(samples)), [half]), strict=True):
        print(f"{name} half: {np.sqrt(np.mean(part**2)):.3f} deg")


def adjustable(model, observer):
    names = [name for name, parameter in model.parameters.items() if parameter.tunable]
    for name in model.observer.process_noise:
        own = (f"{stem}_process_noise" for stem in (name, name.removesuffix("_rate"), name.removesuffix("_speed")))
        names += [each for each in own if each in observer.parameters][:1]
    return names


def fit(errors, start, rounds):
    weights = np.array([PRIOR / (10 if name.endswith("_noise") else 1) for name in start])

    def moved(moves):
        pairs = zip(start.items(), moves, strict=True)
        return {key: old + move * OFFSETS[key] if key in OFFSETS else old * np.exp(move) for (key, old), move in pairs}

    def residuals(shifted):
        found = errors(moved(shifted - 1))  # SciPy sizes its first step by the start, so that is ones
        return np.concatenate([found / np.sqrt(len(found)), weights * (shifted - 1)])

    def slopes(shifted):
        here, nudge = residuals(shifted), 0.01  # single precision and the gate make smaller steps noisy
        return np.column_stack([(residuals(shifted + nudge * step) - here) / nudge for step in np.eye(len(start))])

    return moved(least_squares(residuals, np.ones(len(start)), slopes, x_scale=0.1, max_nfev=rounds).x - 1)


if __name__ == "__main__":
    main()
