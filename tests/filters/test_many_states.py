"""An observer with as many states as are allowed: a pendulum, and constants of which some have a sensor."""

import numpy as np
import pytest

import kinobs
from kinobs.support.samples import Samples
from sketches import sketch

READ = (0, 30, 62, 94, 125)
"""With the pendulum's two states before them, these lie in each word of a set of states."""


def constants(count):
    sensors = (f'read{k} = {{ type = "expression", value = "part{k}", noise = 0.1, rate = 100 }}' for k in READ)
    return sketch(f"""
    bodies.bob = {{ mass = 1, centre = [0, -1] }}
    joints.angle = {{ type = "revolute", bodies = ["ground", "bob"], at = [0, 0] }}
    states = {{ {", ".join(f"part{index} = {{ std = 1 }}" for index in range(count))} }}
    sensors = {{ {", ".join(sensors)}, encoder = {{ type = "encoder", joint = "angle", noise = 0.1 }} }}
    """)


def test_each_of_128_states_is_estimated_and_judged_by_its_own_sensor():
    observer, steps = kinobs.build(constants(126)), 400
    readings = np.random.default_rng(0).normal(0, 0.1, (steps, len(READ) + 1))
    for place, lost in enumerate(READ):
        fresh = np.ones(readings.shape, bool)
        fresh[300:, place] = False
        observer.reset()
        found = observer.replay(Samples(0.01 * np.arange(steps), np.empty((steps, 0)), readings, fresh))
        assert [k for k in range(126) if not found[f"part{k}_valid"][-1]] == [lost]
        assert found[f"part{lost}"][-1] == pytest.approx(readings[:300, place].mean(), abs=1e-3)
        assert found[f"part{lost}_std"][-1] == pytest.approx(0.1 / np.sqrt(300), rel=0.02)


def test_one_more_is_refused():
    with pytest.raises(kinobs.KinobsError, match="129 states, but the limit is 128"):
        kinobs.generate(constants(127))
