"""Ten small machines, each with a model and a log from an independent SciPy truth.

Each function returns the model's TOML text and the log. A model has no observer setting but its
step. The truth's masses, stiffnesses and losses are 5 to 10 % off, and its sensors are biased and
quantised. The column `ref_NAME` is the truth of the estimate `NAME`. Each machine has a fixed seed.
"""

import numpy as np
import pandas as pd
from numpy import cos, sin
from scipy.integrate import odeint

G = 9.81
DEG = np.pi / 180


def _tones(*tones, mean=0.0):
    """A signal that is a sum of sines, each given as (amplitude, frequency in Hz)."""
    return lambda t: mean + sum(size * sin(2 * np.pi * hz * t) for size, hz in tones)


def _friction(speed, smoothing):
    return np.tanh(speed / smoothing)


class _Run:
    """A true motion, and the log that is recorded from it.

    `rates(t, *states)` gives the states' derivatives, and `start` their names and first values.
    """

    def __init__(self, rates, start, *, step, duration, seed):
        self.t = np.arange(round(duration / step)) * step
        self.states = odeint(lambda x, t: rates(t, *x), list(start.values()), self.t, rtol=1e-7, atol=1e-10).T
        self.rates = rates(self.t, *self.states)
        self._truth = dict(zip(start, self.states, strict=True))
        self._step = step
        self._random = np.random.default_rng(seed)

    def sensor(self, truth, *, noise, bias, resolution, gain=1.0):
        reading = gain * truth + bias + noise * self._random.standard_normal(len(truth))
        return resolution * np.round(reading / resolution)

    def held(self, signal):
        """The signal in the middle of each step, which is what a held input stands for."""
        return signal(self.t + self._step / 2)

    def log(self, **columns):
        references = {f"ref_{name}": values for name, values in self._truth.items()}
        return pd.DataFrame({"t": self.t, **columns, **references})


def voice_coil():
    """A 5 cm actuator on a flexure, with a linear encoder."""
    model = """
gravity = [0, -9.81]
inputs.current = { unit = "A", noise = "2 mA" }
bodies.coil = { mass = "40 g ± 10 %", centre = [0, 0] }
observer.step = "1 ms"

[joints.x]
type = "prismatic"
bodies = ["ground", "coil"]
at = [0, 0]
axis = "x"
stiffness = "0.2 N/mm ± 10 %"
damping = 1.5
drive = "4 * current"

[sensors]
scale = { type = "encoder", joint = "x", resolution = "10 um" }
"""
    current = _tones((0.7, 1.3), (0.25, 7.1))

    def rates(t, x, v):
        return v, (3.8 * current(t) - 214 * x - 1.62 * v) / 0.0428

    run = _Run(rates, {"x": 0, "x_rate": 0}, step=0.001, duration=10, seed=1)
    scale = run.sensor(run.states[0], noise=1e-6, bias=2e-6, resolution=1e-5)
    return model, run.log(current=run.held(current), scale=scale)


def tower():
    """A 30 m tower with a tuned mass damper, a wind estimate, and sensors at its top only."""
    model = """
gravity = [0, -9.81]
inputs.wind = { unit = "N", noise = "100 N", gain_error = "10 %" }
observer.step = "10 ms"

[bodies]
mast = { mass = "20 t ± 10 %", rod = [[0, 0], [0, 30]] }
damper = { mass = "400 kg", centre = [0, 30] }

[joints]
lean = { type = "revolute", bodies = ["ground", "mast"], at = [0, 0], stiffness = 6e7, damping = 4e5 }
stroke = { type = "prismatic", bodies = ["mast", "damper"], at = [0, 30], axis = "x", stiffness = 3200, damping = 300 }

[forces]
drag = { type = "load", body = "mast", at = [0, 20], force = ["wind", 0] }

[sensors]
top.type = "accelerometer"
top.body = "mast"
top.at = [0, 30]
top.axis = "x"
top.noise_density = "100 µg/√Hz"
top.bias = "0.01 m/s^2"
gnss = { type = "position", body = "mast", at = [0, 30], axis = "x", noise = "10 mm", rate = 10 }
"""
    wind = _tones((4000, 0.11), (2500, 0.41), (1500, 0.9), mean=6000)
    mast, damper, height = 21400, 380, 30

    def rates(t, a, s, w, v):
        m11 = mast * height**2 / 3 + damper * (height**2 + s**2)
        m12 = -damper * height
        weight = G * (mast * height / 2 * sin(a) + damper * (height * sin(a) - s * cos(a)))
        f1 = weight - 5.6e7 * a - 4.3e5 * w - 1.06 * wind(t) * 20 * cos(a) - 2 * damper * s * v * w
        f2 = -3400 * s - 275 * v + damper * (s * w**2 - G * sin(a))
        return w, v, *_solve(m11, m12, damper, f1, f2)

    start = {"lean": 0, "stroke": 0, "lean_rate": 0, "stroke_rate": 0}
    run = _Run(rates, start, step=0.01, duration=20, seed=2)
    lean = run.states[0]
    top = run.sensor(G * sin(lean) - height * run.rates[2], noise=0.007, bias=0.008, resolution=0.002)
    gnss = run.sensor(-height * sin(lean), noise=0.01, bias=0.004, resolution=0.001)
    gnss[np.arange(len(gnss)) % 10 != 0] = np.nan
    return model, run.log(wind=run.held(wind), top=top, gnss=gnss)


def _solve(m11, m12, m22, f1, f2):
    """The accelerations for a symmetric 2 × 2 mass matrix, at one instant or at many."""
    determinant = m11 * m22 - m12**2
    return (m22 * f1 - m12 * f2) / determinant, (m11 * f2 - m12 * f1) / determinant


def gantry():
    """A trolley with a load on a 12 m rope, whose swing is not measured."""
    model = """
gravity = [0, -9.81]
parameters.rope = "12 m ± 10 %"
inputs.pull = "N"
observer.step = "10 ms"

[bodies]
trolley = { mass = "1500 kg", centre = [0, 0] }
load = { mass = "4 t ± 10 %", centre = [0, "-rope"] }

[joints]
x = { type = "prismatic", bodies = ["ground", "trolley"], at = [0, 0], axis = "x", damping = 800, drive = "pull" }
swing = { type = "revolute", bodies = ["trolley", "load"], at = [0, 0] }

[sensors]
laser = { type = "encoder", joint = "x", noise = "2 mm", resolution = "1 mm" }
"""
    pull = _tones((3000, 0.08), (1500, 0.33))
    trolley, load, rope = 1590, 4320, 11.3

    def rates(t, x, a, v, w):
        f1 = pull(t) - 870 * v + load * rope * w**2 * sin(a)
        f2 = -load * G * rope * sin(a)
        return v, w, *_solve(trolley + load, load * rope * cos(a), load * rope**2, f1, f2)

    start = {"x": 0, "swing": 0.04, "x_rate": 0, "swing_rate": 0}
    run = _Run(rates, start, step=0.01, duration=20, seed=3)
    laser = run.sensor(run.states[0], noise=0.002, bias=0.001, resolution=0.001)
    return model, run.log(pull=run.held(pull), laser=laser)


def tug():
    """A skid-steered tug with a trailer. Its wheels do not slip, and the hitch is not measured."""
    model = """
gravity = [0, 0, -9.81]
parameters.drawbar = "2 m ± 10 %"
inputs = { push = "N", turn = "N m" }
outputs.articulation = "hitch"
observer.step = "10 ms"

[points]
front = [0, 0, 0.2]
pin = [-0.5, 0, 0.2]
rear = ["-0.5 m - drawbar", 0, 0.2]

[bodies]
tug = { mass = 300, centre = "front", inertia = 60 }
cart = { mass = "400 kg ± 10 %", centre = "rear", inertia = 150 }
tug_wheel = { mass = 0 }
cart_wheel = { mass = 0 }

[joints]
pose = { type = "planar", bodies = ["ground", "tug"], at = "front" }
hitch = { type = "revolute", bodies = ["tug", "cart"], at = "pin" }
spin = { type = "revolute", bodies = ["tug", "tug_wheel"], at = "front", axis = "y", damping = 8, drive = "0.2 * push" }
cart_spin = { type = "revolute", bodies = ["cart", "cart_wheel"], at = "rear", axis = "y" }
tug_tyre = { type = "rolling", body = "tug_wheel", centre = "front", axis = "y", radius = 0.2, normal = "z" }
cart_tyre = { type = "rolling", body = "cart_wheel", centre = "rear", axis = "y", radius = 0.2, normal = "z" }

[forces]
steer = { type = "load", body = "tug", torque = [0, 0, "turn - 300 * pose_angle_rate"] }

[sensors]
odometer = { type = "tachometer", joint = "spin", noise = "0.05 rad/s" }
yaw = { type = "gyro", body = "tug", noise_density = "0.01 deg/s/√Hz", bias = "0.2 deg/s" }
"""
    push, turn = _tones((120, 0.13), mean=350), _tones((110, 0.09), (40, 0.31))
    mass, inertia, cart, cart_inertia, offset, drawbar = 318, 56, 430, 162, 0.5, 2.14

    def rates(t, hitch, v, w):
        # Kane's equations. The cart's speed is a · (v, w), and its yaw rate is b · (v, w).
        a1, a2 = cos(hitch), -offset * sin(hitch)
        b1, b2 = -sin(hitch) / drawbar, -offset * cos(hitch) / drawbar
        speed, yaw = a1 * v + a2 * w, b1 * v + b2 * w
        force = cart * drawbar * yaw * (yaw - w)
        torque = -cart_inertia * speed / drawbar * (yaw - w)
        return yaw - w, *_solve(
            mass + cart * a1**2 + cart_inertia * b1**2,
            cart * a1 * a2 + cart_inertia * b1 * b2,
            inertia + cart * a2**2 + cart_inertia * b2**2,
            push(t) - 215 * v - a1 * force - b1 * torque,
            turn(t) - 280 * w - a2 * force - b2 * torque,
        )

    start = {"articulation": 0.05, "speed": 0, "pose_angle_rate": 0}
    run = _Run(rates, start, step=0.01, duration=20, seed=4)
    _, speed, yaw_rate = run.states
    spin_rate = speed / 0.2
    log = run.log(
        push=run.held(push),
        turn=run.held(turn),
        odometer=run.sensor(spin_rate, noise=0.05, bias=0.02, resolution=0.02),
        yaw=run.sensor(yaw_rate, noise=0.07 * DEG, bias=0.15 * DEG, resolution=0.015 * DEG),
        ref_spin_rate=spin_rate,
    )
    return model, log.drop(columns="ref_speed")


def pump():
    """A slider-crank, which is a closed loop, with a coarse encoder on its crank."""
    model = """
gravity = [0, -9.81]
inputs.torque = { unit = "N m", gain_error = "5 %" }
points = { O = [0, 0], A = [0, 0.05], B = ["sqrt(0.2^2 - 0.05^2)", 0] }
outputs.piston_speed = "slide_rate"
observer.step = "1 ms"

[bodies]
crank = { mass = 3, centre = "O", inertia = 0.02 }
link = { mass = 0.4, centre = "A" }
piston = { mass = 1.5, centre = "B" }

[joints]
angle = { type = "revolute", bodies = ["ground", "crank"], at = "O", damping = 0.05, drive = "torque" }
big_end = { type = "revolute", bodies = ["crank", "link"], at = "A" }
small_end = { type = "revolute", bodies = ["link", "piston"], at = "B" }
slide = { type = "prismatic", bodies = ["ground", "piston"], at = "B", axis = "x", damping = 30 }

[sensors]
shaft = { type = "encoder", joint = "angle", resolution = "360 deg / 256", mounting_error = "0.5 deg" }
"""
    torque = _tones((0.8, 0.3), mean=2.5)
    throw, link_length, link, piston = 0.05, 0.2, 0.43, 1.4

    def slope(a):
        """The derivative of the piston's position by the crank's angle."""
        height = throw * cos(a)
        return -height + height * throw * sin(a) / np.sqrt(link_length**2 - height**2)

    def rates(t, a, w):
        s, curvature = slope(a), (slope(a + 1e-5) - slope(a - 1e-5)) / 2e-5
        effort = 0.97 * torque(t) - (0.054 + 32 * s**2) * w + link * G * throw * sin(a)
        inertia = 0.0215 + link * throw**2 + piston * s**2
        return w, (effort - piston * s * curvature * w**2) / inertia

    run = _Run(rates, {"angle": 0, "angle_rate": 0}, step=0.001, duration=10, seed=5)
    angle, rate = run.states
    shaft = run.sensor(angle, noise=0, bias=0.3 * DEG, resolution=2 * np.pi / 256)
    return model, run.log(torque=run.held(torque), shaft=shaft, ref_piston_speed=slope(angle) * rate)


def hoist():
    """A winch that lifts a cage on an elastic rope with a load cell."""
    model = """
gravity = [0, -9.81]
inputs.lift = "N"
observer.step = "2 ms"

[bodies]
winch = { mass = 200, centre = [0, 10] }
cage = { mass = "800 kg ± 10 %", centre = [0, 0] }

[joints]
wound = { type = "prismatic", bodies = ["ground", "winch"], at = [0, 10], axis = "y", damping = 3000, drive = "lift" }
height = { type = "prismatic", bodies = ["ground", "cage"], at = [0, 0], axis = "y" }

[forces]
rope.type = "spring"
rope.bodies = ["winch", "cage"]
rope.points = [[0, 10], [0, 0]]
rope.stiffness = "100 kN/m ± 10 %"
rope.damping = 600

[sensors]
drum = { type = "encoder", joint = "wound", resolution = "0.5 mm" }
cell = { type = "force", element = "rope", noise = "20 N", resolution = "5 N", gain_error = "0.5 %", range = "20 kN" }
"""
    lift = _tones((2000, 0.15), (500, 1.1), mean=10800)
    winch, cage, stiffness = 188, 860, 93e3

    def tension(x, y, v, u):
        return stiffness * (x - y) + 650 * (v - u)

    def rates(t, x, y, v, u):
        rope = tension(x, y, v, u)
        return v, u, (lift(t) - 3200 * v - rope) / winch - G, rope / cage - G

    start = {"wound": 0, "height": -cage * G / stiffness, "wound_rate": 0, "height_rate": 0}
    run = _Run(rates, start, step=0.002, duration=15, seed=6)
    drum = run.sensor(run.states[0], noise=0, bias=5e-5, resolution=5e-4)
    cell = run.sensor(tension(*run.states), noise=20, bias=12, resolution=5, gain=1.003)
    return model, run.log(lift=run.held(lift), drum=drum, cell=cell)


def isolator():
    """A machine on a sprung table, with two accelerometers and no position sensor."""
    model = """
gravity = [0, -9.81]
inputs.shake = "N"
observer.step = "1 ms"

[bodies]
table = { mass = 60, centre = [0, 0.5] }
machine = { mass = 25, centre = [0, 0.8] }

[joints]
lower.type = "prismatic"
lower.bodies = ["ground", "table"]
lower.at = [0, 0.5]
lower.axis = "y"
lower.stiffness = "30 N/mm"
lower.damping = 250
upper.type = "prismatic"
upper.bodies = ["table", "machine"]
upper.at = [0, 0.8]
upper.axis = "y"
upper.stiffness = "40 N/mm"
upper.damping = 120

[forces]
unbalance = { type = "load", body = "machine", force = [0, "shake"] }

[sensors]
table_a = { type = "accelerometer", body = "table", at = [0, 0.5], axis = "y", noise = 0.02 }
machine_a = { type = "accelerometer", body = "machine", at = [0, 0.8], axis = "y", noise = 0.02 }
"""
    shake = _tones((80, 2.1), (60, 6.3))
    table, machine, k1, k2 = 64, 23.5, 27800, 43000

    def rates(t, x, y, v, u):
        mount = -k2 * y - 130 * u
        a = (-k1 * x - 232 * v - mount) / table - G
        return v, u, a, (mount + shake(t)) / machine - G - a

    start = {"lower": -(table + machine) * G / k1, "upper": -machine * G / k2, "lower_rate": 0, "upper_rate": 0}
    run = _Run(rates, start, step=0.001, duration=10, seed=7)
    _, _, lower, upper = run.rates
    return model, run.log(
        shake=run.held(shake),
        table_a=run.sensor(lower + G, noise=0.02, bias=0.02, resolution=0.005),
        machine_a=run.sensor(lower + upper + G, noise=0.02, bias=-0.015, resolution=0.005),
    )


def barrier():
    """A sprung 4 m barrier arm with dry friction, and an IMU 1 m from its pivot."""
    model = """
gravity = [0, -9.81]
inputs.motor = "N m"
bodies.arm = { mass = "12 kg ± 10 %", rod = [[0, 0], [4, 0]] }
observer.step = "5 ms"

[joints.angle]
type = "revolute"
bodies = ["ground", "arm"]
at = [0, 0]
stiffness = 300
rest = "70 deg"
damping = 60
friction = "8 Nm ± 30 %"
drive = "motor"

[sensors.imu]
type = "imu"
body = "arm"
at = [1, 0]
channels = ["ax", "ay", "gz"]
accelerometer_noise_density = "200 µg/√Hz"
accelerometer_bias = "0.04 m/s^2"
gyro_noise_density = "0.01 deg/s/√Hz"
gyro_bias = "0.5 deg/s"
mounting_error = "1 deg"
"""
    motor = _tones((70, 0.12), (20, 0.55))
    mass, tilt = 12.9, 0.6 * DEG

    def rates(t, a, w):
        effort = motor(t) + 282 * (70 * DEG - a) - 65 * w - 8.7 * _friction(w, 0.02)
        return w, (effort - 2 * mass * G * cos(a)) / (mass * 16 / 3)

    run = _Run(rates, {"angle": 0.3, "angle_rate": 0}, step=0.005, duration=20, seed=8)
    angle, rate = run.states
    along, across = G * sin(angle) - rate**2, G * cos(angle) + run.rates[1]
    return model, run.log(
        motor=run.held(motor),
        imu_ax=run.sensor(along * cos(tilt) + across * sin(tilt), noise=0.02, bias=0.03, resolution=0.005),
        imu_ay=run.sensor(across * cos(tilt) - along * sin(tilt), noise=0.02, bias=-0.04, resolution=0.005),
        imu_gz=run.sensor(rate, noise=0.1 * DEG, bias=0.4 * DEG, resolution=0.06 * DEG),
    )


def scara():
    """A horizontal two-link arm with encoders and dry friction. No tolerance is stated."""
    model = """
gravity = [0, 0, -9.81]
inputs = { u1 = "N m", u2 = "N m" }
observer.step = "2 ms"

[bodies]
upper = { mass = 4, rod = [[0, 0], [0.35, 0]] }
fore = { mass = 2.5, rod = [[0.35, 0], [0.65, 0]] }

[joints]
shoulder = { type = "revolute", bodies = ["ground", "upper"], at = [0, 0], damping = 2, friction = 0.5, drive = "u1" }
elbow = { type = "revolute", bodies = ["upper", "fore"], at = [0.35, 0], damping = 0.6, friction = 0.2, drive = "u2" }

[sensors]
e1 = { type = "encoder", joint = "shoulder", resolution = "0.02 deg" }
e2 = { type = "encoder", joint = "elbow", resolution = "0.02 deg" }
"""
    u1, u2 = _tones((4, 0.4), (2, 1.3)), _tones((1.2, 0.55), (0.5, 1.7))
    m1, m2, l1, l2 = 4.3, 2.3, 0.35, 0.3

    def rates(t, a, b, v, w):
        m22, coupling = m2 * l2**2 / 3, m2 * l1 * l2 / 2
        m11 = (m1 / 3 + m2) * l1**2 + m22 + 2 * coupling * cos(b)
        f1 = u1(t) - 2.15 * v - 0.46 * _friction(v, 0.02) + coupling * sin(b) * (2 * v + w) * w
        f2 = u2(t) - 0.56 * w - 0.215 * _friction(w, 0.02) - coupling * sin(b) * v**2
        return v, w, *_solve(m11, m22 + coupling * cos(b), m22, f1, f2)

    start = {"shoulder": 0, "elbow": 0.5, "shoulder_rate": 0, "elbow_rate": 0}
    run = _Run(rates, start, step=0.002, duration=12, seed=9)
    e1, e2 = (run.sensor(q, noise=0, bias=0.004 * DEG, resolution=0.02 * DEG) for q in run.states[:2])
    return model, run.log(u1=run.held(u1), u2=run.held(u2), e1=e1, e2=e2)


def driveline():
    """A motor, a gearbox and a drum on two elastic shafts. Only the motor is measured."""
    model = """
gravity = [0, 0, -9.81]
inputs.torque = "N m"
observer.step = "1 ms"

[bodies]
rotor = { mass = 8, centre = [0, 0, 0], inertia = "0.05 kg m^2 ± 10 %" }
gearbox = { mass = 5, centre = [0, 0, 0.3], inertia = 0.03 }
drum = { mass = 30, centre = [0, 0, 0.8], inertia = 0.4 }

[joints]
motor = { type = "revolute", bodies = ["ground", "rotor"], at = [0, 0, 0], damping = 0.02, drive = "torque" }
first = { type = "revolute", bodies = ["rotor", "gearbox"], at = [0, 0, 0.3], stiffness = 900, damping = 0.5 }
second = { type = "revolute", bodies = ["gearbox", "drum"], at = [0, 0, 0.8], stiffness = 400, damping = 0.4 }

[forces]
process = { type = "load", body = "drum", torque = [0, 0, "-0.5 * angular_velocity(drum).z"] }

[sensors]
resolver = { type = "encoder", joint = "motor", noise = "0.02 deg", resolution = "360 deg / 4096" }
"""
    torque = _tones((10, 0.25), (5, 4.0), mean=25)

    def rates(t, a, b, c, u, v, w):
        first, second = 840 * b + 0.54 * v, 432 * c + 0.37 * w
        rotor = (torque(t) - 0.0215 * u + first) / 0.053
        gearbox = (second - first) / 0.028
        drum = (-second - 0.54 * (u + v + w)) / 0.43
        return u, v, w, rotor, gearbox - rotor, drum - gearbox

    start = dict.fromkeys(["motor", "first", "second", "motor_rate", "first_rate", "second_rate"], 0)
    run = _Run(rates, start, step=0.001, duration=10, seed=10)
    resolver = run.sensor(run.states[0], noise=0.02 * DEG, bias=0.015 * DEG, resolution=2 * np.pi / 4096)
    return model, run.log(torque=run.held(torque), resolver=resolver)


MACHINES = (voice_coil, tower, gantry, tug, pump, hoist, isolator, barrier, scara, driveline)
