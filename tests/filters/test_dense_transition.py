"""A middle-sized EKF whose F is dense multiplies by it as a matrix."""

import pytest

from kinobs.host.generation import generate_code
from sketches import assert_verified, sketch


def chain(links, more):
    """A pendulum of so many links, whose motions all depend on one another."""
    lines = ["observer = { step = 0.002, integrator = 'heun' }", "simulation.duration = 0.3", "start.q0 = 0.5", more]
    for k in range(links):
        parent = f"b{k - 1}" if k else "ground"
        lines += [
            f"bodies.b{k} = {{ mass = {1 if k else repr('mass')}, centre = [0, {-k - 0.5}], inertia = 0.1 }}",
            f"joints.q{k} = {{ type = 'revolute', bodies = ['{parent}', 'b{k}'], at = [0, {-k}] }}",
            f"sensors.e{k} = {{ type = 'encoder', joint = 'q{k}', noise = 0.001 }}",
        ]
    return sketch("\n".join(lines))


@pytest.mark.parametrize(
    "more",
    [
        pytest.param("parameters.mass = 1", marks=pytest.mark.slow),
        "parameters.mass = 1\nstates.lag = { rate = 'q0_accel - lag', std = 1 }",
    ],
    ids=["ten states", "eleven"],
)
def test_it_is_the_filter_of_the_reference(more):
    model = chain(5, more)
    assert any("ko_times_transposed" in text for text in generate_code(model).files.values())
    assert_verified(model, precision="double")
