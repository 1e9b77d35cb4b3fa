"""Forks, read-only installs, Ctrl-C and full disks, each in a real process."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

import demur
from demur.base.sources import PACKAGE

FORKING = """
import multiprocessing, sys
import demur
classifier, texts = demur.load(sys.argv[1], "cpu"), ["billing refund", "shipping late"] * 500

def work(_):
    words = classifier.explain(texts, "team").table(1).words
    return classifier.predict(texts).team_guess.tolist(), words[0][0]

expected = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(work, range(2)).get(240) == [expected] * 2
"""


def test_a_child_that_is_forked_after_a_prediction_predicts_too(model):
    env = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", FORKING, model], check=True, env=env, timeout=300)


def test_it_predicts_where_no_folder_can_hold_numbas_cache(model, tmp_path):
    """Root can write anywhere, so a file stands wherever a cache's folder would be made."""
    shutil.copytree(PACKAGE, tmp_path / "demur", ignore=shutil.ignore_patterns("__pycache__"))
    for init in (tmp_path / "demur").rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    code = f"import demur; print(demur.load({str(model)!r}).predict(['billing']).team_guess[0])"
    env = {"PYTHONPATH": str(tmp_path), "HOME": os.devnull}
    assert subprocess.check_output([sys.executable, "-c", code], env=env) == b"billing\n"


@pytest.fixture
def train(data, tmp_path):
    options = [
        "--tasks",
        "team",
        "--mode",
        "none",
        "--epochs",
        "6",
        "--out",
        tmp_path / "out/model",
    ]

    def start(prepare=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)):
        command = [sys.executable, "-m", "demur", "train", data, *options]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=prepare)

    return start


def ending(process):
    """Its status, and what it said but for its progress."""
    said = process.communicate(timeout=300)[1].splitlines()
    return process.returncode, [line for line in said if not line.startswith("Training ")]


def test_ctrl_c_gets_one_line_and_the_run_resumes(train, tmp_path):
    def importing_torch(process):
        with open(f"/proc/{process.pid}/maps") as maps:  # noqa: PTH123
            return "libtorch" in maps.read()

    def has_an_epoch(_):
        return any(tmp_path.glob("out/.model.unfinished/*.epoch"))

    for moment in (importing_torch, has_an_epoch):
        process = train()
        while not moment(process):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGINT)
        status, (line,) = ending(process)
        assert (status, line.split(".")[0]) == (1, "Interrupted")
    assert not list(tmp_path.rglob(".demur-*"))
    assert ending(train()) == (0, [])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["model"]


def test_a_checkpoint_that_can_not_be_written_gets_one_line(train, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, 2**22))

    status, (line,) = ending(train(limit_files))
    assert status == 1
    assert line.endswith("can't be written: file too large.")


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "out").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a small file system")
    yield folder
    subprocess.run(["umount", folder], check=True)


def test_a_full_disk_gets_one_line_and_the_run_resumes(train, small_disk):
    (small_disk / "filler").write_bytes(bytes(20 * 2**20))  # room for one checkpoint, not for two
    status, (line,) = ending(train())
    assert status == 1
    assert line.endswith("can't be written: no space left on device.")
    assert len(list(small_disk.rglob("*.epoch"))) == 1
    (small_disk / "filler").unlink()
    assert ending(train()) == (0, [])
    assert len(demur.load(small_disk / "model").model.curves["final"]) == 6
