"""The cases whose instructions on the emulated Cortex-M4F are recorded, and how each is measured."""

import json
from functools import cache

import kinobs
from kinobs.bench import bench_bundle
from kinobs.host.generation import generate_code
from kinobs.simulation import seeded_samples
from support import ROOT

RECORD = ROOT / "tests" / "instruction_counts.json"
PROTOCOL = {"g": 8.81, "start_error": 0.19635}
BENCHMARK = [f"{example} {name}" for example in ("four_bar", "five_bar") for name in ("ekf", "ukf")]
EXAMPLE_STEPS = 100


def recorded():
    return json.loads(RECORD.read_text(encoding="utf-8"))


def cost(model, options, steps=None):
    model = kinobs.load(model)
    bundle = generate_code(model, options)
    samples = seeded_samples(model, options, duration=steps and steps * bundle.interface.step)
    return bench_bundle(bundle, samples, target="cortex-m4f", breakdown=False)


@cache
def cost_of(case):
    """A case of the benchmark over its whole run, or an example as it is over its first steps."""
    if case in BENCHMARK:
        example, name = case.split()
        return cost(example, kinobs.Options(filter=name, values=PROTOCOL, exact_model=True))
    return cost(case, kinobs.Options(), EXAMPLE_STEPS)
