"""Where the project and the user's files are, even when DVC runs a stage in a temporary copy."""

import os
from pathlib import Path


def project_folder() -> Path:
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def user_path(name: str) -> Path:
    """A path from `params.yaml`, which is relative to the project.

    An experiment's copy has only what git tracks. Such a file is read as it was when the
    experiment was queued; anything else is read in the project, and never copied.
    """
    path, here = Path(name), Path.cwd().resolve()
    in_copy = path.is_file() and ".." not in path.parts and path.resolve().is_relative_to(here)
    return path if in_copy or here == project_folder() else project_folder() / path


def table_path(name: str | None) -> str | None:
    """None and "none" name no file."""
    return str(user_path(name)) if name and name != "none" else name
