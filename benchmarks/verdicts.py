"""How often the report's verdicts are wrong, in cohorts drawn from real subjects' scores.

python benchmarks/verdicts.py [RUN]

RUN is the folder of a run that has foucault2024. By default the paper's ten models are fitted.
"""

import sys

import numpy as np
import pandas as pd

import problearn
from problearn.analysis.inference import ALPHA, mean_intervals
from problearn.analysis.inputs import ranked_errors
from problearn.runs.ranking import RULED_OUT_LEVEL, on_test_scale, p_best

DATASET = "foucault2024"


def cohorts(population, subjects, count):
    """Subjects drawn with replacement, so that the population's means are the truth."""
    generator = np.random.default_rng(subjects)
    for _ in range(count):
        rows = generator.integers(len(population), size=subjects)
        yield population.iloc[rows].reset_index(drop=True), generator


def equalised(population, score):
    """The scores with every model moved to one mean. Their skew and correlations remain."""
    values = on_test_scale(population, score)
    values = values - values.mean() + values.mean(axis=None)
    return np.exp(values) if score == "mse" else values


def shuffled(cohort, generator):
    """Each subject's scores dealt to the models at random."""
    return pd.DataFrame(generator.permuted(cohort.to_numpy(), axis=1), columns=cohort.columns)


def remaining(cohort, score):
    return list(cohort.columns[p_best(cohort, score) > RULED_OUT_LEVEL])


def false_winners(population, score, subjects, count):
    """How often one of two equally good models, taken at random, is named the sole winner."""
    rows = []
    for cohort, generator in cohorts(equalised(population, score), subjects, count):
        pair = cohort[generator.choice(cohort.columns, 2, replace=False)]
        nulls = {"shuffled": shuffled(pair, generator), "equalised": pair}
        rows.append({name: len(remaining(each, score)) == 1 for name, each in nulls.items()})
    return pd.DataFrame(rows).mean().add_prefix("sole winner of two, ")


def kept_models(population, score, subjects, count):
    """What remains of all the models, if they are equally good and if they are as they are."""
    best, size = on_test_scale(population, score).mean().idxmin(), population.shape[1]
    equal, real = (
        [set(remaining(cohort, score)) for cohort, _ in cohorts(each, subjects, count)]
        for each in (equalised(population, score), population)
    )
    return {
        "sole winner of all, equalised": np.mean([len(kept) == 1 for kept in equal]),
        "an equal model is kept": np.mean([len(kept) / size for kept in equal]),
        "the real best is kept": np.mean([best in kept for kept in real]),
        "a real rival is ruled out": 1 - np.mean([len(k - {best}) for k in real]) / (size - 1),
    }


def coverage(population, score, subjects, count):
    """How often the intervals hold the population's means, and its differences from the best."""
    values = on_test_scale(population, score).to_numpy()
    draws = np.random.default_rng(subjects).integers(len(values), size=(subjects, count))

    def held(column, positive):
        ends = mean_intervals(pd.DataFrame(column[draws]), positive=positive)
        return np.mean((ends["low"] <= column.mean()) & (column.mean() <= ends["high"]))

    rates = {
        "mean": [held(column, score == "mse") for column in population.to_numpy().T],
        "difference": [held(column - values[:, 0], False) for column in values.T[1:]],
    }
    return {
        f"{name} covered{which}": summary(each)
        for name, each in rates.items()
        for which, summary in (("", np.mean), (", worst model", np.min))
    }


def false_selections(evidence, subjects, count):
    """How often model selection names one of some equally frequent models."""
    named = [
        problearn.model_selection(shuffled(cohort, generator))["protected_exceedance"].max()
        for cohort, generator in cohorts(evidence, subjects, count)
    ]
    return np.mean(np.array(named) > 1 - ALPHA)


def main(folder=None, count=4000):
    run = problearn.load_run(folder) if folder else problearn.run(DATASET, "paper")
    for score in run.scored_by:
        population = ranked_errors(run, DATASET, score)
        evidence = problearn.log_evidence(run, DATASET, score=score)
        table = {
            subjects: {
                **false_winners(population, score, subjects, count),
                **kept_models(population, score, subjects, count // 8),
                **coverage(population, score, subjects, count),
                "most frequent of two named": false_selections(
                    evidence.iloc[:, :2], subjects, count // 8
                ),
            }
            for subjects in (5, 10, 20, 100)
        }
        print(f"{score}: % of cohorts, by their number of subjects")
        print((100 * pd.DataFrame(table)).round(1), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
