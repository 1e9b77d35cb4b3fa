"""What each stage depends on beyond `work/`: its parameters, its code and the user's files.

DVC watches one small file a stage instead of those themselves, for two reasons. It can't watch a
parameter that `params.yaml` leaves out. And `dvc exp run` copies a stage's untracked dependencies
into git, where a user's reports must never go.
"""

import json
from pathlib import Path
from typing import Any

from demur.base.errors import InputError
from demur.base.records import to_plain
from demur.base.sources import checksum, source_files
from demur.pipeline import work
from demur.pipeline.params import CORPORA, Params
from demur.pipeline.paths import project_folder, user_path


def stage_inputs(params: Params) -> dict[str, dict[str, Any]]:
    """By stage. A change to any value reruns that stage."""
    source, remedies, encoder = params.ingest, params.remedies, params.train.encoder
    if source.data not in CORPORA and not user_path(source.data).exists():
        raise InputError(
            f"{source.data} does not exist, and the built-in corpora are {', '.join(CORPORA)}."
        )
    own_data = None if source.data in CORPORA else source.data
    _check_outside_git(own_data, source.labels)
    hierarchy = [params.diagnose.hierarchy, _checksum_unless_none(params.diagnose.hierarchy)]
    inputs: dict[str, dict[str, Any]] = {
        "ingest": {"ingest": source, "files": _checksum(own_data, source.labels)},
        "validate": {"validate": params.validate},
        "train": {
            "train": params.train,
            "remedies": remedies,
            "columns": [source.text, source.id, source.group, source.case],
            "files": _checksum_unless_none(params.train.holds, params.train.valid_pairs),
            "encoder": encoder and user_path(encoder).is_dir() and _checksum(encoder),
            "hierarchy": hierarchy if remedies.wanted else None,
            "tune": params.tune if params.train.mode == "joint" or remedies.drop else None,
        },
        "tune": {"tune": params.tune},
        "evaluate": {"evaluate": params.evaluate},
        "explain": {"explain": params.explain},
        "diagnose": {"diagnose": params.diagnose, "hierarchy": hierarchy},
        "topology": {"topology": params.topology},
        "report": {"report": params.report, "files": _checksum(*params.report.names)},
        "track": {"track": params.track},
        "gate": {"gate": params.gate, "track": params.track},
    }
    return {
        stage: own | {"code": checksum(stage_code(stage, params))} for stage, own in inputs.items()
    }


def check_configured(params: Params) -> None:
    """A stage must run with the recorded parameters, or DVC would file its output under others."""
    if work.PARAMS.exists() and json.loads(work.PARAMS.read_bytes()) != to_plain(params):
        raise InputError("The parameters have changed since `configure` ran: run ./run.sh again.")


def stage_code(stage: str, params: Params) -> list[Path]:
    unused = ["demur.pipeline.params"]  # the values that it gives are recorded instead
    if not params.remedies.wanted:
        unused.append("demur.pipeline.remedies")
    return source_files(f"demur.pipeline.stages.{stage}", without=unused)


def _check_outside_git(*names: str | None) -> None:
    """`expectations/` is the one folder of the user's that a stage depends on."""
    for name in filter(None, names):
        if (project_folder() / name).resolve().is_relative_to(project_folder() / "expectations"):
            raise InputError(f"Move {name} out of expectations/, which DVC copies into git.")


def _checksum_unless_none(*names: str | None) -> str:
    return _checksum(*(name for name in names if name != "none"))


def _checksum(*names: str | None) -> str:
    paths = [user_path(name) for name in names if name]
    try:
        return checksum(paths)
    except OSError as error:
        raise InputError(f"{error.filename} can't be read: {error.strerror}.") from None
