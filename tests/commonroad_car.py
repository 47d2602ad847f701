"""CommonRoad's multibody car, with its own axles and Magic Formula tyres, as a plant for the example car's observer."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from vehiclemodels.init_mb import init_mb
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_mb import vehicle_dynamics_mb

from kinobs.simulation import Truth
from kinobs.simulation.readings import Instrument

# The data sheet of the example car, in CommonRoad's terms. Its tyres, roll axis and compliances stay the BMW's.
DATA_SHEET = {"m": 1500, "m_s": 1340, "m_uf": 80, "m_ur": 80, "a": 1.2375, "b": 1.2375, "T_f": 1.515, "T_r": 1.53}
DATA_SHEET |= {"I_Phi_s": 1000, "I_y_s": 1500, "I_z": 2350, "I_uf": 47, "I_ur": 47, "I_y_w": 1.2, "R_w": 0.341}
DATA_SHEET |= {"K_sf": 72600, "K_sr": 62500, "K_sdf": 5000, "K_sdr": 4000, "K_tsf": -52100, "K_tsr": -16200}
DATA_SHEET |= {"K_zt": 200e3, "h_cg": 0.43, "h_s": 0.442}
STEERING_RATIO, BRAKE_TORQUE_PER_PASCAL = 14.5, 66e-5
NOISE = {"imu_a": 0.1, "imu_g": np.radians(0.2), "speed": 0.3, "height": 0.0003}
STEP = 1e-3

MANOEUVRES = {
    "step steer": (20, lambda t: 0.1 * (1.5 < t < 1.85), lambda t: 0.0),
    "sine steer": (22, lambda t: 0.15 * np.cos(np.pi * (t - 1.5)) * (t > 1.5), lambda t: 0.0),
    "braking in a bend": (25, lambda t: 0.05 * (1.5 < t < 1.9), lambda t: -2.5 * (t > 4)),
}
"""The speed at the start, the rate of the wheels' steer angle, and the acceleration that is asked for."""


def commonroad_motion(name, duration=7.0):
    """Its y points right and its z down. Read as a mirror image, only heights, roll and pitch change their signs."""
    car, (speed, *controls) = parameters_vehicle2(), MANOEUVRES[name]
    for key, value in DATA_SHEET.items():
        setattr(car, key, value)

    def rates(t, x):
        return vehicle_dynamics_mb(list(x), [control(t) for control in controls], car)

    time, start = np.round(np.arange(0, duration, STEP), 9), init_mb([0, 0, 0, speed, 0, 0, 0], car)
    start[11] = start[16]  # the body has settled with the tyres
    x = solve_ivp(rates, (0, duration), start, "LSODA", time, rtol=1e-6, atol=1e-8, max_step=0.01).y
    ideal = _imu(x, np.array([rates(t, row) for t, row in zip(time, x.T, strict=True)]).T) | _wheels(x, car)
    torque = car.m * car.R_w * np.array([controls[1](t) for t in time])
    inputs = {"steering": STEERING_RATIO * x[2], "drive_torque": np.maximum(torque, 0)}
    inputs["brake_pressure"] = np.maximum(-torque, 0) / BRAKE_TORQUE_PER_PASCAL
    noises = {name: next(value for key, value in NOISE.items() if key in name) for name in ideal}
    instruments = {name: Instrument(name, name, STEP, noise, 0, 0.0, None) for name, noise in noises.items()}
    values = {"speed": x[3], "sideslip": np.arctan2(x[10], x[3])}
    return Truth(time, "t_s", values, inputs, ideal, instruments, list(ideal), list(ideal), {})


def _imu(x, rates):
    tilt = Rotation.from_euler("YX", np.column_stack([-x[8], -x[6]]))
    felt = np.column_stack([rates[3] - x[5] * x[10], rates[10] + x[5] * x[3], 9.81 - rates[12]])
    turning = np.column_stack([-x[7], -x[9], x[5]])
    readings = np.hstack([tilt.apply(felt, inverse=True), tilt.apply(turning, inverse=True)]).T
    return dict(zip((f"imu_{kind}{axis}" for kind in "ag" for axis in "xyz"), readings, strict=True))


def _wheels(x, car):
    found = {f"{name}_speed": spin for name, spin in zip(("fr", "fl", "rr", "rl"), x[23:27], strict=True)}
    for axle, ahead, track, roll, sink in (("f", car.a, car.T_f, 13, 16), ("r", -car.b, car.T_r, 18, 21)):
        middle = x[11] - ahead * x[8] - x[sink]
        for side, sign in (("l", 1), ("r", -1)):
            found[f"{axle}{side}_height"] = middle + sign * track / 2 * (x[6] - x[roll])
    return found
