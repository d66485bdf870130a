"""What the compiled kernels cost, and what plain Numba would give."""

import math
import time

import numba
import numpy as np
from measure import header, row, seconds

import problearn
from problearn.compiler.graph.assembly import Assembly
from problearn.compiler.graph.recurrence import needed
from problearn.compiler.preparation import prepare, probe_values
from problearn.fitting.folds import assign_folds
from problearn.fitting.scoring import objective
from problearn.models.catalog import resolve_one

LANES = 256


def nanoseconds(model, data):
    program = prepare(resolve_one(model), data.task)
    errors = objective.Objective(program, data, assign_folds(data, "session")[0]).losses
    values, subjects = probe_values(program.parameters, LANES), np.zeros(LANES, int)
    return seconds(lambda: errors(subjects, values)) / LANES / len(data.outcome) * 1e9, program


def operations(program):
    """Instructions a trial, counting a multiply and the add that it feeds as one."""
    assembly = Assembly()
    recurrence = assembly.finish([program.unroll(assembly, None).estimate])
    nodes, varying, count = recurrence.nodes, set(), 0
    for index in sorted(needed(nodes, recurrence.outputs + recurrence.following)):
        kind, *arguments = nodes[index]
        if kind in ("state", "input"):
            varying.add(index)
        elif kind not in ("number", "parameter") and varying.intersection(arguments):
            varying.add(index)
            products = [
                each for each in arguments if each in varying and nodes[each][0] == "multiply"
            ]
            by_outcome = kind == "select" and nodes[arguments[0]] == ("input", 0)
            count += not (by_outcome or (kind in ("add", "subtract") and products))
    return count


def vkf_in_numba(outcomes, reports, rate, noise, volatility):
    mean, estimate, variance = np.zeros(LANES), np.full(LANES, 0.5), noise.copy()
    volatility, errors = volatility.copy(), np.zeros(LANES)
    for trial in range(len(outcomes)):
        for lane in range(LANES):
            spread = variance[lane] + volatility[lane]
            gain = spread / (spread + noise[lane])
            step = math.sqrt(spread) * (outcomes[trial] - estimate[lane])
            volatility[lane] += rate[lane] * (step**2 + gain * (variance[lane] - volatility[lane]))
            variance[lane] = (1 - gain) * spread
            mean[lane] += step
            estimate[lane] = 1 / (1 + math.exp(-mean[lane]))
            errors[lane] += (estimate[lane] - reports[trial]) ** 2
    return errors


def main():
    data = problearn.read_table(problearn.simulate("hmm", "gallistel", subjects=1, noise=0.1))
    header("kernel", "ns a trial and set", "operations")
    for model in ("hgf", "mixture", "vkf", "hmm", "pid"):
        taken, program = nanoseconds(model, data)
        row(model, f"{taken:.2f}", operations(program))
    taken = nanoseconds("change_point", data)[0]
    row("change_point", f"{taken:.1f}", "")

    arguments = data.outcome, data.estimate, *probe_values(resolve_one("vkf").parameters, LANES)
    start = time.perf_counter()
    compiled = numba.njit(error_model="numpy", fastmath={"contract"})(vkf_in_numba)
    compiled(*arguments)
    compiling = time.perf_counter() - start
    taken = seconds(lambda: compiled(*arguments)) / LANES / len(data.outcome) * 1e9
    row("vkf as a Numba loop", f"{taken:.2f}", f"{compiling:.1f} s to compile")
