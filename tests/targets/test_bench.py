"""Costs of steps that are written in assembly, or whose needs the compiler reports."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from kinobs.bench import bench_bundle
from kinobs.support.files import write_bundle
from kinobs.targets import connect, find_target
from kinobs.targets.cost import Cost
from kinobs.targets.cycles import cortex_m4_cycles
from kinobs.targets.firmware import building
from kinobs.targets.image import Instruction, read_image
from kinobs.targets.trace import trace_steps
from kinobs_codegen.errors import KinobsError
from targets.probe import MATHS, SUM, needs, probe, samples_of

# Each takes 2 n + 4 instructions for n = u, and returns 0.
ARM_LOOP = "vldr s0, [r1]; vcvt.u32.f32 s0, s0; vmov r0, s0; 1: subs r0, #1; bne 1b; bx lr"
RISCV_LOOP = "flw fa0, 0(a1); fcvt.wu.s a0, fa0; nop; 1: addi a0, a0, -1; bnez a0, 1b; ret"
TURNS = np.array([1, 2, 3, 4, 5, 7, 100, 40001])
SAMPLES = samples_of(np.linspace(-9, 9, 50), u=0.7)
NESTED = """
KO_NOINLINE float inner(float y) { volatile float pad[1000]; pad[0] = y; return pad[0]; }
KO_NOINLINE float outer(float y) { volatile float pad[100]; pad[0] = inner(y); return pad[0]; }
"""


def assembly(code):
    bundle = probe(f'__asm__("{code}");')
    source = bundle.files["probe.c"].replace("uint32_t probe_step", "__attribute__((naked)) uint32_t probe_step")
    return replace(bundle, files=bundle.files | {"probe.c": source})


def bench(target, bundle, samples=SAMPLES, breakdown=False):
    return bench_bundle(bundle, samples, target=needs(target), breakdown=breakdown)


@pytest.mark.parametrize(
    ("target", "loop"),
    [*((f"cortex-{core}", ARM_LOOP) for core in ("m4f", "m7", "m33", "r5f")), ("rv32imafc", RISCV_LOOP)],
)
def test_every_step_is_counted_exactly(target, loop):
    with connect(needs(target), assembly(loop)) as connection:
        assert np.array_equal(connection.measure(samples_of(0, u=TURNS)).costs, 2 * TURNS + 4)


def test_a_powerpc_counts_exactly_too():
    with connect(needs("powerpc"), probe('__asm__ volatile(".rept 1001; nop; .endr"); return 0;')) as connection:
        assert set(connection.measure(SAMPLES).costs) == {1001 + 2}  # with the result and the return


def test_the_figures_of_a_known_loop():
    cost = bench("cortex-m4f", assembly(ARM_LOOP), samples_of(0, u=[10, 30]), breakdown=True)
    assert (cost.step_s, cost.instructions_mean, cost.instructions_max) == (0.01, 44, 64)
    load, convert, waiting_move, subtract, branch, refill = 2, 1, 2, 1, 1, 2
    loop = 20 * (subtract + branch) + 19 * refill
    assert cost.cycles_estimate == load + convert + waiting_move + loop + branch + refill


def test_the_trace_and_the_counter_agree():
    target, samples = find_target(needs("cortex-m4f")), samples_of(np.linspace(-9, 9, 400), u=0.7)
    with building(target, probe(MATHS)) as build:
        trace = trace_steps(build, read_image(target, build.firmware), samples)
    with connect(target.name, probe(MATHS)) as connection:
        assert len(trace) == connection.measure(samples).costs.sum()


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        (["vdiv.f32 s0, s1, s2"], 14),
        (["vfma.f32 s0, s1, s2", "vfma.f32 s3, s1, s2"], 6),
        (["vmul.f32 s0, s1, s2", "vfma.f32 s0, s1, s2"], 5),
        (["vmul.f32 s1, s2, s3", "vadd.f32 s1, s10, s11"], 2),
        (["ldr r0, [r1]", "ldr.w r2, [r1, #4]"], 3),
        (["ldr r0, [r1]", "ldr r2, [r0]"], 4),
        (["str r0, [r1, #4]", "str.w r0, [sp]"], 2),
        (["str r0, [r1, r2]"], 2),
        (["ldr r0, [r1]", "str r2, [r1, #4]"], 3),
        (["push {r4, r5, lr}"], 4),
        (["vpush {d8-d10}"], 7),
    ],
)
def test_cycles_follow_the_documented_timings(code, cycles):
    lines = [*code, "bx lr"]
    instructions = {4 * index: Instruction(4, *line.split(" ", 1)) for index, line in enumerate(lines)}
    assert cortex_m4_cycles(instructions, list(instructions)) == cycles + 3


def test_phases_share_the_step_as_their_instructions_do():
    work = [f'KO_PHASE({phase}); __asm__ volatile(".rept {100 * (phase + 1)}; nop; .endr");' for phase in range(4)]
    cost = bench("cortex-m4f", probe("".join(work) + "return 0;"), breakdown=True)
    assert cost.instructions_max == 1000 + 2  # so the marks are not in the headline
    assert list(cost.phase_shares.values()) == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.01)


def test_a_recovery_is_provoked_and_kept_out_of_the_worst_step():
    recovery = 'if (ko_abs(in->y) > 50) { __asm__ volatile(".rept 50; nop; .endr"); return 128; }'
    cost = bench("cortex-m4f", probe(recovery + SUM))
    assert cost.instructions_max < 50 < cost.instructions_recovery


@pytest.mark.parametrize("target", ["cortex-m4f", "rv32imafc", "powerpc"])
def test_the_stack_bound_is_the_sum_of_the_compilers_frames(target, tmp_path):
    bundle, found = probe("if (in->y > 100) out->out[0] = outer(in->y); return 0;", NESTED), find_target(needs(target))
    write_bundle(bundle, tmp_path)
    compiler = [f"{found.toolchain}gcc", *found.flags]
    subprocess.run([*compiler, "-O2", "-fstack-usage", "-c", "probe.c"], cwd=tmp_path, check=True)
    frames = re.findall(r"(?:inner|outer|probe_step)\S*\t(\d+)", (tmp_path / "probe.su").read_text())
    shallow, deep = bench(target, bundle), bench(target, bundle, samples_of([200.0]))
    assert shallow.stack_bytes == sum(map(int, frames))
    assert shallow.stack_measured_bytes < 100
    assert 4400 <= deep.stack_measured_bytes <= deep.stack_bytes


@pytest.mark.parametrize("target", ["cortex-m4f", "powerpc"])
@pytest.mark.parametrize(
    "helper",
    [
        "KO_NOINLINE float deep(float y) { return y > 0 ? ko_abs(deep(y - 1)) + 1 : y; }",
        "KO_NOINLINE float deep(float y) { volatile float pad[(int)(y * y) + 1]; pad[0] = y; return pad[0]; }",
        "static float (*volatile deep)(float) = ko_tanh;",
    ],
    ids=["recursion", "variable frame", "pointer"],
)
def test_no_stack_bound_is_claimed_where_there_is_none(helper, target):
    assert bench(target, probe("out->out[0] = deep(in->y); return 0;", helper)).stack_bytes is None


def test_sizes_hold_tables_and_structs_but_not_the_firmware():
    table = "static const float table[1000] = {1, 2}; static float scratch[25];"
    cost = bench("cortex-m4f", probe("scratch[(int)in->u]++; return table[(int)scratch[0]];", table))
    assert 4000 < cost.flash_bytes < 4100
    observer, inputs, outputs, scratch = 4, 12, 48, 100
    assert cost.ram_bytes == observer + inputs + outputs + scratch


def test_the_host_gives_time_and_no_instructions():
    cost = bench("host", probe(MATHS), breakdown=True)
    assert cost.figures().keys() == {"seconds_mean", "ram_bytes"}


def test_a_budget_names_what_passes_it():
    cost = Cost(model="m", target="t", filter="ekf", precision="single", step_s=1, steps=1, ram_bytes=9, flash_bytes=5)
    assert cost.over_budget({"ram_bytes": 8, "flash_bytes": 5}) == ["ram_bytes"]
    for budget, message in [
        ({"cycles_max": 1}, "was not measured"),
        ({"ram_byte": 1}, "did you mean 'ram_bytes'"),
        ({"ram_bytes": float("nan")}, "zero or more"),
    ]:
        with pytest.raises(KinobsError, match=message):
            cost.over_budget(budget)
