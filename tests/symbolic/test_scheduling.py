"""The order of instructions, and the spills that are printed with them."""

import re

import numpy as np

from kinobs_codegen.emit.registers import with_spills
from kinobs_codegen.symbolic.scheduling import REGISTERS, evictions


def test_the_value_that_is_needed_last_leaves_first():
    steps = [([], name) for name in range(REGISTERS + 1)] + [([name], None) for name in reversed(range(REGISTERS + 1))]
    found = list(evictions(steps))
    assert [name for evicted, _ in found for name in evicted] == [0]
    assert [name for _, fetched in found for name in fetched] == [0]


def random_code(count):
    """Values from the cache, and sums of any two values before. A comment that looks like a value must not count."""
    random = np.random.default_rng(0)
    lines = [f"const ko_real v{k} = cache->value[{k}]; /* v999 */" for k in range(20)]
    for k in range(20, count):
        lines.append("const ko_real v{} = v{} + v{};".format(k, *random.integers(k, size=2)))
    return lines + [f"out[{k}] = v{k};" for k in range(0, count, 3)]


def run(lines):
    """As Python. It also gives the most values that were alive at once."""
    code = [
        re.sub(r"/\*.*|(const )?ko_real |ko_read_again|&|->value", "", line) for line in lines if "volatile" not in line
    ]
    names = {"cache": [3**k for k in range(20)], "out": {}, "spilled": {}}
    exec("\n".join(code), names)
    alive, most = set(), 0
    for target, _, source in (line.partition(" = ") for line in reversed(code)):
        alive = (alive - {target}) | set(re.findall(r"v\d+", source))
        most = max(most, len(alive))
    return names["out"], most


def test_spills_keep_the_results_and_the_values_fit_the_registers():
    (results, before), (again, after) = run(random_code(300)), run(with_spills(random_code(300)))
    assert again == results
    assert after <= REGISTERS < before


def test_code_that_fits_is_left_alone():
    assert with_spills(random_code(25)) == random_code(25)
