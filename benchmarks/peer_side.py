"""Runs in the peers' own environment: reads work.npz, and writes their times and outputs."""

import time

import jax
import jax.numpy as jnp
import numba
import numpy as np
from cpm.generators import Parameters, SessionWrapper
from measure import seconds
from pyhgf import rshgf
from pyhgf.model import Network
from scipy.optimize import minimize

jax.config.update("jax_enable_x64", True)
work = np.load("work.npz")
outcomes, reports = work["mse_outcomes"][0], work["mse_responses"][0]
results = {}
CLASSIC = {"volatility_updates": "standard", "mean_field_updates": True}


def three_levels(network, log_nu=0.0, kappa=1.0, omega=0.0):
    return (
        network.add_nodes(kind="binary-state")
        .add_nodes(value_children=0, mean=0.0, precision=10.0, tonic_volatility=omega)
        .add_nodes(volatility_children=1, mean=1.0, precision=1.0, tonic_volatility=log_nu)
    )


def hgf_session(values, session):
    network = three_levels(Network(**CLASSIC), values[0], omega=values[2])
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
            three_levels(rshgf.Network(**CLASSIC), -3.0, omega=-4.0).input_data(session)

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


def previous(values, first):
    return jnp.concatenate([jnp.full_like(values[..., :1], first), values[..., :-1]], axis=-1)


def log_odds(beliefs):
    return jax.scipy.special.logit(jnp.clip(beliefs, 1e-6, 1 - 1e-6))


def squared_error(beliefs, hand, ratings):
    return (beliefs - ratings) ** 2


def step(beliefs, hand, ratings):
    ln_gamma, ln_delta, ln_lapse, readiness, gap_weight, momentum = hand[:6]
    reach, following, ln_spread, growth, quickness = hand[6:]
    distorted = jax.nn.sigmoid(jnp.exp(ln_gamma) * log_odds(beliefs) + ln_delta)

    def follow(aim, target):
        return (aim + quickness * (target - aim),) * 2

    aims = jax.lax.scan(follow, jnp.full(len(beliefs), 0.5), distorted.T)[1].T
    held = previous(ratings, 0.5)
    gap, moved = aims - held, 1.0 * (abs(ratings - held) > 1e-9)
    moving = jax.nn.sigmoid(readiness + gap_weight * abs(gap) + momentum * previous(moved, 1.0))
    centre = held + reach * gap + following * (aims - previous(aims, 0.5))
    spread, lapse = jnp.exp(ln_spread) + growth * abs(gap), jnp.exp(ln_lapse)
    low = jnp.where(ratings < 0.005, 0, jax.nn.sigmoid((ratings - 0.005 - centre) / spread))
    high = jnp.where(ratings > 0.995, 1, jax.nn.sigmoid((ratings + 0.005 - centre) / spread))
    landing = (1 - lapse) * (high - low) + lapse / 101
    return -jnp.log(moving * landing + (1 - moving) * (1 - moved))


def softmax(beliefs, hand, choices):
    ln_slope, bias, stickiness, ln_lapse = hand
    sides, lapse = 2 * choices - 1, jnp.exp(ln_lapse)
    pull = jnp.exp(ln_slope) * log_odds(previous(beliefs, 0.5)) + bias
    chosen = jax.nn.sigmoid(sides * (pull + stickiness * previous(sides, 0.0)))
    return -jnp.log((1 - lapse) * chosen + lapse / 2)


def time_cross_validation(name, loss_of_trials):
    """One start, at problearn's typical values of the response's parameters, and its bounds."""

    @jax.jit
    @jax.value_and_grad
    def loss(values, sessions, targets):
        return loss_of_trials(hgf_sessions(values[:3], sessions), values[3:], targets).mean()

    def finite_loss(values, *training):
        value, gradient = map(np.asarray, loss(values, *training))
        return (100 * value, 100 * gradient) if np.isfinite(value) else (1e3, 0 * values)

    folds = [
        [jnp.asarray(np.delete(each, fold, 0)) for each in subject]
        for subject in zip(work[f"{name}_outcomes"], work[f"{name}_responses"])
        for fold in range(10)
    ]
    hand = work[f"{name}_hand"]
    start = [-3.5, 0.5, -5, *hand[:, 0]]
    bounds = [np.log([1e-4, 1.2]), (0.01, 1), (-12, 2), *hand[:, 1:]]

    def fitted(fold):
        found = minimize(finite_loss, start, (*fold,), "L-BFGS-B", jac=True, bounds=bounds)
        return found.fun / 100

    fitted(folds[0])
    began = time.perf_counter()
    results[f"{name}_losses"] = list(map(fitted, folds))
    results[f"{name}_seconds"] = time.perf_counter() - began


time_hgf()
time_delta_rule()
for name, loss_of_trials in {"mse": squared_error, "step": step, "softmax": softmax}.items():
    time_cross_validation(name, loss_of_trials)
np.savez("peers.npz", **results)
