"""CPU time to read a large clean table, for this checkout against another, in turns.

python benchmarks/table_speed.py OTHER_CHECKOUT/src [SUBJECTS]
"""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import problearn

ROUNDS = 5
READ = """
import resource, sys, time, problearn
read = problearn.read_table
start = time.process_time()
read(sys.argv[1])
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def measured(source, path):
    environment = os.environ | {"PYTHONPATH": str(source), "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", READ, path], env=environment)
    return [float(number) for number in printed.split()]


if __name__ == "__main__":
    sources = [Path(__file__).parents[1] / "src", Path(sys.argv[1])]
    subjects = int(sys.argv[2]) if sys.argv[2:] else 2000
    frame = problearn.simulate("delta_rule", "foucault", subjects=subjects, noise=0.05)
    rng = np.random.default_rng(0)
    further = {"rt": rng.random(len(frame)).round(3), "side": rng.choice(["l", "r"], len(frame))}
    with TemporaryDirectory() as folder:
        for name, table in {
            "only roles": frame,
            "two more columns": frame.assign(**further),
        }.items():
            problearn.write_csv(table, path := Path(folder, "table.csv"))
            rounds = [[measured(source, path) for source in sources] for _ in range(ROUNDS)]
            ratio = median(ours[0] / theirs[0] for ours, theirs in rounds)
            (ours, our_peak), (theirs, their_peak) = np.median(rounds, axis=0)
            print(
                f"{len(table):,} rows, {name}: {ours:.2f} s against {theirs:.2f} s (ratio "
                f"{ratio:.2f}); peak memory {our_peak:.0f} against {their_peak:.0f} MiB"
            )
