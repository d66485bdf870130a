"""Runs in the peers' own environment: reads work.npz, and writes their times and outputs."""

import jax
import numba
import numpy as np
from cpm.generators import Parameters, SessionWrapper
from measure import seconds
from pyhgf import rshgf
from pyhgf.model import Network
from scipy.optimize import minimize

jax.config.update("jax_enable_x64", True)
work = np.load("work.npz")
cohort = list(zip(work["outcomes"], work["reports"]))
outcomes, reports = cohort[0]
results = {}


def three_levels(network, log_nu=0.0, kappa=1.0, omega=0.0):
    return (
        network.add_nodes(kind="binary-state")
        .add_nodes(value_children=0, mean=0.0, precision=10.0, tonic_volatility=omega)
        .add_nodes(volatility_children=1, mean=1.0, precision=1.0, tonic_volatility=log_nu)
    )


def hgf_session(values, session):
    network = three_levels(Network(update_type="standard"), values[0], omega=values[2])
    network.attributes[1]["volatility_coupling_parents"] = values[1:2]
    network.attributes[2]["volatility_coupling_children"] = values[1:2]
    return jax.nn.sigmoid(network.input_data(session).node_trajectories[1]["mean"])


hgf_sessions = jax.vmap(hgf_session, (None, 0))


def time_hgf():
    compiled, on_device = jax.jit(jax.vmap(hgf_sessions, (0, None))), jax.numpy.asarray(outcomes)
    for sets in (1, 64):
        values = jax.numpy.asarray(work["hgf"][:sets])
        results[f"hgf_{sets}"] = compiled(values, on_device)
        results[f"hgf_{sets}_seconds"] = seconds(
            lambda v=values: compiled(v, on_device).block_until_ready()
        )

    def in_rust():
        for session in outcomes.tolist():
            three_levels(rshgf.Network(update_type="standard"), -3.0, omega=-4.0).input_data(
                session
            )

    results["rust_seconds"] = seconds(in_rust)


@numba.njit(fastmath={"contract"})
def delta_rule(sessions, rate):
    estimates = np.empty(sessions.shape)
    for session in range(len(sessions)):
        estimate = 0.5
        for trial in range(sessions.shape[1]):
            estimate += rate * (sessions[session, trial] - estimate)
            estimates[session, trial] = estimate
    return estimates.ravel()


def time_delta_rule():
    # All ten sessions go through one call, which is the wrapper's fastest route.
    wrapper = SessionWrapper(
        lambda parameters, data: {
            "dependent": delta_rule(data["outcome"].reshape(outcomes.shape), parameters.rate.value)
        },
        {"outcome": outcomes.ravel(), "observed": reports.ravel()},
        Parameters(rate=0.1),
    )

    def evaluate(rates):
        for rate in rates:
            wrapper.reset({"rate": rate})
            wrapper.run()
        return wrapper.dependent.reshape(outcomes.shape)

    for sets in (1, 64):
        rates = work["rates"][:sets].tolist()
        results[f"delta_rule_{sets}"] = [evaluate([rate]).copy() for rate in rates]
        results[f"delta_rule_{sets}_seconds"] = seconds(lambda r=rates: evaluate(r))


def time_cross_validation():
    @jax.jit
    @jax.value_and_grad
    def loss(values, sessions, targets):
        return ((hgf_sessions(values, sessions) - targets) ** 2).mean()

    def finite_loss(values, *training):
        value, gradient = map(np.asarray, loss(values, *training))
        return (100 * value, 100 * gradient) if np.isfinite(value) else (100.0, np.zeros(3))

    folds = [
        [jax.numpy.asarray(np.delete(each, fold, 0)) for each in subject]
        for subject in cohort
        for fold in range(10)
    ]
    options = {
        "jac": True,
        "method": "L-BFGS-B",
        "bounds": [np.log([1e-4, 10]), (0.01, 1), (-12, 2)],
    }

    def cross_validate():
        return [
            minimize(finite_loss, [-3.5, 0.5, -5], (*fold,), **options).fun / 100 for fold in folds
        ]

    results["train_mse"], results["cv_seconds"] = cross_validate(), seconds(cross_validate, 3)


time_hgf()
time_delta_rule()
time_cross_validation()
np.savez("peers.npz", **results)
