"""Lay out a pipeline project in a folder of the user's."""

import shutil
import subprocess
import sys
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path

from demur.base.errors import InputError

FILES = (
    "run.sh",
    "dvc.yaml",
    "params.yaml",
    ".gitignore",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "pipelines",
    "expectations",
)


def init_project(folder: Path) -> list[str]:
    if not all(map(find_spec, ("dvc", "great_expectations", "mlflow"))):
        raise InputError("A project needs DVC and MLflow: install demur with the extra 'pipeline'.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder: name a new one.")
    source = Path(__file__).parents[3]  # in a checkout; a wheel installs the same files as data
    if not (source / "dvc.yaml").exists():
        source = next(
            Path(str(file.locate())).parent
            for file in files("demur") or ()
            if file.name == "dvc.yaml"
        )
    try:
        (folder / ".dvc").mkdir(parents=True)
        for name in FILES:
            if (source / name).is_dir():
                shutil.copytree(
                    source / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
                )
            else:
                shutil.copyfile(source / name, folder / name)
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror}.") from None
    (folder / "run.sh").chmod(0o755)
    (folder / ".venv").symlink_to(sys.prefix)
    if shutil.which("git"):
        subprocess.run(["git", "init", "--quiet", folder.resolve()], check=True)
    return [
        f"Laid out a project in {folder}. Name your file in its params.yaml, and run its run.sh."
    ]
