"""Make a pipeline project in a folder of the user's, or bring one up to date."""

import filecmp
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path

from demur.base.errors import InputError

# Raise it, here and in `VERSION_FILE`, when an older project's copies of `OURS` would not work.
VERSION, VERSION_FILE = 2, Path("pipelines/VERSION")
OURS = ("run.sh", "dvc.yaml", "pipelines")
EXECUTABLES = ("run.sh", "pipelines/dvc")
# Written once. From then on they are the user's to edit.
USERS = (
    "params.yaml",
    "expectations",
    ".gitignore",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
)


@dataclass(frozen=True)
class InitResult:
    folder: Path
    existed: bool
    backup: Path | None  # the folder that holds the files which were replaced

    def __str__(self) -> str:
        if not self.existed:
            return (
                f"Made a project in {self.folder}. "
                "Set ingest.data in its params.yaml to your file, and run its run.sh."
            )
        kept = f" The scripts that were replaced are in {self.backup}." if self.backup else ""
        return f"The project in {self.folder} is up to date.{kept}"


def check_version() -> None:
    """Of the project in the current folder."""
    if _is_project(Path()) and _version(Path()) < VERSION:
        raise InputError(
            "This project was made by an older demur. Run `demur init .` here to upgrade it; "
            "that keeps your parameters, expectations, runs and data."
        )


def init_project(folder: Path) -> InitResult:
    if not all(map(find_spec, ("dvc", "great_expectations", "mlflow"))):
        raise InputError("A project needs DVC and MLflow: install demur with the extra 'pipeline'.")
    try:
        if existed := _is_project(folder):
            _version(folder)
        elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is neither empty nor a demur project: name a new folder.")
        backup = _copy_files(folder)
        link = folder / ".venv"
        if link.is_symlink() and link.resolve() != Path(sys.prefix).resolve():
            link.unlink()
        if not link.exists():
            link.symlink_to(Path(sys.prefix).resolve())
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror}.") from None
    if not existed and shutil.which("git"):
        subprocess.run(["git", "init", "--quiet", folder.resolve()], check=True)
    return InitResult(folder, existed, backup)


def _is_project(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("dvc.yaml", "pipelines/configure.py"))


def _version(folder: Path) -> int:
    """The first projects recorded none. A project that is newer than this release is refused."""
    path = folder / VERSION_FILE
    text = path.read_text(encoding="utf-8").strip() if path.is_file() else ""
    version = int(text) if text.isdecimal() else 1
    if version > VERSION:
        raise InputError("This project was made by a newer demur: upgrade demur.")
    return version


def _copy_files(folder: Path) -> Path | None:
    """The user may have edited our files, so each is backed up. Returns where, if any was."""
    template, backup = _template(), None
    ours = _files_in(template, OURS)
    # The version goes last, so that an interrupted upgrade is still seen to be out of date.
    for name in sorted([*_files_in(template, USERS), *ours], key=VERSION_FILE.__eq__):
        target = folder / name
        if target.exists():
            if name not in ours or filecmp.cmp(template / name, target, shallow=False):
                continue
            backup = backup or Path(tempfile.mkdtemp(prefix="replaced-", dir=folder))
            (backup / name).parent.mkdir(exist_ok=True)
            shutil.copy2(target, backup / name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(template / name, target)
    for script in EXECUTABLES:
        (folder / script).chmod(0o755)
    return backup and folder / backup.name


def _files_in(template: Path, names: tuple[str, ...]) -> list[Path]:
    paths = (path for name in names for path in (template / name, *(template / name).glob("*")))
    return [path.relative_to(template) for path in paths if path.is_file()]


def _template() -> Path:
    """The checkout or, after an install from a wheel, the folder with the same files."""
    checkout = Path(__file__).parents[3]
    if (checkout / "src/demur").is_dir() and _is_project(checkout):
        return checkout
    installed = (file for file in files("demur") or () if file.name == "dvc.yaml")
    return Path(str(next(installed).locate())).parent
