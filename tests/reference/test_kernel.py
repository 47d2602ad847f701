"""A kernel that is called often moves to a quicker interpreter, which changes no result."""

import math

import casadi as ca
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kinobs
from kinobs.reference import interpreter, kernel
from kinobs.reference.kernel import BREAK_EVEN_CALLS, Kernel

SPECIAL = [0.0, -0.0, 1.0, -1.0, math.nan, math.inf]
POINTS = [*np.random.default_rng(0).normal(size=(50, 2)), *((a, b) for a in SPECIAL for b in SPECIAL)]
OF_ONE = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp expm1 log log1p sqrt sign floor ceil fabs erf"
OF_TWO = "atan2 power fmod hypot copysign remainder lt le eq ne logic_and logic_or"


def every_operation(*more):
    x, nothing = ca.SX.sym("x", 2), ca.SX.sym("nothing", 0)
    a, b = x[0] * ca.linspace(ca.DM(0.1), 3, 10), x[1]
    columns = [getattr(ca, name)(a) for name in OF_ONE.split()] + [getattr(ca, name)(a, b) for name in OF_TWO.split()]
    columns += [ca.fmin(a, b + 0.5), ca.fmax(a, b + 0.5), -a, a * a, 2 * a, 1 / a, a**0.3, ca.logic_not(a)]
    columns += [ca.if_else(a < b, a / b, a * b + 0.1), b + a * b, b - a * b, a * b - b, a * b - a * (b + 1)]
    columns += [ca.repmat(b, 10), ca.SX.ones(10), *(each(a) for each in more)]
    return Kernel([x, nothing], [ca.horzcat(*columns), nothing])


def results_after(calls, subject):
    for _ in range(calls):
        subject((0.3, 0.4), ())
    return np.array([subject(point, ())[0].copy() for point in POINTS])


def test_it_translates_once_that_pays():
    subject = every_operation()
    casadis = results_after(0, subject)
    assert not subject.is_translated
    ours = results_after(BREAK_EVEN_CALLS, subject)
    assert subject.is_translated
    assert_array_equal(ours, casadis)
    assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(casadis[ours == 0]))


@pytest.mark.parametrize(("calls", "translates"), [(BREAK_EVEN_CALLS // 2, False), (2 * BREAK_EVEN_CALLS, True)])
def test_it_translates_sooner_for_a_long_run(calls, translates):
    subject = every_operation()
    subject.expect(calls)
    results_after(0, subject)
    assert subject.is_translated == translates


def assert_stays_with_casadi(subject):
    assert_array_equal(results_after(0, subject), results_after(BREAK_EVEN_CALLS, subject))
    assert not subject.is_translated


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_it_goes_on_without_a_working_compiler(monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setattr(interpreter, "_library", interpreter._library.__wrapped__)
    assert_stays_with_casadi(every_operation())


def test_an_unknown_operation_stays_with_casadi():
    assert_stays_with_casadi(every_operation(ca.erfinv))


@pytest.mark.parametrize(("old", "new"), [("Algorithm:", "Steps:"), ("*@", "+@"), ("@", "@9999")])
def test_a_listing_of_another_form_is_not_trusted(monkeypatch, old, new):
    listing = ca.Function.str
    monkeypatch.setattr(ca.Function, "str", lambda function, more: listing(function, more).replace(old, new))
    assert_stays_with_casadi(every_operation())


def test_a_simulation_is_the_same_either_way(monkeypatch):
    logs = []
    for calls in 20, math.inf:
        monkeypatch.setattr(kernel, "BREAK_EVEN_CALLS", calls)
        logs.append(kinobs.simulate("five_bar", duration=0.5))
    assert_array_equal(*(list(log.values()) for log in logs))
