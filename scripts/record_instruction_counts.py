"""Rewrites tests/instruction_counts.json, for the examples that are named or else for all."""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from kinobs import example_names, example_path
from step_costs import BENCHMARK, RECORD, cost_of, recorded


def main(examples: list[str]) -> None:
    cases, counts = [*BENCHMARK, *example_names()], recorded()
    named = {example_path(name).stem for name in examples}
    chosen = [case for case in cases if not named or case.split()[0] in named]
    with ProcessPoolExecutor() as pool:
        for case, cost in zip(chosen, pool.map(cost_of, chosen), strict=True):
            before, counts[case] = counts.get(case), round(cost.instructions_mean)
            print(
                f"{case}: {before} -> {counts[case]} (worst {cost.instructions_max}, {cost.flash_bytes} B)", flush=True
            )
    kept = {case: counts[case] for case in cases if case in counts}
    RECORD.write_text(json.dumps(kept, indent=2) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
