"""Write the tables of docs/leaderboard.md, and the README's picture.

python benchmarks/leaderboard.py [FOLDER [TABLE ..]]

The fits are kept in FOLDER, and none is repeated. Those of
`problearn standings --out FOLDER/standings` are used as they are.
"""

import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

import problearn
from problearn.analysis.inference import mean_intervals, over_subjects
from problearn.data.dataset import Task
from problearn.models.catalog import PAPER_MODELS, TRANSITION_LEARNERS
from problearn.report.findings import range_users
from problearn.report.labels import amount, p_value

PAGE = Path(__file__).resolve().parents[1] / "docs" / "leaderboard.md"
FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "problearn-runs/leaderboard")
MAIN, PILOT, SPARSE = "foucault2024", "foucault2024_pilot", "mancini2022"
SLIDERS = [*problearn.PAPER_DATASETS, PILOT]
STAGED = ["hmm+llo+lag", "hmm+llo+slider"]
#: For each source, the model that it favours and those that it is set against.
SOURCES = {
    "piray2019": ("vkf", ["hgf", "delta_rule", "kalman"]),
    "mancini2022": ("leaky_beta", ["leaky_beta+transitions", "delta_rule"]),
    "piray2025": ("reversal_hmm", ["delta_rule", "pearce_hall", "vkf", "hgf"]),
}


def fit(name, data, models, **options):
    return problearn.run(data, models, out=FOLDER / name, jobs=1, **options)


@cache
def everything():
    return fit("standings", "all", ["learners", *TRANSITION_LEARNERS])


@cache
def standings():
    return problearn.standings(everything())


def only(run, column, names):
    """The run, with the scores of only these models or datasets."""
    kept = {name: getattr(run, name) for name in ("scores", "likelihood")}
    return replace(run, **{name: rows[rows[column].isin(names)] for name, rows in kept.items()})


@cache
def the_papers(told=True):
    """The paper's ten on its three datasets, with or without the task's range."""
    run = only(only(everything(), "model", PAPER_MODELS), "dataset", problearn.PAPER_DATASETS)
    run = replace(run, datasets={name: run.datasets[name] for name in problearn.PAPER_DATASETS})
    return run if told else untold(run)


def untold(run):
    """The run, with the models that use the range refitted without it where it is narrower."""
    data, models = run.datasets[MAIN], range_users(run, MAIN)
    again = fit("untold", replace(data, task=Task(data.task.hazard)), models)

    def spliced(name):
        old, new = getattr(run, name), getattr(again, name)
        stale = (old["dataset"] == MAIN) & old["model"].isin(models)
        return pd.concat([old[~stale], new[new["model"].isin(models)]], ignore_index=True)

    def predictions(dataset, model, score="mse"):
        source = again if dataset == MAIN and model in models else run
        return source.predictions(dataset, model, score)

    tables = {name: spliced(name) for name in ("scores", "likelihood")}
    return replace(run, predictions=predictions, **tables)


def code(label):
    """A label whose first word is a name."""
    name, comma, rest = label.partition(",")
    return f"`{name}`{comma}{rest}"


def markdown(rows):
    frame = pd.DataFrame(rows).fillna("")
    lines = [list(frame), ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def with_interval(row, centre, scale=100, form=".1f"):
    middle, low, high = (amount(scale * row[key], form) for key in (centre, "low", "high"))
    return f"{middle} ({low} to {high})"


def behind(losses, model, other):
    """Thousandths of a nat a response by which `model` is worse than `other`."""
    difference = (losses[model] - losses[other]).to_frame()
    return with_interval(mean_intervals(difference).iloc[0], "mean", 1000)


def overall():
    problearn.plot_standings(standings()).savefig(PAGE.parent / "figures/standings.png", dpi=200)
    rest = standings().wide().drop(columns=SPARSE).mean(axis=1)
    for _, row in standings().overall.iterrows():
        yield {
            "learner": code(row["model"]),
            "mean share, %": with_interval(row, "share"),
            f"without `{SPARSE}`": amount(100 * rest[row["model"]], ".0f"),
            "least, %": amount(100 * row["least"], ".0f"),
            "leads in": row["datasets_led"],
            "ruled out in": row["datasets_ruled_out"],
        }


def generality():
    gaps = standings().datasets.set_index("dataset")
    for _, row in standings().generality.iterrows():
        yield {
            "dataset": code(row["dataset"]),
            "gap, nats": with_interval(gaps.loc[row["dataset"]], "gap", 1, ".3f"),
            "its leader": code(row["leader"]),
            "chosen on the rest": code(row["chosen"]),
            "its share, %": "100" if row["rank"] == 1 else with_interval(row, "share"),
            "rank": row["rank"],
            "ruled out": "yes" if row["ruled_out"] else "no",
        }


def sources():
    for dataset, (favoured, rivals) in SOURCES.items():
        losses = everything().subject_errors(dataset, "likelihood")
        for rival in dict.fromkeys([*rivals, losses.mean().drop(favoured).idxmin()]):
            yield {
                "dataset": code(dataset),
                "the source's model": code(favoured),
                "against": code(rival),
                "its advantage": behind(losses, rival, favoured),
            }


def sparse():
    models = ["behrens", "delta_rule", "leaky_beta", "hmm", "pid", *TRANSITION_LEARNERS, "constant"]
    simpler = fit("sparse", SPARSE, models, score="likelihood", response="normal")
    for response, run in (("step", everything()), ("normal", simpler)):
        board = run.board(SPARSE, "likelihood").set_index("model").loc[models]
        losses = run.subject_errors(SPARSE, "likelihood")
        yield {
            "response": code(response),
            **{code(model): f"{loss:.3f}" for model, loss in board["cv_loss"].items()},
            "frequencies' advantage": behind(losses, "leaky_beta+transitions", "leaky_beta"),
        }


def families():
    runs = [(name, name, the_papers()) for name in problearn.PAPER_DATASETS]
    runs.insert(1, (MAIN, f"{MAIN}, range not told", the_papers(told=False)))
    for dataset, label, run in runs:
        table = problearn.family_influence(run, dataset, score="likelihood")
        whole, rest = table.iloc[0], table.iloc[1:]
        row = {"dataset": code(label)}
        for verdict, heading, figure in (
            ("more_frequent", "fits more subjects", f"{whole['protected_exceedance']:.2f}"),
            ("lower_mean", "better on average", with_interval(whole, "difference", 1000)),
        ):
            changed = rest[rest[verdict] != whole[verdict]]
            row[heading] = f"{whole[verdict]}: {figure}"
            row[f"{heading}: changes without"] = "; ".join(
                f"{', '.join(map(code, models))} (to {other})"
                for other, models in changed.groupby(verdict)["without"]
            )
        yield {key: cell.replace("error_driven", "error-driven") for key, cell in row.items()}


def volatility():
    for score, scale, unit in (("mse", 100, "% of CV-MSE"), ("likelihood", 1000, "0.001 nats")):
        for told in (True, False):
            advantage = problearn.hmm_advantage(the_papers(told), score).query("trials == 'all'")
            sides = mean_intervals(advantage.pivot(columns="environment", values="advantage"))
            contrast = problearn.volatility_contrast(advantage).iloc[0]
            yield {
                "advantage of `hmm`, in": unit,
                "range told": "yes" if told else "no",
                "volatile": with_interval(sides.loc["volatile"], "mean", scale),
                "stable": with_interval(sides.loc["stable"], "mean", scale),
                "difference": with_interval(contrast, "difference", scale),
                "p": p_value(contrast["p"]),
            }


def pid():
    models = ["hmm+lag", "hmm+slider", "delta_rule+slider", "pid+slider"]
    staged = fit("hands", [MAIN, PILOT], models, score="likelihood")
    losses = {
        name: everything()
        .subject_errors(name, "likelihood")
        .join(staged.subject_errors(name, "likelihood"))
        for name in (MAIN, PILOT)
    }
    fixed = {f"pid, {gain} = 0": gain for gain in ("k_i", "k_d")}
    for label, gain in fixed.items():
        overrides = problearn.Overrides(fix={gain: 0})
        run = fit(f"no_{gain}", [MAIN, PILOT], "pid", score="likelihood", overrides=overrides)
        for name, own in losses.items():
            own[label] = run.subject_errors(name, "likelihood")["pid"]
    rivals = ["delta_rule", *fixed, "hmm", "hmm_prior", "reversal_hmm", *models[:-1]]
    pairs = [*((each, "pid") for each in rivals), *((each, "pid+slider") for each in models[1:-1])]
    for model, other in pairs:
        cells = {code(name): behind(own, model, other) for name, own in losses.items()}
        yield {"model": code(model), "behind": code(other), **cells}


def simulated():
    real = everything().datasets[MAIN]
    cohorts = {"people": everything()}
    for model in ("hmm", "hmm_prior"):
        data = replace(real, estimate=problearn.simulated_responses(everything(), MAIN, model))
        cohorts[f"simulated from `{model}`"] = fit(f"from_{model}", data, ["hmm", "pid"])
    for label, run in cohorts.items():
        errors = run.subject_errors(MAIN)
        saved = ((errors["hmm"] - errors["pid"]) / errors["hmm"].mean()).to_frame()
        gains = pd.DataFrame(
            run.fitted_values(MAIN, "pid", "likelihood")[:, 0],
            columns=list(run.fits("likelihood", MAIN).models["pid"].parameters),
        )
        yield {
            "reports": label,
            "`pid` ahead of `hmm`, % of CV-MSE": with_interval(
                mean_intervals(saved).iloc[0], "mean"
            ),
            "in 0.001 nats": behind(run.subject_errors(MAIN, "likelihood"), "hmm", "pid"),
            **{
                code(name): amount(gains[name].median(), ".3f")
                for name in ("k_p", "k_i", "k_d", "retention")
            },
        }


def least_squares():
    rivals = ["mixture+llo+lag", "delta_rule+llo+lag", "delta_rule+llo+slider"]
    staged = fit("staged", SLIDERS, [*STAGED, *rivals], score="mse")
    pooled = fit("pooled", SLIDERS, STAGED[-1], score="mse", pooling="group")
    rows = {}
    for name in SLIDERS:
        errors = staged.subject_errors(name)[[*rivals, *STAGED]]
        errors = errors.join(pooled.subject_errors(name).add_suffix(", pooled"))
        ten = everything().subject_errors(name)[list(PAPER_MODELS)]
        # These subjects took no part in choosing hmm+llo+slider.
        reserved = errors if name == PILOT else errors.iloc[2::3]
        for own, who in ((errors, ""), (reserved[STAGED[-1:]], " (reserved subjects)")):
            best = ten.loc[own.index, ten.loc[own.index].mean().idxmin()]
            cells = {"best of the ten": f"`{best.name}`, {best.mean():.4f}, n = {len(own)}"}
            for model, row in over_subjects(own.rsub(best, axis=0) / best.mean()).iterrows():
                cells[code(model)] = with_interval(row, "mean")
            for label, cell in cells.items():
                rows.setdefault(label + who, {"": label + who})[code(name)] = cell
    return rows.values()


TABLES = overall, generality, sources, sparse, families, volatility, pid, simulated, least_squares


def main():
    for table in TABLES:
        if table.__name__ in (sys.argv[2:] or [table.__name__]):
            print(text := markdown(list(table())), end="\n\n", flush=True)
            marks = f"(<!-- {table.__name__} -->\n).*?(<!-- end -->)"
            page = re.sub(marks, rf"\1{text}\n\2", PAGE.read_text("utf-8"), count=1, flags=re.S)
            PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
