"""A car, a motorcycle and a robot arm with precise encoders pass in single precision, well past their start."""

import re

import pytest

from sketches import assert_verified
from support import shared_file


@pytest.mark.parametrize(("example", "seconds"), [("car", 2.0), ("motorcycle", 4.0)])
def test_a_vehicle(example, seconds):
    names = " ".join(check.name for check in assert_verified(example).checks)
    assert float(re.findall(r"steps up to ([\d.]+) s", names)[0]) > seconds  # the motorcycle's soft start is 1.6 s


def test_an_arm_with_precise_encoders():
    assert_verified(shared_file("cases/machines/arm6.toml"))
