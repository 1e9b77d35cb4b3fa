"""Two real processes on loopback give what one gives."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from distributed.utils import open_port

import demur

pytestmark = pytest.mark.slow


def test_torchrun_trains_the_same_model(data, fresh, tmp_path):
    train = ["train", data, "--tasks", "topic,plan", "--mode", "none", "--epochs", "1", "--out"]
    # Rounding depends on the threads, and in so small a vocabulary it can flip a vector's sign.
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-m", "demur", *train, tmp_path / "one"], check=True, env=env)
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    command = [
        *torchrun,
        f"--master-port={open_port('127.0.0.1')}",
        "-m",
        "demur",
        *train,
        tmp_path / "two",
    ]
    subprocess.run(command, check=True, env=env, timeout=300)
    one, two = (
        demur.load(tmp_path / name).probabilities(fresh.text, "topic") for name in ("one", "two")
    )
    np.testing.assert_allclose(one, two, atol=0.01)


@pytest.fixture(scope="module")
def cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as running, Client(running, set_as_default=False) as client:
        yield client


def test_killing_a_dask_worker_loses_no_row_and_repeats_none(
    run, cluster, model, classifier, fresh, tmp_path
):
    files = [tmp_path / f"part{number}.csv" for number in range(6)]
    for number, file in enumerate(files):
        fresh[100 * number :][:100].to_csv(file, index=False)
    pids, address = cluster.run(os.getpid), cluster.scheduler.address
    with ThreadPoolExecutor() as pool:
        job = pool.submit(
            run, "distribute", model, *files, "--scheduler", address, "--out", tmp_path / "out"
        )
        while not (busy := [worker for worker, tasks in cluster.processing().items() if tasks]):
            assert not job.done(), job.result()
            time.sleep(0.01)
        os.kill(pids[busy[0]], signal.SIGKILL)
        job.result()
    codes = pd.concat(
        [pd.read_parquet(tmp_path / "out" / f"{file.name}.parquet") for file in files],
        ignore_index=True,
    )
    pd.testing.assert_frame_equal(codes, classifier.predict(fresh.text, fresh.id), atol=2e-4)

    run(
        "distribute",
        model,
        files[0],
        "--task",
        "team",
        "--scheduler",
        address,
        "--out",
        tmp_path / "words",
    )
    words = pd.read_parquet(tmp_path / "words" / "part0.csv.parquet").words
    assert (
        words.map(list).tolist()
        == classifier.explain(fresh.text[:100], "team").table().words.map(list).tolist()
    )


def test_a_process_keeps_to_the_threads_that_it_is_given(model):
    code = (
        f"import demur, numba, torch; demur.load({str(model)!r}).predict(['refund']); "
        "print(torch.get_num_threads(), numba.get_num_threads())"
    )
    one = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=one).split() == [b"1", b"1"]
