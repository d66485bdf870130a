"""Compiled values against plain Python for random models: random_programs.py [END [FIRST]]."""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from compiler.random_models import verdict


def main(end=10_000, first=0):
    seeds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PROBLEARN_CACHE"] = folder
        for seed in range(first, end):
            seeds[result := verdict(seed, Path(folder))].append(seed)
            if result in ("differed", "invalid"):
                print(f"seed {seed}: {result}", flush=True)
            if (seed + 1) % 500 == 0 or seed + 1 == end:
                print(", ".join(f"{len(each)} {name}" for name, each in seeds.items()), flush=True)
    return bool(seeds["differed"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
