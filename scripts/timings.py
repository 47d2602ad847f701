"""Tabulates the processor time of each feature, on a small input and on one ten times larger. POSIX only.

    python scripts/timings.py [WORD...]

With words, it times only the rows whose names hold one of them.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command line has it
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile its sources anew
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from benchmarks.clock import processor_time
from benchmarks.features import NEW_FILE, Feature, features

ENOUGH_S, MOST_REPEATS = 1.0, 20


def least_time(work: Callable[[], object], least_repeats: int = 1) -> float:
    times: list[float] = []
    while len(times) < least_repeats or (sum(times) < ENOUGH_S and len(times) < MOST_REPEATS):
        start = processor_time()
        work()
        times.append(processor_time() - start)
    return min(times)


def as_typed(words: str) -> Callable[[], object]:
    command = [sys.executable, "-m", "kinobs", *shlex.split(words)]

    def run() -> None:
        Path(NEW_FILE).unlink(missing_ok=True)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    return run


def row(small: Feature, large: Feature) -> str:
    cells = []
    for way in ("c", "python", "command"):
        for feature in small, large:
            work = getattr(feature, way)
            if work and way == "command":
                work = as_typed(work)
            # The first call from Python imports, and fills the cache.
            cells.append(shown(least_time(work, 1 + (way == "python" and feature is small))) if work else "")
    return f"| {small.name} | {small.size} | {' | '.join(cells)} |"


def shown(seconds: float) -> str:
    return f"{float(f'{1000 * seconds:.2g}'):,g}"


def main(words: list[str]) -> None:
    print("| Feature | Small input | C, ms | × 10 | Python, ms | × 10 | Command, ms | × 10 |\n" + "|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["KINOBS_CACHE"] = str(Path(folder, "cache"))
        for small, large in zip(features(1), features(10), strict=True):
            if not words or any(word in small.name for word in words):
                print(row(small, large), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
