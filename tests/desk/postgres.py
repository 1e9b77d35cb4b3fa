"""A PostgreSQL server of the tests' own, on a socket in a private folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


def require(path, what):
    """CI sets the variable, so that a missing server fails there and is not skipped."""
    if not path:
        (pytest.fail if os.environ.get("DEMUR_REQUIRE_SERVERS") else pytest.skip)(
            f"{what} is absent"
        )
    return path


@contextmanager
def running_postgres():
    """Yields a function from a database's name to its URL."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = require(shutil.which("initdb") or next(reversed(debians), None), "PostgreSQL")
    owner = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def run(program, *arguments):
        command = [Path(initdb).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
        subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if owner:
            shutil.chown(folder, owner)
        run(
            "initdb", "--username=desk", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "-N"
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-k {folder} -c listen_addresses=")
        try:
            yield lambda name: f"postgresql://desk@/{name}?host={folder}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
