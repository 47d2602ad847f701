"""Drives of the example car in conditions drawn at random, and the scores of an observer on them."""

import numpy as np
from scipy.spatial.transform import Rotation

from car_trials import INPUT_NOISE, WHEELS, car_with, example_table, imperfect_log, rms
from kinobs.simulation import true_motion

SECONDS = {"ordinary": 8, "ice": 6, "locked": 4.5, "wheelspin": 4.5, "anti-lock": 4.5, "reverse": 6, "unsigned": 6}
SECONDS |= {"handbrake": 8, "split": 8, "parked": 9}
KINDS = tuple(SECONDS)


def drawn_motion(kind, seed):
    """Every car is loaded, has worn tyres, and drives on a rough and tilted road."""
    random = np.random.default_rng([seed, KINDS.index(kind)])
    uniform, tyre = random.uniform, example_table()["assemblies"]["tyre"]
    load = {"mass": uniform(0, 250), "centre": [uniform(-1.6, 0.6), uniform(-0.4, 0.4), uniform(0.4, 1.0)]}
    wear = uniform(0, 0.02)
    tyres = {name: tyre | {"radius": 0.3469 * (1 - wear + uniform(0, 0.004))} for name in ("tyre", "rear_tyre")}
    road = {"roughness": "B", "seed": seed, "slope": uniform(-0.1, 0.1), "bank": uniform(-0.08, 0.08)}
    driver, road["friction"], signals = _manoeuvre(kind, random)
    pulled = {"handbrake": f"(t > 2.2) * (t < {3 + seed % 5 / 2})", "parked": "(t < 5.3)"}.get(kind)
    model = car_with(
        forces=handbrake(pulled) if pulled else {},
        driver=driver and {"rolling_start": True, **driver},
        road=road,
        car={"anti_lock": kind == "anti-lock", "rear": {"tyre": "rear_tyre"}},
        assemblies=tyres,
        bodies={"load": load},
        joints={"load": {"type": "fixed", "bodies": ["chassis", "load"]}},
        simulation={"parameters": {"tyre_slope": uniform(0.85, 1.1)}, "signals": signals},
    )
    return true_motion(model, duration=SECONDS[kind])


def handbrake(pulled):
    """Friction on the rear wheels, of which no input tells."""
    holds = {name: f"clip({name}_turning + 150 * {name}_spin_rate, -1800, 1800)" for name in WHEELS[2:]}
    return {
        f"{name}_handbrake": {"type": "actuator", "joint": f"{name}_spin", "value": f"-{pulled} * {torque}"}
        for name, torque in holds.items()
    }


def _manoeuvre(kind, random):
    """The driver, the road's friction, and inputs that replace the driver's."""
    uniform = random.uniform
    speed, way = uniform(12, 24), random.choice([-1, 1])
    if kind in ("reverse", "unsigned"):
        torque = f"-{uniform(800, 1100)} * min(t / 0.5, 1) * (t < 3.5)"
        return None, 1, {"drive_torque": torque, "steering": f"{way * uniform(1, 4)} * min(t / 3, 1)"}
    if kind == "parked":
        return None, 1, {"drive_torque": f"{way * uniform(1000, 1400)} * clip((t - 5) / 0.5, 0, 1)"}
    if kind == "handbrake":
        turn = {"manoeuvre": "j_turn", "speed": 0.75 * speed, "steer": way * uniform(0.3, 3), "at": 2}
        return turn, uniform(0.3, 1), {}
    if kind == "split":
        braking = {"brake_pressure": f"({uniform(50, 120)} bar) * clip((t - 2) / 0.15, 0, 1) * (t < {uniform(4, 7)})"}
        return {"manoeuvre": "j_turn", "speed": speed}, f"where({way} * y > 0, {uniform(0.15, 0.4)}, 1)", braking
    if kind in ("ordinary", "ice"):
        lateral = uniform(3, 8) if kind == "ordinary" else uniform(3, 5)
        steer = way * lateral * 14.5 * (2.475 / speed**2 + 0.0006)
        driver = {"manoeuvre": random.choice(["step_steer", "sine_steer"]).item(), "steer": steer, "at": 1.0}
        friction = 1 if kind == "ordinary" else f"where(t < {uniform(3, 4)}, 1, {uniform(0.3, 0.4)})"
        return driver | {"speed": speed, "frequency": uniform(0.25, 0.6)}, friction, {}
    friction, at = uniform(0.3, 0.8), uniform(1.8, 2.2)
    pulse = f"clip((t - {at}) / 0.15, 0, 1) * (t < {at + uniform(1, 1.5) * (0.6 if kind == 'wheelspin' else 1)})"
    if kind == "wheelspin":
        return {"manoeuvre": "j_turn", "speed": speed / 2}, friction, {"drive_torque": f"{3700 * friction} * {pulse}"}
    if kind == "anti-lock" and way > 0:
        friction = f"where(y > 0, {friction}, {friction + 0.2})"
    return {"manoeuvre": "j_turn", "speed": speed + 4}, friction, {"brake_pressure": f"(120 bar) * {pulse}"}


def drawn_log(motion, seed):
    """The IMU is up to 2° askew about a random axis, and each ride height's zero is up to 5 mm off."""
    random, log = np.random.default_rng([seed, 99]), imperfect_log(motion, seed)
    axis = random.standard_normal(3)
    mounting = Rotation.from_rotvec(np.radians(random.uniform(0, 2)) * axis / np.linalg.norm(axis))
    for kind in "ag":
        names = [f"imu_{kind}{axis}" for axis in "xyz"]
        log |= dict(zip(names, mounting.apply(np.column_stack([log[name] for name in names])).T, strict=True))
    for wheel in WHEELS:
        zero = random.uniform(-0.005, 0.005) - log.get(f"ref_{wheel}_height_bias", 0)
        log[f"{wheel}_height"] = log[f"{wheel}_height"] + zero
    return log


def without_signs(log):
    return log | {f"{wheel}_speed": np.abs(log[f"{wheel}_speed"]) for wheel in WHEELS}


def at_can_rates(log):
    """From 1 kHz to 100 Hz, and to 50 Hz for the wheel speeds and ride heights. The inputs are held in between."""
    rows = np.arange(len(log["t_s"]))
    strides = {name: 10 for name in log if name.startswith("imu_")}
    strides |= {f"{wheel}_{what}": 20 for wheel in WHEELS for what in ("speed", "height")}
    sensors = {name: np.where(rows % stride, np.nan, log[name]) for name, stride in strides.items()}
    return log | sensors | {name: log[name][rows // 10 * 10] for name in INPUT_NOISE}


def drive_scores(found, true):
    """RMS errors in degrees and m/s, and the shares of valid and of misleading steps, all after the first 0.5 s."""
    scored = found["t_s"] >= 0.5
    errors = {name: (found[name] - true[name])[scored] for name in ("sideslip", "speed")}
    valid = {name: found[f"{name}_valid"][scored] > 0 for name in errors}
    misleads = [valid[name] & (np.abs(error) > 5 * found[f"{name}_std"][scored]) for name, error in errors.items()]
    return {
        "sideslip": float(np.degrees(rms(errors["sideslip"]))),
        "speed": rms(errors["speed"]),
        "valid": float(valid["sideslip"].mean()),
        "misleading": float(np.any(misleads, axis=0).mean()),
    }
