"""`params.yaml`: a section a stage. Any parameter, or a whole section, may be left out."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from ruamel.yaml import YAML, YAMLError

from demur.abstention.settings import TuningSettings
from demur.base.errors import InputError
from demur.base.settings import Count, OpenShare, Range, Seed, Settings, Share
from demur.classifier.settings import ExplanationSettings, TrainingSettings
from demur.corpus.column_names import ColumnNames
from demur.diagnosis.settings import DiagnosisSettings, RemedySettings
from demur.topology.settings import TopologySettings

# Each built-in corpus, and its task if that is no registry field.
CORPORA = {
    "demo": None,
    "tcga": None,
    "newsgroups": "label",
    "banking77": "intent",
    "clinc150": "intent",
    "msha": "body_part",
}
LOCAL_NAME = "demur"  # of the experiment and the registered model, in a project's own store
# From a scheme to the end of the value, if that may hold a password or a token.
_SECRET_ADDRESS = re.compile(r"(?<=://)\S*[@?#][^\s'\"]*")


def _is_http_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(valid) and not re.search(r"\s", text)


Address = Annotated[str, Range("an address such as https://host:5000", _is_http_address)]
Days = Annotated[int, Range("a whole number of days from 0", lambda n: n >= 0)]
Name = Annotated[
    str, Range("up to 100 letters, digits, _, . or -", re.compile(r"\w[\w.-]{0,99}").fullmatch)
]


@dataclass(frozen=True)
class IngestSettings(Settings):
    data: str = "demo"  # one of `CORPORA`, or a path
    text: str | None = None  # from here to `window`, as in `ColumnNames`
    id: str | None = None
    group: str | None = None
    tasks: list[str] | None = None
    labels: str | None = None
    key: str | None = None
    keep: list[str] = field(default_factory=list)
    encoding: str | None = None
    case: str | None = None
    window: Days = ColumnNames.window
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
class TrackingSettings(Settings):
    server: Address | None = None  # None: the project's own store
    name: Name | None = None  # of the experiment and the registered model

    def __post_init__(self) -> None:
        # First, because other errors quote the value. DVC would copy it into `dvc.lock` too.
        if re.search("[@?#]", str(self.server)):
            raise InputError(
                "server may hold no credentials or query: remove them, and set "
                "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
            )
        super().__post_init__()
        if self.server:
            object.__setattr__(self, "server", self.server.rstrip("/"))
            if not self.name:
                raise InputError(
                    "name must be set with track.server, to a name that no other project has "
                    "there: projects of one name would replace each other's champion."
                )

    @property
    def registered_name(self) -> str:
        return self.name or LOCAL_NAME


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
    track: TrackingSettings = field(default_factory=TrackingSettings)
    gate: GateSettings = field(default_factory=GateSettings)


def load_params(path: Path = Path("params.yaml"), only: str | None = None) -> Params:
    """With `only`, every other section is left at its defaults."""
    try:
        given = YAML(typ="safe").load(path) or {}  # as in DVC, 1e-3 is a number
        if not isinstance(given, dict):
            raise InputError("the top level must be sections, such as `ingest:`.")
        params = Params.of({only: given.get(only)} if only else given)
    except FileNotFoundError:
        raise InputError(f"There is no {path} here: run this in a project's folder.") from None
    except YAMLError as error:
        cause = _SECRET_ADDRESS.sub("...", " ".join(str(error).split()))
        raise InputError(f"{path} is not valid YAML: {cause}") from None
    except InputError as error:
        raise InputError(f"In {path}, {_SECRET_ADDRESS.sub('...', str(error))}") from None
    corpus = os.environ.get("DEMUR_CORPUS") or params.ingest.data  # from `./run.sh CORPUS`
    return replace(params, ingest=replace(params.ingest, data=corpus))
