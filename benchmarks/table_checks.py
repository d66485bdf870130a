"""How often the table reader stops real and simulated cohorts, rightly and wrongly.

python benchmarks/table_checks.py [timing] [slow] [clean] [streams]
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

import problearn
from problearn.data.public.catalog import PUBLIC_DATASETS, load_public
from problearn.data.table.checks.timing import timing_scores, weigh_timing

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from table_support import RESPONDERS, responders

COHORTS, SIMULATED_SUBJECTS = 1000, 300


def reporting_before(data):
    """The reports, moved down to the row of the next outcome."""
    early = np.roll(data.estimate, 1)
    early[data.session_offsets[:-1]] = np.nan
    return replace(data, estimate=early)


def verdicts(scores, size, early=None, moved=0):
    """On each subject or on random cohorts, of whom the first `moved` have the `early` scores."""
    rng, everyone = np.random.default_rng(0), np.arange(len(scores))
    picks = [rng.choice(everyone, size, replace=False) for _ in range(COHORTS)]
    for pick in everyone[:, None] if size == 1 else picks:
        cohort = [(early if place < moved else scores)[who] for place, who in enumerate(pick)]
        yield weigh_timing(np.array(cohort), list(map(str, pick)))


def stopped(found):
    return f"{np.mean([each.shows == 'before' for each in found]):.1%}"


def timing():
    print("Real subjects, some of them moved to before")
    for name in ("foucault2024", "khaw2017", "foucault2024_pilot", "gallistel2014"):
        data = load_public(name)
        scores, early = timing_scores(data), timing_scores(reporting_before(data))
        for size, moved in [(1, 1), (2, 2), (3, 3), (5, 5), (10, 10), (4, 2), (10, 3), (20, 8)]:
            if size <= len(scores):
                found = list(verdicts(scores, size, early, moved))
                confirmed = np.mean(["confirm" in each.sentence(None) for each in found])
                print(
                    f"{name}, {moved} of {size} moved: {stopped(found)} stopped, {confirmed:.1%} "
                    f"confirmed as after; none moved: {stopped(verdicts(scores, size))} stopped"
                )


def slow():
    print(f"Cohorts of 1, 3 and 10 stopped, drawn from {SIMULATED_SUBJECTS} simulated subjects")
    print("responders | Foucault's task | Gallistel's task | Foucault's, 5% of reports")
    for seed, kind in enumerate(RESPONDERS, 100):
        cells = []
        for settings in ({}, {"task": "gallistel"}, {"reported": 0.05}):
            scores = timing_scores(responders([kind] * SIMULATED_SUBJECTS, seed, **settings))
            cells.append(", ".join(stopped(verdicts(scores, size)) for size in (1, 3, 10)))
        print(kind, *cells, sep=" | ", flush=True)


def refusal(frame, **options):
    try:
        problearn.read_table(frame, problearn.TableOptions(**options))
    except problearn.InputError as error:
        return str(error)
    return ""


def clean():
    print("Public datasets as tables, whole and a subject at a time")
    for name in PUBLIC_DATASETS:
        frame = load_public(name).to_frame()
        alone = {who: refusal(part) for who, part in frame.groupby("subject")}
        count = sum(map(bool, alone.values()))
        print(f"{name}: {refusal(frame) or 'read'}; {count} of {len(alone)} stopped alone")
        for who, message in alone.items():
            if message:
                print(f"    {who}: {message.partition(': ')[2][:90]}")


def streams():
    print("Public datasets with further columns: harmless ones, then sessions and cues renamed")
    rng = np.random.default_rng(0)
    for name in PUBLIC_DATASETS:
        data = load_public(name)
        frame, response = data.to_frame(), data.responses
        harmless = frame.assign(
            coin=rng.integers(2, size=len(frame)),
            half=frame.trial > frame.trial.median(),
            rest=frame.trial // 20,
            odd=frame.trial % 2,
            colour=frame.outcome,
            state=data.true_probability,
            side=response > 0.5,
            tenth=np.round(response, 1),
            pixel=response * 300,
            moved=np.diff(response, prepend=0) != 0,
            moves=np.cumsum(np.diff(response, prepend=0) != 0),
            correct=(response > 0.5) == frame.outcome,
        )
        tables = {"harmless": (harmless, "--ignore")}
        if len(data.sessions) > len(data.subjects):
            tables["session"] = (
                frame.drop(columns=["trial", "condition"], errors="ignore").rename(
                    columns={"session": "x"}
                ),
                "--ignore x",
            )
        if "cue" in frame:
            tables["cue"] = frame.drop(columns="trial").rename(columns={"cue": "x"}), "--ignore x"
        for kind, (table, advice) in tables.items():
            alone = [advice in refusal(part) for _, part in table.groupby("subject")]
            whole = "stopped" if advice in refusal(table) else "not stopped"
            print(f"{name}, {kind}: {whole}; {sum(alone)} of {len(alone)} alone", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (timing, slow, clean, streams):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
