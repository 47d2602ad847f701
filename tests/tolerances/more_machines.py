"""Ten more machines, each with a model and a log from an independent SciPy truth.

They have the form of those in `machines`. Each truth also feels a small force that its model lacks,
and each duty has large moves with rests or steady running between them.
"""

import numpy as np
from numpy import cos, sin

from tolerances.machines import DEG, G, _friction, _Run, _solve, _tones


def _moves(start, *moves):
    """A signal that rests between smooth moves, each given as (start time, duration, change)."""
    return lambda t: start + sum(by * sin(np.pi / 2 * np.clip((t - at) / span, 0, 1)) ** 2 for at, span, by in moves)


def _held(command):
    """A controller's command in the middle of each step."""
    return np.append((command[:-1] + command[1:]) / 2, command[-1])


def _every(steps, reading):
    """The reading of a sensor that is slower than the observer."""
    return np.where(np.arange(len(reading)) % steps == 0, reading, np.nan)


def throttle():
    """A 5 cm throttle plate with a geared motor and a potentiometer. The current is not measured."""
    model = """
gravity = [0, -9.81]
parameters = { resistance = "2.5 ohm ± 15 %", inductance = "5 mH ± 10 %", k = "0.5 N m/A ± 8 %" }
inputs.voltage = { unit = "V", gain_error = "2 %" }
states.current = { rate = "(voltage - resistance * current - k * angle_rate) / inductance", unit = "A" }
bodies.plate = { mass = "30 g", centre = [0, 0], inertia = 5e-6 }
observer.step = "1 ms"

[joints.angle]
type = "revolute"
bodies = ["ground", "plate"]
at = [0, 0]
inertia = "0.002 kg m^2 ± 10 %"
stiffness = "0.35 Nm/rad ± 10 %"
rest = "-40 deg"
friction = "0.08 Nm ± 30 %"
drive = "k * current"

[sensors]
track.type = "expression"
track.value = "0.5 + 2.5 * angle"
track.unit = "V"
track.noise = "3 mV"
track.resolution = "5 V / 4096"
track.gain_error = "1 %"
"""
    wanted = _moves(0.15, (1, 0.15, 1.1), (2.5, 0.2, -0.9), (4, 2, 0.7), (7, 0.1, 0.35), (8, 0.2, -1.25))
    resistance, inductance, k, inertia, spring, friction, airflow = 2.72, 0.0047, 0.472, 0.00215, 0.375, 0.087, 0.015

    def voltage(t, a, w):
        return 12 * np.tanh((40 * (wanted(t) - a) - 0.8 * w) / 12)

    def rates(t, a, w, i):
        effort = k * i - spring * (a + 40 * DEG) - friction * _friction(w, 0.03) - airflow * sin(2 * a)
        return w, effort / inertia, (voltage(t, a, w) - resistance * i - k * w) / inductance

    run = _Run(rates, {"angle": 0.1, "angle_rate": 0, "current": 0}, step=0.001, duration=10, seed=11)
    angle, rate, _ = run.states
    track = run.sensor(0.5 + 2.5 * angle, noise=0.003, bias=0.002, resolution=5 / 4096, gain=1.005)
    return model, run.log(voltage=_held(voltage(run.t, angle, rate)), track=track)


def bascule():
    """A 30 m bridge leaf on a hydraulic ram, with an inclinometer and one of the ram's two pressures."""
    model = """
gravity = [0, -9.81]
inputs.flow = "m^3/s"
bodies.leaf = { mass = "200 t", centre = [1.5, 0], inertia = 2e7 }
joints.angle = { type = "revolute", bodies = ["ground", "leaf"], at = [0, 0], damping = 2e6, friction = 4e4 }
outputs.tip_speed = "velocity(leaf, [30, 0]).y"
observer.step = "10 ms"

[forces.ram]
type = "cylinder"
bodies = ["ground", "leaf"]
points = [[1, -6], [3, 0]]
bore = 0.4
rod = 0.22
pressures = ["89 bar", "10 bar"]
flows = ["flow", "-6e-9 * (ram_rod_pressure - 1e6)"]
volumes = [0.1, 0.35]

[sensors]
tilt = { type = "inclinometer", body = "leaf", noise = "0.05 deg" }
head = { type = "pressure", cylinder = "ram", chamber = "head", noise = "0.3 bar" }
"""
    flow, wind = _moves(0, (1, 3, 0.016), (14, 3, -0.016), (23, 3, -0.005)), _tones((2e4, 0.13), (1e4, 0.47), mean=3e4)
    mass, inertia, damping, friction, oil, valve, pump = 212e3, 1.87e7, 2.15e6, 4.3e4, 1.28e9, 5.6e-9, 0.97
    piston, annulus = np.pi * 0.2**2, np.pi * (0.2**2 - 0.11**2)

    def rates(t, a, w, head, rod):
        length = np.hypot(3 * cos(a) - 1, 3 * sin(a) + 6)
        stroke, lever = length - np.hypot(2, 6), (3 * sin(a) + 18 * cos(a)) / length
        load = mass * G * 1.5 * cos(a) + damping * w + friction * _friction(w, 0.01) + wind(t) * sin(a)
        return (
            w,
            ((piston * head - annulus * rod) * lever - load) / (inertia + mass * 1.5**2),
            oil * (pump * flow(t) - piston * lever * w) / (0.1 + piston * stroke),
            oil * (annulus * lever * w - valve * (rod - 1e6)) / (0.35 - annulus * stroke),
        )

    start = {"angle": 0, "angle_rate": 0, "ram_head_pressure": 94e5, "ram_rod_pressure": 10e5}
    run = _Run(rates, start, step=0.01, duration=30, seed=12)
    angle, rate, head, _ = run.states
    return model, run.log(
        flow=run.held(flow),
        tilt=run.sensor(angle, noise=0.05 * DEG, bias=0.1 * DEG, resolution=0.01 * DEG),
        head=run.sensor(head, noise=3e4, bias=2e4, resolution=1e4, gain=1.003),
        ref_tip_speed=30 * cos(angle) * rate,
    )


def drone():
    """A drone in a vertical plane with an IMU and a position fix. Its slung parcel is not measured."""
    model = """
gravity = [0, -9.81]
inputs = { thrust = { unit = "N", gain_error = "8 %" }, moment = { unit = "N m", gain_error = "8 %" } }
observer.step = "4 ms"

[bodies]
frame = { mass = "2 kg ± 6 %", centre = [0, 0], inertia = "0.03 kg m^2 ± 10 %" }
parcel = { mass = "0.5 kg ± 10 %", centre = [0, "-1.5 m ± 8 %"] }

[joints]
pose = { type = "planar", bodies = ["ground", "frame"], at = [0, 0] }
swing = { type = "revolute", bodies = ["frame", "parcel"], at = [0, 0] }

[forces]
rotors = { type = "load", body = "frame", axes = "frame", force = [0, "thrust"], torque = [0, 0, "moment"] }
drag = { type = "load", body = "frame", force = ["-0.4 * pose_x_rate", "-0.4 * pose_y_rate"] }

[sensors]
east = { type = "position", body = "frame", at = [0, 0], axis = "x", noise = "3 cm", rate = 10 }
up = { type = "position", body = "frame", at = [0, 0], axis = "y", noise = "5 cm", rate = 10 }
imu.type = "imu"
imu.body = "frame"
imu.at = [0, 0]
imu.channels = ["ax", "ay", "gz"]
imu.accelerometer_noise = "0.15 m/s^2"
imu.accelerometer_bias = "0.08 m/s^2"
imu.gyro_noise = "0.3 deg/s"
imu.gyro_bias = "0.5 deg/s"
"""
    east, up = _moves(0, (2, 5, 12), (15, 4, -8)), _moves(0, (1, 4, 5), (17, 4, -3))
    wind = _tones((0.12, 0.17), (0.06, 0.7), mean=0.15)
    mass, inertia, parcel, rope, drag, rotors = 2.1, 0.0325, 0.46, 1.59, 0.43, 0.95

    def commands(t, x, y, a, u, v, w):
        lean = -0.15 * (east(t) - x) + 0.2 * u
        return (26.4 + 10 * (up(t) - y) - 8 * v) / cos(a), 3 * (lean - a) - 0.5 * w

    def rates(t, x, y, a, swing, u, v, w, swing_rate):
        thrust, moment = commands(t, x, y, a, u, v, w)
        fx, fy = wind(t) - rotors * thrust * sin(a) - drag * u, rotors * thrust * cos(a) - drag * v
        b, spin = a + swing, rotors * moment / inertia
        pull = parcel * (mass * rope * (w + swing_rate) ** 2 - fx * sin(b) + fy * cos(b)) / (mass + parcel)
        ax, ay = (fx + pull * sin(b)) / mass, (fy - pull * cos(b)) / mass - G
        return u, v, w, swing_rate, ax, ay, spin, -(fx * cos(b) + fy * sin(b)) / (mass * rope) - spin

    names = ["pose_x", "pose_y", "pose_angle", "swing"]
    run = _Run(rates, dict.fromkeys(names + [f"{q}_rate" for q in names], 0), step=0.004, duration=28, seed=13)
    x, y, a, _, u, v, w, _ = run.states
    thrust, moment = commands(run.t, x, y, a, u, v, w)
    ax, ay = run.rates[4], run.rates[5] + G
    return model, run.log(
        thrust=_held(thrust),
        moment=_held(moment),
        east=_every(25, run.sensor(x, noise=0.03, bias=0.01, resolution=0.01)),
        up=_every(25, run.sensor(y, noise=0.05, bias=-0.02, resolution=0.01)),
        imu_ax=run.sensor(ax * cos(a) + ay * sin(a), noise=0.15, bias=0.06, resolution=0.005, gain=1.004),
        imu_ay=run.sensor(ay * cos(a) - ax * sin(a), noise=0.15, bias=-0.09, resolution=0.005, gain=0.996),
        imu_gz=run.sensor(w, noise=0.3 * DEG, bias=0.4 * DEG, resolution=0.06 * DEG, gain=1.005),
    )


def plotter():
    """A 15 cm horizontal five-bar linkage with encoders on its two cranks. Its pen is not measured."""
    model = """
gravity = [0, 0, -9.81]
inputs = { u1 = "N m", u2 = "N m" }
outputs = { pen_x = "position(pen, P).x", pen_y = "position(pen, P).y", pen_speed = "velocity(pen, P).x" }
observer.step = "1 ms"

[points]
A = [-0.03, 0]
B = [0.03, 0]
C = { origin = "A", length = 0.07, angle = "120 deg" }
D = { origin = "B", length = 0.07, angle = "60 deg" }
P = { between = ["C", "D"], lengths = [0.11, 0.11] }

[bodies]
first = { mass = "90 g", rod = ["A", "C"] }
second = { mass = "90 g", rod = ["B", "D"] }
pen = { mass = "60 g", centre = "P" }
link = { mass = 0 }

[joints]
left = { type = "revolute", bodies = ["ground", "first"], at = "A", drawn = "120 deg", damping = 0.002, drive = "u1" }
right = { type = "revolute", bodies = ["ground", "second"], at = "B", drawn = "60 deg", damping = 0.002, drive = "u2" }
left_elbow = { type = "revolute", bodies = ["first", "pen"], at = "C" }
right_elbow = { type = "revolute", bodies = ["second", "link"], at = "D" }
wrist = { type = "revolute", bodies = ["pen", "link"], at = "P" }

[sensors]
e1 = { type = "encoder", joint = "left", resolution = "360 deg / 4096" }
e2 = { type = "encoder", joint = "right", resolution = "360 deg / 4096" }
"""
    left = _moves(120 * DEG, (0.5, 0.3, 0.5), (2.5, 0.25, -0.9), (4, 0.2, 0.7), (6, 1.5, -0.6), (8.5, 0.2, 0.3))
    right = _moves(60 * DEG, (0.5, 0.3, 0.4), (2.5, 0.25, -0.9), (4.2, 0.2, 0.2), (6, 1.5, 0.3), (8.5, 0.2, -0.4))
    inertia, pen, damping, motor, paper = 0.096 * 0.07**2 / 3, 0.055, 0.00217, 1.03, 0.01

    def commands(t, a, b, v, w):
        return 0.8 * (left(t) - a) - 0.025 * v, 0.8 * (right(t) - b) - 0.025 * w

    def dot(p, q):
        return (p * np.conj(q)).real

    def linkage(a, b, v, w):
        """The cranks, the links and the pen's velocity, as complex numbers."""
        r1, r2 = 0.07 * np.exp(1j * a), 0.07 * np.exp(1j * b)
        span = 0.06 + r2 - r1
        d1 = span * (0.5 + 1j * np.sqrt(0.11**2 / abs(span) ** 2 - 0.25))
        d2 = d1 - span
        return r1, r2, d1, d2, 1j * (d2 * dot(d1, 1j * r1) * v - d1 * dot(d2, 1j * r2) * w) / dot(d1, 1j * d2)

    def rates(t, a, b, v, w):
        # The links pull the pen by -p1 d1 - p2 d2, and their lengths do not change.
        r1, r2, d1, d2, velocity = linkage(a, b, v, w)
        u1, u2 = commands(t, a, b, v, w)
        t1, t2 = motor * u1 - damping * v, motor * u2 - damping * w
        j1, j2, rub = dot(d1, 1j * r1), dot(d2, 1j * r2), -paper * velocity / np.hypot(abs(velocity), 0.005)
        f1 = dot(d1, rub / pen + r1 * v**2) - j1 * t1 / inertia + abs(velocity - 1j * r1 * v) ** 2
        f2 = dot(d2, rub / pen + r2 * w**2) - j2 * t2 / inertia + abs(velocity - 1j * r2 * w) ** 2
        p1, p2 = _solve(0.11**2 / pen + j1**2 / inertia, dot(d1, d2) / pen, 0.11**2 / pen + j2**2 / inertia, f1, f2)
        return v, w, (t1 + p1 * j1) / inertia, (t2 + p2 * j2) / inertia

    start = {"left": 2.05, "right": 1.1, "left_rate": 0, "right_rate": 0}
    run = _Run(rates, start, step=0.001, duration=10, seed=14)
    u1, u2 = commands(run.t, *run.states)
    crank, _, link, _, velocity = linkage(*run.states)
    e1, e2 = (run.sensor(q, noise=0, bias=0.02 * DEG, resolution=2 * np.pi / 4096) for q in run.states[:2])
    tip = crank + link - 0.03
    return model, run.log(
        u1=_held(u1), u2=_held(u2), e1=e1, e2=e2, ref_pen_x=tip.real, ref_pen_y=tip.imag, ref_pen_speed=velocity.real
    )


def satellite():
    """A test satellite on a spherical air bearing, with gyros and a sun sensor. Its tilt is not measured."""
    model = """
gravity = [0, 0, -9.81]
inputs.mx = { unit = "N m", gain_error = "5 %" }
inputs.my = { unit = "N m", gain_error = "5 %" }
inputs.mz = { unit = "N m", gain_error = "5 %" }
joints.turn = { type = "spherical", bodies = ["ground", "bus"], at = [0, 0, 0], angles = "zyx" }
forces.jets = { type = "load", body = "bus", axes = "bus", torque = ["mx", "my", "mz"] }
observer.step = "10 ms"

[bodies.bus]
mass = "40 kg ± 6 %"
centre = [0, 0, "-2 mm ± 10 %"]
inertia = ["1.2 kg m^2 ± 10 %", "1.5 kg m^2 ± 10 %", "2 kg m^2 ± 10 %"]

[sensors]
sun.type = "expression"
sun.value = "atan2(direction(bus, [1, 0, 0]).y, direction(bus, [1, 0, 0]).x)"
sun.noise = "0.2 deg"
sun.rate = 5
imu.type = "imu"
imu.body = "bus"
imu.at = [0, 0, 0]
imu.channels = ["gx", "gy", "gz"]
imu.gyro_noise_density = "0.005 deg/s/√Hz"
imu.gyro_bias = "0.1 deg/s"
imu.gyro_gain_error = "0.5 %"
"""
    roll, pitch = _moves(0, (3, 4, 0.4), (17, 4, -0.6)), _moves(0, (6, 4, -0.35), (18, 4, 0.35))
    yaw = _moves(0, (2, 8, 1.8), (16, 7, -2.6))
    ixx, iyy, izz, righting, jets, air = 1.29, 1.4, 2.14, 42 * G * 0.00185, 0.97, 0.002

    def commands(t, a, b, c, p, q, r):
        return 4 * (roll(t) - a) - 4 * p, 4 * (pitch(t) - b) - 4 * q, 4 * (yaw(t) - c) - 5 * r

    def rates(t, a, b, c, p, q, r):
        mx, my, mz = commands(t, a, b, c, p, q, r)
        heading = (q * sin(a) + r * cos(a)) / cos(b)
        return (
            p + heading * sin(b),
            q * cos(a) - r * sin(a),
            heading,
            (jets * mx - righting * sin(a) * cos(b) + (iyy - izz) * q * r + air) / ixx,
            (jets * my - righting * sin(b) + (izz - ixx) * r * p) / iyy,
            (jets * mz + (ixx - iyy) * p * q + air) / izz,
        )

    start = {"turn_rx": 0.04, "turn_ry": -0.03, "turn_rz": 0.05, "p": 0, "q": 0, "r": 0}
    run = _Run(rates, start, step=0.01, duration=30, seed=15)
    mx, my, mz = commands(run.t, *run.states)
    _, _, heading, p, q, r = run.states
    log = run.log(
        mx=_held(mx),
        my=_held(my),
        mz=_held(mz),
        sun=_every(20, run.sensor(heading, noise=0.2 * DEG, bias=0.1 * DEG, resolution=0.05 * DEG)),
        imu_gx=run.sensor(p, noise=0.035 * DEG, bias=0.08 * DEG, resolution=0.008 * DEG, gain=1.003),
        imu_gy=run.sensor(q, noise=0.035 * DEG, bias=-0.11 * DEG, resolution=0.008 * DEG, gain=0.997),
        imu_gz=run.sensor(r, noise=0.035 * DEG, bias=0.05 * DEG, resolution=0.008 * DEG, gain=1.004),
        ref_turn_rx_rate=run.rates[0],
        ref_turn_ry_rate=run.rates[1],
        ref_turn_rz_rate=run.rates[2],
    )
    return model, log.drop(columns=["ref_p", "ref_q", "ref_r"])


def tank_wagon():
    """A shunter with a radar, and a tank wagon whose filling is hardly known. The slosh is not measured."""
    model = """
gravity = [0, -9.81]
parameters.filling = "30 t ± 40 %"
inputs.traction = { unit = "N", gain_error = "5 %" }
outputs.distance = "travel"
observer.step = "10 ms"

[bodies]
shunter = { mass = "60 t ± 6 %", centre = [0, 1] }
wagon = { mass = "24 t ± 6 %", centre = [-14, 1] }
liquid = { mass = "filling", centre = [-14, 2] }

[joints]
travel.type = "prismatic"
travel.bodies = ["ground", "shunter"]
travel.at = [0, 1]
travel.axis = "x"
travel.friction = 2000
travel.friction_speed = 0.02
travel.drive = "traction"
gap = { type = "prismatic", bodies = ["shunter", "wagon"], at = [-7, 1], axis = "x" }
slosh = { type = "revolute", bodies = ["wagon", "liquid"], at = [-14, 10], damping = 2e5 }

[forces]
coupler = { type = "spring", joint = "gap", stiffness = "2 MN/m ± 10 %", damping = 1e5 }

[sensors]
radar.type = "velocity"
radar.body = "shunter"
radar.at = [0, 1]
radar.axis = "x"
radar.noise = "0.03 m/s"
radar.gain_error = "1 %"
radar.rate = 20
hook = { type = "force", element = "coupler", noise = "300 N", resolution = "100 N", gain_error = "1 %" }
"""
    demand = _moves(0, (1, 1.5, 7e4), (9, 1.5, -6.8e4), (14, 1, -2000))
    braking, track = _moves(0, (14, 1, 8e4)), _tones((300, 0.09), mean=-400)
    shunter, wagon, liquid = 63e3, 22.8e3, 39e3
    spring, damper, viscous, rolling, motor = 1.85e6, 1.08e5, 2.2e5, 2150, 0.97

    def traction(t, v):
        return demand(t) - braking(t) * _friction(v, 0.1)

    def rates(t, x, gap, a, v, u, w):
        hook = spring * gap + damper * u
        engine = (motor * traction(t, v) + hook - rolling * _friction(v, 0.02)) / shunter
        f1, f2 = track(t) - hook + liquid * 8 * w**2 * sin(a), -liquid * G * 8 * sin(a) - viscous * w
        behind, slosh = _solve(wagon + liquid, liquid * 8 * cos(a), liquid * 8**2, f1, f2)
        return v, u, w, engine, behind - engine, slosh

    start = dict.fromkeys(["distance", "gap", "slosh", "travel_rate", "gap_rate", "slosh_rate"], 0)
    run = _Run(rates, start, step=0.01, duration=30, seed=16)
    _, gap, _, speed, gap_rate, _ = run.states
    return model, run.log(
        traction=_held(traction(run.t, speed)),
        radar=_every(5, run.sensor(speed, noise=0.03, bias=0.005, resolution=0.01, gain=1.006)),
        hook=run.sensor(spring * gap + damper * gap_rate, noise=300, bias=200, resolution=100, gain=0.994),
    )


def scissor_lift():
    """A screw-driven scissor lift with a hardly known load and an inclinometer. The floor's load is not measured."""
    model = """
gravity = [0, -9.81]
parameters.load = "300 kg ± 60 %"
inputs.screw = { unit = "N", noise = "30 N", gain_error = "5 %" }
points = { O = [0, 0], F = ["2.4 * cos(30 deg)", 0], L = [0, 1.2], R = "F + L", M = "R / 2" }
observer.step = "5 ms"

[bodies]
inner = { mass = "40 kg ± 8 %", rod = ["O", "R"] }
outer = { mass = "40 kg ± 8 %", rod = ["F", "L"] }
deck = { mass = "120 kg + load", centre = [0.8, 1.4] }
shoe = { mass = 0 }
roller = { mass = 0 }

[joints]
angle = { type = "revolute", bodies = ["ground", "inner"], at = "O", drawn = "30 deg", range = ["10 deg", "70 deg"] }
cross = { type = "revolute", bodies = ["inner", "outer"], at = "M" }
ankle = { type = "revolute", bodies = ["outer", "shoe"], at = "F" }
foot.type = "prismatic"
foot.bodies = ["ground", "shoe"]
foot.at = "F"
foot.axis = "-x"
foot.damping = 15000
foot.friction = 300
foot.inertia = 500
foot.drive = "screw"
hinge = { type = "revolute", bodies = ["outer", "deck"], at = "L" }
axle = { type = "revolute", bodies = ["inner", "roller"], at = "R" }
rail = { type = "prismatic", bodies = ["deck", "roller"], at = "R", axis = "x" }

[outputs]
arm = "angle"
arm_rate = "angle_rate"
height = "position(deck, L).y"
lift_speed = "velocity(deck, L).y"
floor_load = "reaction_force(angle).y + reaction_force(foot).y"

[sensors]
tilt.type = "inclinometer"
tilt.body = "inner"
tilt.noise = "0.1 deg"
tilt.resolution = "0.05 deg"
tilt.mounting_error = "0.3 deg"
tilt.rate = 50
"""
    wanted, worker = _moves(0.52, (2, 7, 0.5), (14, 8, -0.62)), _tones((25, 0.6), (15, 1.7))
    arm, deck, rotor, damping, friction, motor = 42.5, 120 + 430, 540, 13900, 325, 0.97

    def screw(t, a, w):
        return 4500 / np.tan(a) + 1e5 * (wanted(t) - a) - 1e4 * w

    def rates(t, a, w):
        rise, slide = 2.4 * cos(a), 2.4 * sin(a)
        sliding = arm + rotor
        inertia = 2 * arm * 2.4**2 / 3 + deck * rise**2 + sliding * slide**2
        push = motor * screw(t, a, w) - damping * slide * w - friction * _friction(slide * w, 0.003)
        effort = push * slide - ((deck + arm) * G + worker(t)) * rise
        return w, (effort - (sliding - deck) * rise * slide * w**2) / inertia

    run = _Run(rates, {"arm": 0.5, "arm_rate": 0}, step=0.005, duration=28, seed=17)
    angle, rate = run.states
    lift = 2.4 * (cos(angle) * run.rates[1] - sin(angle) * rate**2)
    return model, run.log(
        screw=run.sensor(_held(screw(run.t, angle, rate)), noise=30, bias=0, resolution=5),
        tilt=_every(4, run.sensor(angle - 30 * DEG, noise=0.1 * DEG, bias=0.2 * DEG, resolution=0.05 * DEG)),
        ref_height=2.4 * sin(angle),
        ref_lift_speed=2.4 * cos(angle) * rate,
        ref_floor_load=(deck + 2 * arm) * G + (deck + arm) * lift + worker(run.t),
    )


def governor():
    """A flyball governor, which is a loop that spins, with a tachometer. Its sleeve is not measured."""
    model = """
gravity = [0, 0, -9.81]
inputs.torque = "N m"
points = { O = [0, 0, 0], B = ["0.15 * sin(40 deg)", 0, "-0.15 * cos(40 deg)"], S = [0, 0, "-0.3 * cos(40 deg)"] }
outputs = { opening = "lift", opening_speed = "lift_rate", arm = "flare", arm_rate = "flare_rate" }
observer.step = "2 ms"

[bodies]
spindle = { mass = 2, centre = "O", inertia = 0.01 }
ball = { mass = 1, centre = "B" }
sleeve = { mass = 0.5, centre = "S" }

[joints]
spin = { type = "revolute", bodies = ["ground", "spindle"], at = "O", damping = 0.02, drive = "torque" }
flare.type = "revolute"
flare.bodies = ["spindle", "ball"]
flare.at = "O"
flare.axis = "-y"
flare.drawn = "40 deg"
flare.range = ["15 deg", "80 deg"]
lift = { type = "prismatic", bodies = ["spindle", "sleeve"], at = "S", axis = "z", stiffness = 300, damping = 15 }
link = { type = "distance", bodies = ["ball", "sleeve"], points = ["B", "S"] }

[sensors]
tacho = { type = "tachometer", joint = "spin", noise = "0.05 rad/s" }
"""
    torque = _moves(0.26, (2, 0.5, 0.4), (7, 0.3, -0.5), (11, 0.3, 0.3), (15, 0.5, -0.46))
    spindle, ball, sleeve, spring, dashpot, bearing, rub = 0.0107, 0.94, 0.53, 322, 13.8, 0.0214, 0.2

    def sleeve_at(a, w):
        return 0.3 * (cos(40 * DEG) - cos(a)), 0.3 * sin(a) * w

    def rates(t, a, w, spin):
        (lift, speed), lever, flying = sleeve_at(a, w), 0.3 * sin(a), ball * 0.15**2
        down = sleeve * (G + 0.3 * cos(a) * w**2) + spring * lift + dashpot * speed + rub * _friction(speed, 0.002)
        f1 = flying * spin**2 * sin(a) * cos(a) - ball * G * 0.15 * sin(a) - down * lever
        f2 = torque(t) - bearing * spin - flying * sin(2 * a) * w * spin
        return w, f1 / (flying + sleeve * lever**2), f2 / (spindle + flying * sin(a) ** 2)

    run = _Run(rates, {"arm": 0.68, "arm_rate": 0, "spin_rate": 12}, step=0.002, duration=20, seed=18)
    lift, speed = sleeve_at(*run.states[:2])
    tacho = run.sensor(run.states[2], noise=0.05, bias=0.03, resolution=0.02, gain=1.004)
    return model, run.log(torque=run.held(torque), tacho=tacho, ref_opening=lift, ref_opening_speed=speed)


def wing():
    """A sprung wing section in a wind tunnel, with a strain gauge and an accelerometer. Its twist is not measured."""
    model = """
gravity = [0, -9.81]
inputs = { air = "m/s", flap = "rad" }
outputs.lift = "0.5 * air * (air * (twist + 0.5 * flap) - plunge_rate)"
observer.step = "2 ms"

[bodies]
carriage = { mass = 3, centre = [0, 0] }
foil = { mass = 3, centre = [-0.02, 0], inertia = 0.02 }

[joints]
plunge = { type = "prismatic", bodies = ["ground", "carriage"], at = [0, 0], axis = "y", damping = 25 }
twist = { type = "revolute", bodies = ["carriage", "foil"], at = [0, 0], stiffness = 25, damping = 0.15 }

[forces]
blade = { type = "spring", joint = "plunge", stiffness = 2800 }
aero = { type = "load", body = "foil", at = [0.04, 0], force = [0, "lift"], torque = [0, 0, "-0.02 * air^2 * flap"] }

[sensors]
gauge = { type = "force", element = "blade", noise = "0.2 N" }
edge = { type = "accelerometer", body = "foil", at = [-0.15, 0], axis = "y", noise = 0.05 }
"""
    air, turbulence = _moves(0, (0.5, 3, 18), (13, 3, -18)), _tones((0.002, 2.3), (0.001, 6.1))
    flap = _moves(0, (4, 0.1, 0.35), (6, 0.15, -0.7), (8, 0.1, 0.5), (8.3, 0.1, -0.4), (10, 2, 0.55), (14, 0.1, -0.3))
    mass, foil, inertia, blade, torsion, c1, c2, slope, hinge = 6.35, 3.2, 0.0187, 2620, 26.9, 27, 0.14, 0.46, 0.0215

    def lift(t, a, v):
        return slope * air(t) * (air(t) * (a + 0.5 * flap(t) + turbulence(t)) - v)

    def rates(t, h, a, v, w):
        f1 = lift(t, a, v) - blade * h - c1 * v - mass * G - foil * 0.02 * w**2 * sin(a)
        f2 = (0.04 * lift(t, a, v) + foil * G * 0.02) * cos(a) - hinge * air(t) ** 2 * flap(t) - torsion * a - c2 * w
        return v, w, *_solve(mass, -foil * 0.02 * cos(a), inertia + foil * 0.02**2, f1, f2)

    start = {"plunge": -mass * G / blade, "twist": foil * G * 0.02 / torsion, "plunge_rate": 0, "twist_rate": 0}
    run = _Run(rates, start, step=0.002, duration=20, seed=19)
    plunge, twist, speed, _ = run.states
    edge = (run.rates[2] + G) * cos(twist) - 0.15 * run.rates[3]
    return model, run.log(
        air=run.held(air),
        flap=run.held(flap),
        gauge=run.sensor(blade * plunge, noise=0.2, bias=0.15, resolution=0.05, gain=1.004),
        edge=run.sensor(edge, noise=0.05, bias=0.04, resolution=0.01, gain=0.995),
        ref_lift=lift(run.t, twist, speed),
    )


def cable_camera():
    """A camera on three cables over a 50 m field. Only the cables' lengths are measured."""
    model = """
gravity = [0, 0, -9.81]
inputs = { t1 = "N", t2 = "N", t3 = "N" }
points = { O = [0, 0, 0], A = [30, 0, 15], B = [-15, 26, 15], C = [-15, -26, 15] }
bodies = { first = { mass = 0 }, second = { mass = 0 }, camera = { mass = 25, centre = "O" } }
observer.step = "10 ms"

[joints]
x = { type = "prismatic", bodies = ["ground", "first"], at = "O", axis = "x", damping = 3 }
y = { type = "prismatic", bodies = ["first", "second"], at = "O", axis = "y", damping = 3 }
z = { type = "prismatic", bodies = ["second", "camera"], at = "O", axis = "z", damping = 3 }

[forces]
a = { type = "actuator", bodies = ["ground", "camera"], points = ["A", "O"], value = "-t1" }
b = { type = "actuator", bodies = ["ground", "camera"], points = ["B", "O"], value = "-t2" }
c = { type = "actuator", bodies = ["ground", "camera"], points = ["C", "O"], value = "-t3" }

[sensors]
l1 = { type = "displacement", bodies = ["ground", "camera"], points = ["A", "O"], noise = "5 mm" }
l2 = { type = "displacement", bodies = ["ground", "camera"], points = ["B", "O"], noise = "5 mm" }
l3 = { type = "displacement", bodies = ["ground", "camera"], points = ["C", "O"], noise = "5 mm" }
"""
    path = _moves(0, (2, 6, 12), (13, 7, -18)), _moves(0, (3, 5, 4), (14, 6, -12)), _moves(0, (4, 4, -4), (16, 5, 7))
    masts, wind = ((30, 0, 15), (-15, 26, 15), (-15, -26, 15)), _tones((1.5, 0.15), (0.7, 0.6), mean=2)
    mass, drag, winch = 26.8, 3.25, 0.97

    def cable(mast, t, x, y, z, *velocity):
        """A cable's length, its direction towards the mast, and the tension that its winch is asked for."""
        offset = np.array([mast[0] - x, mast[1] - y, mast[2] - z])
        length = np.linalg.norm(offset, axis=0)
        wanted = np.sqrt(sum((end - move(t)) ** 2 for end, move in zip(mast, path, strict=True)))
        return length, offset / length, 200 + 150 * (length - wanted) - 100 * np.sum(offset * velocity, axis=0) / length

    def rates(t, x, y, z, u, v, w):
        cables = [cable(mast, t, x, y, z, u, v, w) for mast in masts]
        fx, fy, fz = sum(winch * tension * direction for _, direction, tension in cables)
        return u, v, w, (fx - drag * u + wind(t)) / mass, (fy - drag * v) / mass, (fz - drag * w) / mass - G

    run = _Run(rates, dict.fromkeys(["x", "y", "z", "x_rate", "y_rate", "z_rate"], 0), step=0.01, duration=30, seed=20)
    columns = {}
    for number, mast, bias, gain in zip("123", masts, (0.004, -0.003, 0.005), (1.001, 0.9992, 1.0005), strict=True):
        length, _, tension = cable(mast, run.t, *run.states)
        columns[f"t{number}"] = _held(tension)
        columns[f"l{number}"] = run.sensor(length, noise=0.005, bias=bias, resolution=0.001, gain=gain)
    return model, run.log(**columns)


MACHINES = (throttle, bascule, drone, plotter, satellite, tank_wagon, scissor_lift, governor, wing, cable_camera)
