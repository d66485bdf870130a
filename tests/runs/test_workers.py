"""Processes on this machine, and a real Dask cluster on loopback."""

import importlib
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import AVERAGER, FILTERED, Recorder, cohort, command, model_file, run, table_bytes

import problearn

# Processors may round differently, and a search can then stop a little earlier or later.
ACROSS_PROCESSORS = 1e-5


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two worker processes, in a folder where they cannot see a test's files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("workers"))
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
    with cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


def test_the_cluster_fits_models_from_files_that_it_cannot_see(client, monkeypatch, tmp_path):
    model_file("START = 0.5", "neighbour.py")
    model_file(
        FILTERED.replace("START = 0.5", "import neighbour").replace("START", "neighbour.START")
    )
    model_file(FILTERED.replace("Filtered", "Imported"), "my_lab.py")
    monkeypatch.syspath_prepend(tmp_path)
    imported = importlib.import_module("my_lab").Imported
    models = ["hmm+lag", "change_point", "model.py", imported, model_file(AVERAGER, "fast.py")]
    local = run(cohort(), models, "local", jobs=1, pooling="group")
    remote = run(cohort(), models, "remote", scheduler=client, pooling="group")
    np.testing.assert_allclose(
        remote.scores["train_mse"], local.scores["train_mse"], ACROSS_PROCESSORS
    )


def test_results_survive_a_worker_that_is_killed_midway(client):
    frame, models = cohort(subjects=24), model_file(FILTERED)
    victims = list(client.run(os.getpid).values())[:1]

    class Killing(Recorder):
        def update(self, label, done, total):
            if label == "Fitting" and done >= 3 and victims:
                os.kill(victims.pop(), 9)

    run(frame, models, "remote", scheduler=client, progress=Killing(), score="both")
    run(frame, models, "local", jobs=1, score="both")
    assert not victims and table_bytes("remote") == table_bytes("local")


def test_recovery_runs_on_a_scheduler_given_by_address(client):
    options = {"models": "hmm,pid", "task": "foucault", "subjects": 3}
    remote = problearn.recover(**options, out="remote", scheduler=client.scheduler.address)
    local = problearn.recover(**options, out="local")
    np.testing.assert_allclose(remote.scores["cv_mse"], local.scores["cv_mse"], ACROSS_PROCESSORS)


def test_an_unreachable_scheduler_is_explained():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        stopped = command(
            "run", "simulated", "--models", "hmm", "--scheduler", address, "--out", "run"
        )
    assert stopped.returncode == 2
    assert f"No Dask scheduler answers at {address}" in stopped.stderr
    assert "Traceback" not in stopped.stderr and not Path("run").exists()


def test_a_scripts_slow_model_runs_in_other_processes_under_spawn():
    cohort(subjects=6).to_csv("data.csv", index=False)
    script = (
        FILTERED.replace(
            "return outcomes", "Path(f'{os.getpid()}.pid').touch()\n        return outcomes"
        )
        + """
    import multiprocessing, os
    from pathlib import Path
    import problearn

    multiprocessing.set_start_method("spawn")
    problearn.run("data.csv", [Filtered], out="spawned", jobs=2)
    """
    )
    subprocess.run(
        [sys.executable, model_file(script, "script.py")], check=True, capture_output=True
    )
    assert len(list(Path().glob("*.pid"))) >= 2
    run("data.csv", model_file(FILTERED), "threaded", jobs=1, score="both")
    assert table_bytes("spawned") == table_bytes("threaded")


def test_a_mistake_in_a_worker_reaches_the_user_with_its_line():
    source = FILTERED.replace(
        "return outcomes", "assert len(outcomes) != 77\n        return outcomes"
    )
    frame = cohort(trials=77).query("session != '1' or trial < 30")
    with pytest.raises(problearn.ModelError, match=r"AssertionError.*model.py, line 8"):
        run(frame, model_file(source), jobs=2)
