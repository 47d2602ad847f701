"""F has the cheapest form that the model allows, and F P Fᵀ follows its structure."""

import casadi as ca
import numpy as np
import pytest
from scipy.linalg import expm

from kinobs_codegen.filters.blocked_product import BlockedProduct
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.filters.propagation import Form, Propagation
from kinobs_codegen.options import Options
from sketches import assert_verified, sketch

LAG = "states.lag = { rate = 'q0_accel - lag', std = 1 }"
DAMPER = "joints.q0.damping = 100"


def chain(links, *more, integrator="heun"):
    """A pendulum of so many links, whose motions all depend on one another."""
    lines = [f"observer = {{ step = 0.002, integrator = '{integrator}', exact_model = true }}", *more]
    lines += ["simulation.duration = 0.1", "start.q0 = 0.5"]
    for k in range(links):
        parent = f"b{k - 1}" if k else "ground"
        lines += [
            f"bodies.b{k} = {{ mass = 1, centre = [0, {-k - 0.5}], inertia = 0.1 }}",
            f"joints.q{k}.type = 'revolute'\njoints.q{k}.bodies = ['{parent}', 'b{k}']\njoints.q{k}.at = [0, {-k}]",
            f"sensors.e{k} = {{ type = 'encoder', joint = 'q{k}', noise = 0.001 }}",
        ]
    return sketch("\n".join(lines))


def filter_of(model, **options):
    return design(model, Options(**options)).filter


@pytest.mark.parametrize(
    ("model", "form"),
    [
        (chain(2), Form.SPLIT_STEP),
        (chain(2, "joints.q0.damping = 0.1"), Form.SPLIT_STEP),
        (chain(2, DAMPER), Form.INTEGRATOR),
        (chain(2, "joints.q0.stiffness = 1e4"), Form.INTEGRATOR),
        (chain(2, "start.q0_rate = 10", "joints.q0.drive = '-q0_rate^3'"), Form.INTEGRATOR),
        (chain(2, "joints.q0.drive = '-100 * max(q0_rate - 1, 0)'"), Form.INTEGRATOR),
        (chain(2, integrator="rk4"), Form.INTEGRATOR),
        (chain(5, DAMPER), Form.TRAPEZOID),
    ],
    ids=["free", "lightly damped", "damped", "stiff", "drag", "a brake that engages later", "rk4", "large and damped"],
)
def test_the_form_suits_the_model(model, form):
    assert filter_of(model).form == form


@pytest.mark.parametrize("form", Form)
def test_each_form_is_of_second_order_without_damping(form):
    a = np.block([[np.zeros((2, 2)), np.eye(2)], [np.array([[-900, 300], [300, -2000]]), np.zeros((2, 2))]])
    matrix = Propagation(filter_of(chain(2)).transition, form, ca.sparsify(ca.SX(ca.DM(a)))).matrix
    third_order = np.abs(np.linalg.matrix_power(0.002 * a, 3)).max()
    assert np.abs(ca.evalf(matrix).full() - expm(0.002 * a)).max() < third_order / 5


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (chain(5, LAG), "ekf"),
        (chain(5, DAMPER), "cekf"),
        (chain(2), "ukf"),
        pytest.param(chain(2, integrator="leapfrog"), "ssukf", marks=pytest.mark.slow),
        pytest.param(chain(5), "cdkf", marks=pytest.mark.slow),
        pytest.param(chain(7, integrator="rk4"), "ekf", marks=pytest.mark.slow),
    ],
)
def test_it_is_the_filter_of_the_reference(model, name):
    assert_verified(model, filter=name, precision="double")


def test_the_speeds_of_a_chain_are_its_heavy_rows():
    assert filter_of(chain(5)).heavy_rows.rows == [5, 6, 7, 8, 9]


@pytest.mark.parametrize(
    ("rows", "columns", "is_upper"), [(12, 6, False), (31, 1, False), (7, 7, True), (23, 23, True)]
)
def test_the_blocks_cover_each_entry_once(rows, columns, is_upper):
    covered = np.zeros((rows, columns))
    for top, left, shape in BlockedProduct(rows, columns, is_upper).blocks:
        for row, column in shape:
            covered[top + row, left + column] += 1
    assert np.array_equal(covered, np.triu(np.ones((rows, columns))) if is_upper else np.ones((rows, columns)))
