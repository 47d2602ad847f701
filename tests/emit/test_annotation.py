"""The comments in the generated C name the model's quantities, and name them rightly."""

import re
from functools import cache

import casadi as ca
import numpy as np
import pytest

from kinobs import Options, load
from kinobs_codegen.emit.legend import Legend, vector
from kinobs_codegen.emit.printer import Printer
from kinobs_codegen.emit.sources import print_kernels
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.filters.kernel import Argument, one_stage
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.symbolic.recognition import POINTS, Match, Quantities
from kinobs_codegen.symbolic.vectors import stack
from sketches import sketch

CUBIC_SPRING = """
bodies.cart = { mass = 2, centre = [0, 0] }
joints.slide = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x" }
forces.spring = { type = "actuator", joint = "slide", value = "-sin(slide) - slide^3" }
sensors.pull = { type = "expression", value = "exp(spring_tension)", noise = 0.1 }
"""
CASES = {
    "ekf": ("excavator", Options()),
    "multirate": (sketch(CUBIC_SPRING), Options(covariance_step=0.02)),
    "sigma points": ("quarter_car", Options(filter="ukf")),
    "sigma points in levels": ("excavator", Options(filter="ssukf")),
}


def functions_of(model, options):
    designed = design(load(model), options)
    return print_kernels(designed, designed.kernels()).functions


@cache
def kernels_of(case):
    return [function for function in functions_of(*CASES[case]) if "shared" not in function.name]


@pytest.mark.parametrize("case", CASES)
def test_every_result_and_every_read_of_an_array_is_named(case):
    lines = [line for function in kernels_of(case) for line in function.lines]
    stores = [line for line in lines if re.match(r"(?!spilled)[\w>-]+(\[\d+\])+ = ", line)]
    reads = [line for line in lines if re.match(r"(const )?ko_real v\d+ = (?!r\d)[\w>-]+\[", line)]
    assert stores and reads
    assert [line for line in stores + reads if not line.endswith("*/")] == []


@pytest.mark.parametrize("case", CASES)
def test_the_label_of_a_reading_agrees_with_its_value(case):
    """A label comes from the place in an array, and a value's name from its numbers."""
    sensors, pairs = {channel.name for channel in resolve(load(CASES[case][0])).channels}, []
    for function in kernels_of(case):
        text = "\n".join(function.lines)
        values = dict(re.findall(r"ko_real (v\d+) = .*/\* -?(\w+) \*/", text))
        stored = re.findall(r"expected\[\d+\] = -?(v\d+); /\* (\w+) \*/", text)
        pairs += [(values[name], label) for name, label in stored if values.get(name) in sensors]
    assert pairs
    assert [value for value, _ in pairs] == [label for _, label in pairs]


def test_a_force_is_named_where_it_is_complete():
    sense = next(each for each in functions_of(sketch(CUBIC_SPRING), Options()) if each.name == "ko_model_sense")
    text = "\n".join(sense.lines)
    (argument,) = re.findall(r"ko_exp\((v\d+)\); /\* pull \*/", text)
    assert re.search(rf"const ko_real {argument} = .*; /\* spring_tension \*/", text)
    assert "  jacobian[1][2], written: H" in sense.comment


def test_long_functions_have_headings_and_parts_say_what_they_compute():
    functions = kernels_of("ekf")
    for function in (each for each in functions if each.comment[-1] != "Operations: none"):
        assert max(len(section.splitlines()) for section in "\n".join(function.lines).split("\n\n")) < 200
    parts = " ".join(
        line for function in functions if function.comment[0].startswith("Part") for line in function.comment
    )
    assert all(name in parts for name in ("bucket.rotation", "M(", "Operations: "))


def test_multiples_are_recognised_and_what_is_nearly_alike_or_seldom_active_is_not():
    x, y = np.random.default_rng(0).normal(size=(2, POINTS))
    touch = 1.0 * (x == x.max())
    known = Quantities(["product", "twice", "stop", "one"], np.array([x * y, 2 * x * y, touch * x, np.ones(POINTS)]))
    found = known.recognise(np.array([-2 * y * x, 3 * x * y, x * y + 1e-6 * x, touch * y, np.ones(POINTS), x * np.nan]))
    assert found == {0: Match("twice", pytest.approx(-1)), 1: Match("product", pytest.approx(3))}


def test_a_name_cannot_end_its_comment():
    x = ca.SX.sym("x")
    printer = Printer("single", Argument("c", stack([])), set(), {}, legend=Legend({"y": vector("", ["*/ b; /*\n"])}))
    printer.add([one_stage("only", "", [Argument("x", x)], [Argument("y", x)])])
    assert printer.functions[0].lines[-1] == "y[0] = v1; /* * / b; / * */"
