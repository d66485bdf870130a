"""Timing functions and whole commands. Peers' scripts import this too, so it needs no library."""

import os
import subprocess
import sys
import time
import timeit
from dataclasses import dataclass

PROBLEARN = [sys.executable, "-m", "problearn"]


def seconds(function, repeats=7):
    """The best time for one call, after a call that warms every cache."""
    function()
    timer = timeit.Timer(function)
    calls = timer.autorange()[0]
    return min(timer.repeat(repeats, calls)) / calls


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    mebibytes: float

    def __str__(self):
        return f"{self.wall:.1f} s, {self.cpu:.1f} CPU-s, {self.mebibytes:.0f} MiB"


def cost(*command, **environment):
    """What a command takes, with all its workers. Needs Linux or macOS."""
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    complaints = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(complaints.decode())
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit
    )


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
