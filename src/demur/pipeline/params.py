"""`params.yaml`, checked: an unknown or ill-typed parameter gets an error that names it."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML, YAMLError

from demur.base.errors import InputError
from demur.diagnosis.ale import Cohorts
from demur.models.mtcnn.settings import TrainingSettings

CORPORA = ("demo", "tcga", "newsgroups")

Share = Annotated[float, Field(ge=0, le=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Ingest(Section):
    data: str
    text: str
    id: str | None
    group: str | None
    tasks: list[str] | None
    labels: str | None
    key: str | None
    keep: list[str]
    test_share: OpenShare
    split_by_date: str | None
    demo_reports: Count
    seed: Annotated[int, Field(ge=0)]


class Validate(Section):
    share_with_text: Share
    min_characters: Count
    max_characters: Count
    sections: list[str]
    share_with_sections: Share
    min_class_reports: Count


class Remedies(Section):
    task: str | None
    drop: list[Literal["label_noise", "insufficient_information"]]
    credit: Share


class Tune(Section):
    accuracy: OpenShare | dict[str, OpenShare]


class Evaluate(Section):
    by: list[str]


class Explain(Section):
    task: str | None
    top: Count


class Diagnose(Section):
    task: str | None
    hierarchy: str | None
    cohorts: dict[str, Any]


class Topology(Section):
    task: str | None
    distinct: bool


class Report(Section):
    names: list[str]


class Gate(Section):
    min_coverage: Share | dict[str, Share]


class Params(Section):
    """The file holds the defaults, so every parameter is required here."""

    ingest: Ingest
    checks: Validate = Field(alias="validate")
    train: dict[str, Any]
    remedies: Remedies
    tune: Tune
    evaluate: Evaluate
    explain: Explain
    diagnose: Diagnose
    topology: Topology
    report: Report
    gate: Gate


def load_params(path: Path = Path("params.yaml")) -> Params:
    try:
        params = Params.model_validate(YAML(typ="safe").load(path))  # as in DVC, 1e-3 is a number
    except FileNotFoundError:
        raise InputError(f"There is no {path} here: run this in a project's folder.") from None
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        first = error.errors()[0]
        unknown = first["type"] == "extra_forbidden"
        problem = "is not a parameter" if unknown else f"is wrong: {first['msg'].lower()}"
        raise InputError(f"In {path}, {'.'.join(map(str, first['loc'][:2]))} {problem}.") from None
    for name, kind, given in (
        ("train", TrainingSettings, params.train),
        ("diagnose.cohorts", Cohorts, params.diagnose.cohorts),
    ):
        if strays := given.keys() - {field.name for field in fields(kind)}:
            raise InputError(f"In {path}, {name}.{min(strays)} is not a parameter.")
        try:
            kind(**given)
        except InputError as error:
            raise InputError(f"In {path}, {name}.{error}") from None
    params.ingest.data = os.environ.get("DEMUR_CORPUS") or params.ingest.data
    return params
