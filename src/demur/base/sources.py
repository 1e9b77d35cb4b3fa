"""Which of demur's own files a module depends on, so that caches can tell when they are stale."""

import hashlib
import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *from (demur[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_FOR_TYPES_ONLY = re.compile(r"^if TYPE_CHECKING:\n(?:    .*\n)+", re.MULTILINE)


def source_files(module: str, without: Collection[str] = ()) -> list[Path]:
    """The module, all that it imports directly or not, and the data files that those name.

    The modules in `without` are not followed.
    """
    files: set[Path] = set()
    seen, waiting = set(without), [module]
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            own, imported = _read_module(name)
            files.update(own)
            waiting += imported
    return sorted(files)


def checksum(paths: Iterable[Path]) -> str:
    """Of the names and contents of files, and of all the files in any folder among them."""
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            with file.open("rb") as stream:
                digest.update(file.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


@cache
def _read_module(name: str) -> tuple[list[Path], list[str]]:
    """Its file with the data beside it that it names, and the names that it imports."""
    stem = PACKAGE.joinpath(*name.split(".")[1:])
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file():  # an imported name that is no module
        return [], []
    source = path.read_text(encoding="utf-8")
    data = [entry for entry in path.parent.iterdir() if f'"{entry.name}"' in source]
    imported = []
    for package, names in _IMPORT.findall(_FOR_TYPES_ONLY.sub("", source)):
        imported += [package, *(f"{package}.{each}" for each in re.findall(r"\w+", names))]
    return [path, *(entry for entry in data if not (entry / "__init__.py").exists())], imported
