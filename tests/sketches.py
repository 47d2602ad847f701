"""Small models written inside a test, and the reference's view of them."""

import tomllib
import zipfile
from pathlib import Path

import numpy as np

from kinobs.analysis.verification import verify
from kinobs.loading.modelfile import assemble
from kinobs.reference.reduced import Reduced
from kinobs.simulation.plant import plant_of
from kinobs.support.samples import Samples
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.model.model import Model, Output
from kinobs_codegen.options import Options
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import values_of


def sketch(text):
    """The model in TOML text. Unless that says otherwise, it is exact, with steps of 10 ms and 10 m/s² along -y."""
    table = tomllib.loads(text)
    observer = {"step": 0.01, "exact_model": True, **table.get("observer", {})}
    return Model.from_table({"gravity": [0, -10], **table, "observer": observer})


def as_released(example):
    """An example as version 0.1.0 had it, with noise settings that were tuned with the truth in view."""
    file = zipfile.Path(Path(__file__).with_name("releases") / "0.1.0.zip") / "examples" / f"{example}.toml"
    return assemble({"name": example, **tomllib.loads(file.read_text(encoding="utf-8"))})


def reduced_of(model):
    system = resolve(model)
    return Reduced(system, choose_freedoms(system))


def at_start(model, *expressions, **start):
    """The values at t = 0 of expressions in the model's language, and of its sensors by name."""
    outputs = {f"probe{i}": Output(value=text) for i, text in enumerate(expressions) if text not in model.sensors}
    plant = plant_of(model.but(outputs=outputs, start=model.start | start))
    arguments = plant.start, values_of(plant.system.inputs), [], 0.0
    found = dict(zip((output.value for output in outputs.values()), plant.reduced.outputs(*arguments), strict=True))
    found |= zip((channel.name for channel in plant.system.channels), plant.reduced.measure(*arguments), strict=True)
    return [found[text] for text in expressions]


def assert_within(found, expected, limit):
    """`pytest -rP` shows the measured figure."""
    error = np.abs(np.subtract(found, expected)).max()
    print(f"largest error {error:.1e}, limit {limit:g}")
    assert error <= limit


def assert_verified(model, **options):
    verification = verify(model, Options(**options))
    assert [check for check in verification.checks if not check.passed] == []
    return verification


def samples_of(step, sensors, inputs=None):
    """A sensor is fresh wherever its column is not NaN."""
    sensors = np.asarray(sensors, float).reshape(len(sensors), -1)
    inputs = np.zeros((len(sensors), 0)) if inputs is None else np.asarray(inputs, float).reshape(len(sensors), -1)
    return Samples(np.arange(len(sensors)) * step, inputs, sensors, ~np.isnan(sensors))


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))
