"""A reset walks the loops in no more strides than the ranges call for."""

import pytest

from export import rigs
from kinobs import Options
from kinobs_codegen.filters.continuation import most_strides
from kinobs_codegen.filters.drafting import design


@pytest.mark.parametrize(("ends", "strides"), [(None, 32), ((-0.25, 0.45), 6)])
def test_a_stride_is_a_tenth_of_a_radian_and_two_are_added(ends, strides):
    model = rigs.model("newton")
    joints = model.joints | {"crank": model.joints["crank"].but(range=ends)}
    assert most_strides(design(model.but(joints=joints), Options())) == strides
