"""A kernel that is called often is compiled, which changes no result."""

import math

import casadi as ca
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kinobs
from kinobs.reference import kernel
from kinobs.reference.kernel import BREAK_EVEN_CALLS, TRIAL_CALLS, Kernel

POINTS = [*np.random.default_rng(0).normal(size=(50, 2)), (0, 0), (math.nan, 1), (1, math.nan), (math.inf, -1)]


def every_operation():
    x, nothing = ca.SX.sym("x", 2), ca.SX.sym("nothing", 0)
    a, b = x[0] * ca.linspace(ca.DM(0.1), 3, 40), x[1]
    of_one = [ca.sin, ca.cos, ca.tan, ca.asin, ca.acos, ca.atan, ca.tanh, ca.exp, ca.log, ca.sqrt, ca.sign, ca.floor]
    of_two = [ca.atan2, ca.fmin, ca.fmax, ca.power, ca.fmod, ca.hypot]
    columns = [*(each(a) for each in of_one), *(each(a, b) for each in of_two), ca.if_else(a < b, a / b, a * b + 0.1)]
    return Kernel([x, nothing], [ca.horzcat(*columns), nothing])


def results_after(calls, subject):
    for _ in range(calls):
        subject((0, 0), ())
    return [subject(point, ())[0].copy() for point in POINTS]


def is_compiled(subject):
    return not subject.function.is_a("SXFunction")


def test_it_compiles_once_that_pays():
    subject = every_operation()
    interpreted = results_after(TRIAL_CALLS, subject)
    assert not is_compiled(subject)
    assert_array_equal(results_after(BREAK_EVEN_CALLS, subject), interpreted)
    assert is_compiled(subject)


@pytest.mark.parametrize(("calls", "compiles"), [(BREAK_EVEN_CALLS // 2, False), (2 * BREAK_EVEN_CALLS, True)])
def test_it_compiles_sooner_for_a_long_run(calls, compiles):
    subject = every_operation()
    subject.expect(calls)
    results_after(TRIAL_CALLS, subject)
    assert is_compiled(subject) == compiles


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_it_goes_on_without_a_working_compiler(monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    subject = every_operation()
    assert_array_equal(results_after(0, subject), results_after(BREAK_EVEN_CALLS, subject))
    assert not is_compiled(subject)


def test_a_simulation_is_the_same_either_way(monkeypatch):
    logs = []
    for calls in 20, math.inf:
        monkeypatch.setattr(kernel, "BREAK_EVEN_CALLS", calls)
        logs.append(kinobs.simulate("five_bar", duration=0.5))
    assert_array_equal(*(list(log.values()) for log in logs))
