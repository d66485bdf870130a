"""Measure problearn's speed, and print Markdown tables.

python benchmarks/run.py [main_job] [peers] [kernels] [features] [scale] [search]

With no argument, all but the last two. The public datasets are downloaded, or read from
PROBLEARN_DATA.
"""

import contextlib
import importlib
import os
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    if mirror := os.environ.get("PROBLEARN_DATA"):
        os.environ["PROBLEARN_DATA"] = str(Path(mirror).resolve())
    for part in sys.argv[1:] or ["main_job", "peers", "kernels", "features"]:
        benchmark = importlib.import_module(part)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            benchmark.main()
