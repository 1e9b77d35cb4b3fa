"""What `./run.sh` says when it can't install."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("start_up", "cause"),
    [
        ("sys.version_info = (3, 10, 12)", "needs Python 3.11 or later"),
        ("sys.modules['ensurepip'] = None", "python3-venv"),  # as on Debian without that package
        (None, "there is no absent-python"),
    ],
)
def test_an_unfit_python_gets_one_line(tmp_path, start_up, cause):
    for name in ("run.sh", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(f"import sys; {start_up}")
    python = sys.executable if start_up else "absent-python"
    env = {"PATH": "/usr/bin:/bin", "PYTHON": python, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run([tmp_path / "run.sh"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr
    assert not (tmp_path / ".venv").exists()
