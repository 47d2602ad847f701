"""`verify` checks the dynamics within the joints' ranges, wherever the simulated motion goes."""

from kinobs import Options, verify
from sketches import sketch


def test_a_motion_that_is_out_of_range_throughout():
    model = sketch("""
    bodies.arm = { mass = 2, centre = [1, 0] }
    joints.q = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0], range = [0, 0.5] }
    sensors.angle = { type = "encoder", joint = "q", noise = 0.001 }
    start.q = -1
    simulation.duration = 1""")
    verification = verify(model, Options(exact_model=True))
    assert verification.passed and any(check.name.startswith("accelerations") for check in verification.checks)
