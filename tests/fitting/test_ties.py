"""A slow learner and a slow hand can swap places. The search gives the slowness to the learner."""

from dataclasses import replace

import numpy as np
import pytest
from experiments import Pool, experiment, step

import problearn
from problearn import Logistic, ModelError, Parameter, Response
from problearn.report.sections.methods import methods_paragraph
from problearn.runs.fitted_programs import fitted_programs


def test_a_learner_and_the_hands_lag_do_not_swap_places_by_chance():
    """A rate of 0.9 behind a quickness of 0.27 gives nearly the same ratings as these."""
    design, truth = replace(problearn.TASKS["foucault"], sessions=4), {"learning_rate": 0.27}
    table = problearn.simulate("delta_rule", design, subjects=40, parameters=truth, response="step")
    fits = problearn.run(table, "delta_rule", score="likelihood", jobs=1).likelihood_parameters
    values = fits.query("fold == 0").pivot(index="subject", columns="parameter", values="value")
    assert (values["learning_rate"] > values["quickness"] + 0.1).mean() <= 0.1


def test_a_drifting_hand_does_not_bias_the_learning_rate():
    """Its wandering noise is fitted by a short reach, which could also do the learner's work."""
    pool = Pool.of("drifting", 100, "run", seed=3)
    fits = pool.run.likelihood_parameters.query("fold == 0 and parameter == 'learning_rate'")
    assert abs(np.log(fits["value"] / pool.truth["learning_rate"]).mean()) < 0.25
    assert pool.coverage("learning_rate") >= 0.9


def test_a_slower_drifting_hand_is_not_taken_for_slower_learning():
    slow, quick = (
        Pool.of("drifting", 200, f"pace{pace}", pace=pace, folds=2, seed=3) for pace in (0, 1)
    )
    assert slow.found_against(quick) < 0.1


def test_a_stored_steps_delay_is_the_lag_of_its_ratings_behind_a_ramp():
    run = Pool.of("step", 1, "run").run
    program = fitted_programs(run, "experiment", None, "likelihood")[0].program
    always_moving = {"readiness": 30, "gap_weight": 0, "momentum": 0, "lapse": 0}
    plain = {"gamma": 1, "delta": 1, "spread": 0.01, "spread_growth": 0, "learning_rate": 0.1}
    ramp = np.tile(np.linspace(0.1, 0.9, 81), (1, 400, 1))
    for timing in ((1, 0.25, 0), (0.4, 0.5, 0.5), (1, 0.3, 1.3), (0.5, 0.3, 0.1)):
        own = always_moving | plain | dict(zip(("quickness", "reach", "following"), timing))
        arrays = {name: np.full((1, 1), value) for name, value in own.items()}
        ratings = step(ramp, np.random.default_rng(0), **arrays)
        values = np.array([[own[name]] for name in program.parameters], float)
        lag = (ramp - ratings)[..., 40:].mean() / 0.01
        assert program.response_delays(values)[0, 0] == pytest.approx(abs(lag), abs=0.1)


def test_a_delay_that_branches_is_refused_with_its_line():
    class Branching(Response):
        spread = Parameter(0.01, 0.5)

        def distribution(self, belief):
            return Logistic(belief, self.spread)

        def total_delay(self):
            return 1 if self.spread > 0.1 else 0

    with pytest.raises(ModelError, match=r"total_delay\(\) must be arithmetic.*return 1 if"):
        problearn.run("simulated", "delta_rule", response=Branching, score="likelihood")


def test_the_methods_state_the_rule_only_where_it_was_applied():
    data, rule = experiment("step", 1, size=(2, 30))[0], "within 7 nats of the highest"

    def methods(**options):
        return methods_paragraph(problearn.run(data, "delta_rule", score="likelihood", **options))

    assert rule in methods()
    assert rule not in methods(optimizer="powell")
    assert rule not in methods(response="normal")
