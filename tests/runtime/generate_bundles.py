"""Writes the bundles that the C tests in observers/ include, each without its copy of the runtime: FOLDER/NAME/."""

import sys
import tomllib
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parent.parent))

import kinobs
from export import rigs
from kinobs.host.generation import generate_code, generate_plant
from kinobs_codegen.emit.bundle import bundle as emit
from kinobs_codegen.emit.saved_blocks import Layout, SavedState
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.options import Options
from sketches import sketch

RIG = """
name = "rig"
inputs.torque = "N m"
parameters.drag = { value = 0.2, estimate = true }
bodies.bob = { mass = 1, centre = [0, -1] }
sensors.encoder = { type = "encoder", joint = "angle", noise = 0.01, rate = 100 }
sensors.gyro = { type = "gyro", body = "bob", noise = 0.01, bias = 0.01 }
sensors.tachometer = { type = "tachometer", joint = "angle", noise = 0.1, detect_stuck = false }
outputs.height = "-cos(angle)"
observer = { adaptive = true, process_noise = { angle = 0.1 }, initial_ties = { angle = ["angle_rate", 0.1] } }
[joints.angle]
type = "revolute"
bodies = ["ground", "bob"]
at = [0, 0]
drive = "torque"
damping = "drag"
range = [-2, 2]
"""
# With a part that has nothing to do with the pendulum, and a lone sensor.
GUARDED = (
    RIG.replace("estimate = true }", "std = 0.05, estimate = true, range = [0.1, 0.4] }")
    .replace("adaptive = true", "exact_model = false, soft_start = 0.2, max_std = { height = 0.5 }")
    .replace('drive = "torque"', 'drive = "torque + load"')
    .replace(
        "outputs.height",
        """inputs.heat = "1"
parameters.load = { value = 0, std = 0.5, estimate = true, save = false }
states.warmth = "heat - warmth"
sensors.thermometer = { type = "expression", value = "warmth", noise = 0.01 }
outputs.height""",
    )
)
PARTS = " + ".join(f"part{index}" for index in range(9))
LARGE = f"""
name = "large"
bodies.bob = {{ mass = 1, centre = [0, -1] }}
joints.angle = {{ type = "revolute", bodies = ["ground", "bob"], at = [0, 0], drive = "1e-6 * total" }}
sensors.sum = {{ type = "expression", value = "total", noise = 0.03, detect_stuck = false }}
sensors.tachometer = {{ type = "tachometer", joint = "angle", noise = 0.05, detect_stuck = false }}
outputs.total = "{PARTS}"
states = {{ {", ".join(f"part{index} = {{ std = 1 }}" for index in range(11))} }}
observer.integrator = "euler"
"""


def drawing_once():
    """`large` with an accelerometer whose first sample is sharp, and as if its dynamics were costly."""
    shaken = f"""{LARGE}
    observer.initial_std = {{ angle = 0.2 }}
    [sensors.shake]
    type = "accelerometer"
    body = "bob"
    at = [0, -0.1]
    axis = "x"
    noise = 0.05
    detect_stuck = false
    """
    with patch("kinobs_codegen.filters.equations.COSTLY_DYNAMICS", 0):
        return generate_code(sketch(shaken), Options(filter="ssukf", precision="double"))


def by_columns():
    """`large` as if it had too many states, and F and H too many entries, to print."""
    with (
        patch.multiple("kinobs_codegen.filters.ekf", MOST_PRINTED=0, MOST_UNROLLED_UPDATE=0),
        patch("kinobs_codegen.emit.configuration.MOST_UNROLLED", 8),
    ):
        return generate_code(sketch(LARGE))


SECOND_BOB = """
bodies.other = { mass = 1, centre = [1, -1] }
joints.swing = { type = "revolute", bodies = ["ground", "other"], at = [1, 0] }
"""
LARGE_WITH_DRIFT = (
    LARGE.replace("states = {", 'states = { drift = { rate = "-drift", std = 1, noise = 0 },')
    + SECOND_BOB
    + 'outputs.twice = "2 * drift"'
)
PAIR = """
name = "pair"
inputs.torque = "N m"
bodies = { bob = { mass = 1, centre = [0, -1] }, other = { mass = 1, centre = [1, -1] } }
joints.left = { type = "revolute", bodies = ["ground", "bob"], at = [0, 0], damping = 0.2, drive = "torque" }
joints.right = { type = "revolute", bodies = ["ground", "other"], at = [1, 0], damping = 0.2 }
sensors.left_gyro = { type = "gyro", body = "bob", noise = 0.01 }
sensors.right_gyro = { type = "gyro", body = "other", noise = 0.01 }
observer.process_noise = 0.1
"""
MAST = """
name = "mast"
gravity = [0, 0, -10]
bodies.box = { mass = 1, centre = [0, 0, 0], inertia = 0.02 }
bodies.cart = { mass = 1, centre = [0, 0, 0] }
bodies.disc = { mass = 1, centre = [0, 0, 0], inertia = 0.1 }
bodies.vane = { mass = 1, centre = [0, 0, 0], inertia = 0.1 }
joints.ball = { type = "spherical", bodies = ["ground", "box"], at = [0, 0, 0] }
joints.slide = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0, 0], axis = "x" }
joints.wheel = { type = "revolute", bodies = ["ground", "disc"], at = [0, 0, 0] }
joints.swing = { type = "revolute", bodies = ["ground", "vane"], at = [0, 0, 0] }
sensors.ax = { type = "accelerometer", body = "box", at = [0, 0, 0], axis = "x", noise = 0.05 }
sensors.ay = { type = "accelerometer", body = "box", at = [0, 0, 0], axis = "y", noise = 0.05 }
sensors.az = { type = "accelerometer", body = "box", at = [0, 0, 0], axis = "z", noise = 0.05 }
sensors.mx = { type = "expression", value = "local(box, [1, 0, -2]).x", noise = 0.02 }
sensors.my = { type = "expression", value = "local(box, [1, 0, -2]).y", noise = 0.02 }
sensors.cable = { type = "expression", value = "slide + slide^3", noise = 1e-5 }
sensors.cam = { type = "expression", value = "swing + sin(swing) / 2", noise = 0.01 }
sensors.encoder = { type = "encoder", joint = "wheel", noise = 0.001 }
sensors.tachometer = { type = "tachometer", joint = "wheel", noise = 0.01 }
outputs = { up = "direction(box, [0, 0, 1]).z", nose = "direction(box, [1, 0, 0]).x" }
observer.initial = { wheel = 20, swing = 0 }
"""
MAST_WITH_ANGLES = MAST.replace('"spherical",', '"spherical", angles = "zyx",').replace("1e-5", "1e-4")
# A spinning body with two receivers, of which one gives no height or velocity. Its late camera reads its attitude.
DRIFTER = """
name = "drifter"
gravity = [0, 0, 0]
bodies.hull = { mass = 1, centre = [0, 0, 0], inertia = 1 }
joints.p = { type = "free", bodies = ["ground", "hull"], at = [0, 0, 0] }
sensors.gps = { type = "gnss", body = "hull", at = [0, 0, 0], noise = 0.1, velocity_noise = 0.1 }
sensors.spare = { type = "gnss", body = "hull", at = [0, 0, 0], noise = 1, channels = ["latitude", "longitude"] }
sensors.camera = { type = "expression", value = "direction(hull, [1, 0, 0]).y", noise = 0.01, delay = 0.02 }
observer = { step = 0.01, exact_model = true, integrator = "euler", process_noise = 0.01, initial = { p_rz_rate = 2 } }
"""
# A body in flight, of whose position only the height is a state.
FLYER = """
name = "flyer"
gravity = [0, 0, -10]
parameters.north = { value = 1, tunable = true }
bodies.hull = { mass = 1, centre = [0, 0, 0], inertia = 1 }
joints.p = { type = "free", bodies = ["ground", "hull"], at = [0, 0, 0] }
forces.lift = { type = "load", body = "hull", force = [0, 0, 10] }
variables = { field = "local(hull, [0, north, -1])", nose = "direction(hull, [1, 0, 0])" }
outputs = { nose_x = "nose.x", nose_y = "nose.y", up = "direction(hull, [0, 0, 1]).z", height = "p_z" }
observer.integrator = "euler"
observer.unknown_forces = { p_x = { std = 5, noise = 5 }, p_y = { std = 5, noise = 5 } }
[sensors]
imu = { type = "imu", body = "hull", at = [0, 0], accelerometer_noise = 0.1, gyro_noise = 0.01, detect_stuck = false }
""" + "".join(
    f"""m{axis} = {{ type = "expression", value = "field.{axis}", noise = 0.01, detect_stuck = false }}
    v{axis} = {{ type = "velocity", body = "hull", at = [0, 0, 0], axis = "{axis}", noise = 0.1, detect_stuck = false }}
    """
    for axis in "xyz"
)
# A vehicle whose antenna is 2 m behind its IMU, and of whose position only x is a state.
SKIFF = """
name = "skiff"
gravity = [0, 0, -10]
bodies.hull = { mass = 1, centre = [0, 0, 0], inertia = 1 }
joints.p = { type = "planar", bodies = ["ground", "hull"], at = [0, 0, 0], heading_speeds = true }
states = { surge = { std = 2, noise = 2 }, sway = { std = 2, noise = 2 } }
forces.push = { type = "load", body = "hull", axes = "hull", force = ["surge", "sway", 0] }
observer.integrator = "euler"
[sensors]
imu = { type = "imu", body = "hull", at = [0, 0], accelerometer_noise = 0.1, gyro_noise = 0.01, detect_stuck = false }
vx = { type = "velocity", body = "hull", at = [-2, 0], axis = "x", noise = 0.1, detect_stuck = false }
vy = { type = "velocity", body = "hull", at = [-2, 0], axis = "y", noise = 0.1, detect_stuck = false }
east = { type = "position", body = "hull", at = [0, 0], axis = "x", noise = 0.5, rate = 0.2, detect_stuck = false }
"""


def limited_crank():
    model = kinobs.load("four_bar")
    encoder = sketch(RIG).sensors["encoder"].but(joint="z1")
    joints = model.joints | {"z1": model.joints["z1"].but(range=(0.5, 1.5))}
    observer = model.observer.but(sensors=["encoder"], initial={}, exact_model=True)
    return model.but(name="limited", joints=joints, sensors={"encoder": encoder}, observer=observer)


EARLIER = [Layout(1, 7, (SavedState("gone", "m"), SavedState("drag", "")), "double")]


def bundles():
    rig, top, geared = sketch(RIG), rigs.model("attitude"), rigs.model("newton")
    timing = {"encoder": {"delay": 0.03, "max_age": 0.4, "accuracy": True}, "gyro": {}, "tachometer": {"max_age": 0}}
    delayed = rig.but(sensors={name: sensor.but(**timing[name]) for name, sensor in rig.sensors.items()})
    delayed = delayed.but(observer=delayed.observer.but(initial_ties={}, adaptive=False))
    steady = rig.but(observer=rig.observer.but(adaptive=False))
    return {
        "rig_ekf": emit(design(rig, Options()), EARLIER),
        "rig_ukf": emit(design(rig, Options(filter="ukf", precision="double")), EARLIER),
        "rig_ssukf": generate_code(rig, Options(filter="ssukf", integrator="leapfrog")),
        "large": generate_code(sketch(LARGE)),
        "large_by_columns": by_columns(),
        "large_ukf": generate_code(sketch(LARGE), Options(filter="ukf", precision="double")),
        "large_once": drawing_once(),
        "rig_multirate": generate_code(steady, Options(covariance_step=0.03)),
        "large_multirate": generate_code(sketch(LARGE_WITH_DRIFT), Options(covariance_step=0.04, precision="double")),
        "guarded": generate_code(sketch(GUARDED)),
        "tolerant": generate_code(kinobs.load(Path(__file__).with_name("tolerant.toml"))),
        "limited": generate_code(limited_crank()),
        "pair": generate_code(sketch(PAIR)),
        "four_bar": generate_code(kinobs.load("four_bar")),
        "four_bar_plant": generate_plant(kinobs.load("four_bar")),
        "delayed": generate_code(delayed),
        "delayed_multirate": generate_code(delayed, Options(covariance_step=0.02, precision="double")),
        "flyer": generate_code(sketch(FLYER)),
        "flyer_with_angles": generate_code(sketch(FLYER.replace('"free",', '"free", angles = "zyx",'))),
        "skiff": generate_code(sketch(SKIFF)),
        "drifter": generate_code(kinobs.assemble(tomllib.loads(DRIFTER))),
        "mast": generate_code(sketch(MAST)),
        "mast_multirate": generate_code(sketch(MAST_WITH_ANGLES), Options(covariance_step=0.02)),
        "top": generate_code(top, Options(integrator="rk4")),
        "top_multirate": generate_code(top, Options(integrator="rk4", covariance_step=0.02)),
        "geared": generate_code(geared),
        "plant": generate_plant(rig),
        "geared_plant": generate_plant(geared, Options(integrator="euler")),
        "top_plant": generate_plant(top),
    }


def write_bundles(folder):
    with patch("kinobs_codegen.emit.sources.amalgamate", lambda _, parts, __: dict(parts)):
        found = bundles()
    for name, bundle in found.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for file, text in bundle.files.items():
            (folder / name / file).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_bundles(Path(sys.argv[1]))
