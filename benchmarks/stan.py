"""Learning rates from choices, with intervals and a group effect, beside a hierarchical Stan model.

    micromamba create -p stan -c conda-forge cmdstan
    micromamba run -p stan /path/to/python benchmarks/stan.py [FOLDER]

Both fit one likelihood, a delta rule with a softmax, to 50 simulated subjects of 200 choices. The
Stan model is non-centred, as hBayesDM's are, and has Stan's default 4 chains of 1,000 + 1,000
draws. Compiling is counted for neither. FOLDER keeps the compiled Stan model.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import PROBLEARN, cost, header, row

import problearn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from experiments import delta_beliefs, outcomes, softmax

SUBJECTS, TRIALS, RATIO, CHAINS = 50, 200, 1.5, 4
FIXED = {"bias": 0, "stickiness": 0, "lapse": 0}
MODEL = """
data {
  int N;
  int T;
  vector[N] group;
  array[N] vector[T] outcome;
  array[N, T] int choice;
}
parameters {
  vector[2] mu;
  vector<lower=0>[2] sigma;
  real shift;
  vector[N] rate_raw;
  vector[N] slope_raw;
}
transformed parameters {
  vector[N] rate = 0.9 * Phi_approx(mu[1] + shift * (group - 0.5) + sigma[1] * rate_raw);
  vector[N] slope = 30 * Phi_approx(mu[2] + sigma[2] * slope_raw);
}
model {
  mu ~ std_normal();
  shift ~ std_normal();
  sigma ~ normal(0, 0.5);
  rate_raw ~ std_normal();
  slope_raw ~ std_normal();
  for (n in 1:N) {
    vector[T] belief;
    belief[1] = 0.5;
    for (t in 2:T) belief[t] = fma(rate[n], outcome[n, t - 1] - belief[t - 1], belief[t - 1]);
    choice[n] ~ bernoulli_logit(slope[n] * logit(1e-9 + (1 - 2e-9) * belief));
  }
}
generated quantities {
  real log_ratio = log(Phi_approx(mu[1] + shift / 2) / Phi_approx(mu[1] - shift / 2));
}
"""


def simulated():
    rng, group = np.random.default_rng(0), np.arange(SUBJECTS) % 2
    rates = 0.15 * RATIO**group * rng.lognormal(0, 0.4, SUBJECTS)
    seen = outcomes((SUBJECTS, 1, TRIALS), rng)
    beliefs = np.insert(delta_beliefs(seen, rates[:, None, None])[..., :-1], 0, 0.5, axis=2)
    chosen = softmax(beliefs, rng, slope=rng.uniform(1, 4, (SUBJECTS, 1)), **FIXED)
    return group, rates, seen[:, 0].astype(int), chosen[:, 0].astype(int)


def by_stan(folder, group, seen, chosen):
    """CPU-seconds; each rate's median and interval; and the group effect's."""
    program, data = folder / "rates", folder / "data.json"
    if not program.exists():
        program.with_suffix(".stan").write_text(MODEL)
        build = ["make", "-s", "-C", os.environ["CMDSTAN"], "STANCFLAGS=--O1", program]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    arrays = {"group": group.tolist(), "outcome": seen.tolist(), "choice": chosen.tolist()}
    data.write_text(json.dumps({"N": SUBJECTS, "T": TRIALS, **arrays}))
    files, cpu = [folder / f"chain{chain}.csv" for chain in range(CHAINS)], 0
    for seed, file in enumerate(files, 1):
        options = "data", f"file={data}", "random", f"seed={seed}", "output", f"file={file}"
        cpu += cost(program, "sample", *options).cpu
    chains = [pd.read_csv(file, comment="#") for file in files]
    draws, means = pd.concat(chains), pd.DataFrame([chain.mean() for chain in chains])
    r_hat = np.sqrt(1 + means.var() / draws.var()).filter(regex="^(rate|slope|log_ratio)").max()
    print(f"Stan: largest R-hat {r_hat:.3f}, {draws['divergent__'].sum():.0f} divergences.")
    ends = draws.quantile([0.5, 0.025, 0.975])
    return cpu, ends.filter(regex=r"^rate\.").to_numpy(), ends["log_ratio"].to_numpy()


def by_problearn(table, pooling):
    """As `by_stan`. The time includes cross-validation, and is that of a second call."""
    options = {"overrides": problearn.Overrides(fix=FIXED), "pooling": pooling, "jobs": 1}
    for _ in range(2):
        with TemporaryDirectory() as out:
            start = time.process_time()
            result = problearn.run(table, ["delta_rule"], out=out, **options)
            effect = problearn.effects(result).iloc[0]
            cpu = time.process_time() - start
    rates = result.likelihood_parameters.query("fold == 0 and parameter == 'learning_rate'")
    ends = effect[["estimate", "low", "high"]].to_numpy(float)
    return cpu, rates[["value", "low", "high"]].to_numpy().T, ends


def main(folder):
    group, truth, seen, chosen = simulated()
    subject, trial = np.indices(seen.shape).reshape(2, -1) + 1
    columns = {"subject": subject, "trial": trial, "group": np.repeat(group, TRIALS)}
    table = folder / "choices.csv"
    frame = pd.DataFrame({**columns, "outcome": seen.ravel(), "choice": chosen.ravel()})
    frame.to_csv(table, index=False)
    ours = {f"problearn, --pooling {each}": by_problearn(table, each) for each in ("none", "group")}
    stan = by_stan(folder, group, seen, chosen)
    header(
        *("", "CPU-s", "times faster", "r with truth", "r with Stan"),
        *("intervals that cover", "median high / low", "ratio of the groups"),
    )
    for name, (cpu, (rates, low, high), effect) in {"Stan": stan, **ours}.items():
        r = (np.corrcoef(np.log([rates, other]))[0, 1] for other in (truth, stan[1][0]))
        row(
            *(name, f"{cpu:.2f}", f"{stan[0] / cpu:.0f}", *(f"{each:.2f}" for each in r)),
            f"{((low <= truth) & (truth <= high)).sum()} of {SUBJECTS}",
            f"{np.median(high / low):.2f}",
            "{:.2f} ({:.2f} to {:.2f})".format(*np.exp(effect)),
        )
    drawn = np.exp(np.log(truth[group == 1]).mean() - np.log(truth[group == 0]).mean())
    print(f"\nThe true ratio is {RATIO}, and {drawn:.2f} in these subjects.")
    with TemporaryDirectory() as out:
        fixing = [word for name in FIXED for word in ("--fix", f"{name}=0")]
        whole = cost(*PROBLEARN, "run", table, "--models", "delta_rule", *fixing, "--out", out)
    print(f"The whole command, with start-up and its report: {whole}.")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        kept = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        main(kept)
