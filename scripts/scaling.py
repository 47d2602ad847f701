"""Tabulates generation time, memory and step cost for growing chains and rows of four-bars. POSIX only."""

import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import random_models
from kinobs.bench import bench_bundle
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.simulation import seeded_samples

SIZES = {"hanging_chain": (2, 5, 10, 20), "four_bar_row": (2, 5, 10, 20, 40)}


def row(family: str, size: int) -> str:
    model, start = getattr(random_models, family)(size), time.process_time()
    bundle = generate_code(model)
    generation = time.process_time() - start
    with tempfile.TemporaryDirectory() as os.environ["KINOBS_CACHE"]:
        load_bundle(bundle)
    own, compiler = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cost = bench_bundle(bundle, seeded_samples(model, duration=0.05), target="cortex-m4f", breakdown=False)
    times = f"{generation:.1f} | {compiler.ru_utime + compiler.ru_stime:.1f}"
    memory = max(own.ru_maxrss, compiler.ru_maxrss) // 1024
    return f"| {family} {size} | {times} | {memory} | {cost.instructions_mean:,.0f} | {cost.flash_bytes // 1024} |"


if __name__ == "__main__":
    print("| Model | Generation, s | Compilation, s | Memory, MB | Instructions | Flash, KiB |")
    for family, sizes in SIZES.items():
        for size in sizes:
            with ProcessPoolExecutor(1) as fresh:  # so that peak memory is this model's alone
                print(fresh.submit(row, family, size).result(), flush=True)
