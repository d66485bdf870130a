from support import command

import problearn


def test_standings_are_fitted_once_and_can_be_had_from_the_stored_run():
    design = problearn.Design(problearn.TASKS["foucault"].task, sessions=3, trials=60)
    for name in ("model", "mean"):
        table = problearn.simulate(
            "delta_rule", design, subjects=6, response="normal", seed=len(name)
        )
        table.rename(columns={"estimate": "slider"}).to_csv(f"{name}.csv", index=False)
    arguments = "standings", "model.csv", "mean.csv", "--models", "delta_rule", "--out", "run"
    first = command(*arguments, "--columns", "estimate=slider", "--jobs", 1)
    assert first.returncode == 0, first.stderr
    assert "delta_rule 100.0 100* 100*" in " ".join(first.stdout.split())
    stored = command("standings", "--from", "run")
    assert stored.stdout == first.stdout and "Fitting" not in stored.stderr


def test_a_stored_run_takes_no_other_models():
    refused = command("standings", "--from", "run", "--models", "hmm")
    assert refused.returncode and "Leave those out" in refused.stderr
