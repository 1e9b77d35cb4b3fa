"""Checksums of what a run reads from outside the project.

The stages depend on these, not on the files themselves: `dvc exp run` copies a stage's untracked
dependencies into git, where a user's reports must never go.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from demur.base.errors import InputError
from demur.base.sources import PACKAGE
from demur.base.writing import write_json
from demur.pipeline.params import CORPORA, Params


def record(params: Params, folder: Path) -> None:
    source, remedies = params.ingest, params.remedies
    code = sorted(PACKAGE.rglob("*.*"))
    built_in, hierarchy = source.data in CORPORA, params.diagnose.hierarchy
    files: dict[str, list] = {
        "code": [path for path in code if "__pycache__" not in path.parts],
        "data": [None if built_in else source.data, source.labels],
        "hierarchy": [None if hierarchy == "none" else hierarchy],
        "names": params.report.names,
    }
    sums = {name: checksum(map(Path, filter(None, paths))) for name, paths in files.items()}
    sums["data"] += source.data if built_in else ""
    # Training reads the hierarchy only for a remedy, and the promise only in joint mode.
    remedied = (hierarchy, sums["hierarchy"]) if remedies.drop or remedies.credit else None
    joint = params.train.get("mode") == "joint"
    promised = params.tune.accuracy if joint or remedies.drop else None
    for name, value in (sums | {"training": [remedied, promised]}).items():
        write_json(value, folder / f"{name}.json")


def checksum(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        if not path.exists():
            raise InputError(
                f"{path} does not exist; the built-in corpora are {', '.join(CORPORA)}."
            )
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            with file.open("rb") as stream:
                digest.update(file.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
