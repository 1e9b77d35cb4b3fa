"""`params.yaml`: a section a stage. Any parameter, or a whole section, may be left out."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from demur.abstention.settings import TuningSettings
from demur.base.errors import InputError
from demur.base.settings import Count, OpenShare, Seed, Settings, Share
from demur.classifier.settings import ExplanationSettings, TrainingSettings
from demur.diagnosis.settings import DiagnosisSettings, RemedySettings
from demur.topology.settings import TopologySettings

CORPORA = ("demo", "tcga", "newsgroups")


@dataclass(frozen=True)
class IngestSettings(Settings):
    data: str = "demo"  # one of `CORPORA`, or a path
    text: str | None = None  # from here to `keep`, as in `ColumnNames`
    id: str | None = None
    group: str | None = None
    tasks: list[str] | None = None
    labels: str | None = None
    key: str | None = None
    keep: list[str] = field(default_factory=list)
    test_share: OpenShare = 0.2
    split_by_date: str | None = None
    demo_reports: Count = 5000
    seed: Seed = 0


@dataclass(frozen=True)
class ValidationSettings(Settings):
    """The suites in `expectations/` refer to these by name."""

    share_with_text: Share = 1.0
    min_characters: Count = 1
    max_characters: Count = 500_000
    sections: list[str] = field(default_factory=list)
    share_with_sections: Share = 0.95
    min_class_reports: Count = 5


@dataclass(frozen=True)
class EvaluationSettings(Settings):
    by: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ReportSettings(Settings):
    names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GateSettings(Settings):
    min_coverage: Share | dict[str, Share] = 0.2


@dataclass(frozen=True)
class Params(Settings):
    ingest: IngestSettings = field(default_factory=IngestSettings)
    validate: ValidationSettings = field(default_factory=ValidationSettings)
    train: TrainingSettings = field(default_factory=TrainingSettings)
    remedies: RemedySettings = field(default_factory=RemedySettings)
    tune: TuningSettings = field(default_factory=TuningSettings)
    evaluate: EvaluationSettings = field(default_factory=EvaluationSettings)
    explain: ExplanationSettings = field(default_factory=ExplanationSettings)
    diagnose: DiagnosisSettings = field(default_factory=DiagnosisSettings)
    topology: TopologySettings = field(default_factory=TopologySettings)
    report: ReportSettings = field(default_factory=ReportSettings)
    gate: GateSettings = field(default_factory=GateSettings)


def load_params(path: Path = Path("params.yaml")) -> Params:
    try:
        given = YAML(typ="safe").load(path) or {}  # as in DVC, 1e-3 is a number
        if not isinstance(given, dict):
            raise InputError("the top level must be sections, such as `ingest:`.")
        params = Params.of(given)
    except FileNotFoundError:
        raise InputError(f"There is no {path} here: run this in a project's folder.") from None
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except InputError as error:
        raise InputError(f"In {path}, {error}") from None
    corpus = os.environ.get("DEMUR_CORPUS") or params.ingest.data  # from `./run.sh CORPUS`
    return replace(params, ingest=replace(params.ingest, data=corpus))
