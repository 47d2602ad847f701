"""The yardsticks of a replay from Python: the C alone, and FilterPy."""

import casadi as ca
import numpy as np
from filterpy.kalman import ExtendedKalmanFilter

from kinobs.host.observer import pointer
from kinobs.reference.kernel import Kernel
from kinobs.support import structs


def bare_replay(observer, samples):
    """A call of the C's own loop over the steps, on structs that are packed already. It returns the outputs."""
    inputs, status = structs.pack(observer.interface, samples), np.empty(len(samples), np.uint32)
    outputs = np.empty(len(samples), structs.output_record(observer.interface))
    arguments = observer._handle, len(samples), *map(pointer, (inputs, outputs, status, None, None))

    def replay():
        observer.reset()
        observer._c.kb_replay(*arguments)
        return outputs

    return replay


def four_bar_laws(x):
    """The example's rate and gyro, in closed form."""
    angle, speed = x[0], x[1]
    a, b, d = ca.DM([0, 0]), 2 * ca.vertcat(ca.cos(angle), ca.sin(angle)), ca.DM([10, 0])
    span = ca.norm_2(d - b)
    way, along = (d - b) / span, (8**2 - 5**2 + span**2) / (2 * span)
    c = b + along * way + ca.sqrt(8**2 - along**2) * ca.vertcat(-way[1], way[0])
    inertia = potential = 0
    for mass, one, other in (2, a, b), (8, b, c), (5, d, c):
        v, w = (ca.jacobian(ca.SX(end), x)[:, 0] for end in (one, other))
        inertia += mass / 3 * (ca.dot(v, v) + ca.dot(v, w) + ca.dot(w, w))
        potential += mass * 9.81 * (one[1] + other[1]) / 2
    acceleration = -ca.jacobian(potential + inertia * speed**2 / 2, x)[0] / inertia
    return ca.vertcat(speed, acceleration), ca.jacobian(ca.atan2(c[1] - b[1], c[0] - b[0]), x)[0] * speed


def filterpy_replay(observer, samples):
    """The `four_bar` EKF in FilterPy. CasADi evaluates the model, which is quicker than NumPy would."""
    x, step, settings = ca.SX.sym("x", 2), observer.interface.step, observer.parameters
    rate, gyro = four_bar_laws(x)
    following = x + step / 2 * (rate + ca.substitute(rate, x, x + step * rate))
    advance, sense = (Kernel([x], [law, ca.jacobian(law, x)]) for law in (following, gyro))
    noise = settings["z1_process_noise"] ** 2 * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])

    def replay():
        ekf, angles = ExtendedKalmanFilter(2, 1), []
        ekf.x = np.array([settings["z1_initial"], settings["z1_rate_initial"]])
        ekf.P = np.diag([settings["z1_initial_std"], settings["z1_rate_initial_std"]]) ** 2
        ekf.Q, ekf.R = noise, np.array([[settings["gyro1_noise"] ** 2]])
        for reading in samples.sensors:
            expected, jacobian = sense(ekf.x)
            ekf.update(reading, lambda _, h=jacobian: h.reshape(1, 2), lambda _, z=expected: z)
            angles.append(ekf.x[0])
            ahead, transition = advance(ekf.x)
            ekf.F = transition.reshape(2, 2)
            ekf.predict()
            ekf.x = ahead.copy()
        return np.array(angles)

    return replay
