"""An arm costs at most three quarters of the EKF that Pinocchio and CasADi give for it."""

import pytest

from kinobs import Options
from random_arms import YARDSTICK, random_arm
from step_costs import cost
from support import shared_file
from targets.probe import needs


def instructions(model, **options):
    needs("cortex-m4f")
    return cost(model, Options(exact_model=True, **options), steps=300).instructions_mean


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed != 6)) for seed in range(10)])
def test_a_random_arm(seed):
    assert instructions(random_arm(seed)) <= 0.75 * YARDSTICK[seed]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "limit"), [("ur5", 11_100), ("xarm7", 21_300), ("arm6", 80_000)])
def test_a_real_arm(name, limit):
    assert instructions(shared_file(f"cases/machines/{name}.toml"), integrator="heun") <= limit
