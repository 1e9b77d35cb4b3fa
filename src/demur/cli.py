"""The command line. A command imports its workflow only when it runs, so help is instant."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from demur.abstention.settings import PROMISE, TuningSettings
from demur.base import process
from demur.base.errors import InputError
from demur.base.records import key_of
from demur.base.settings import Settings
from demur.classifier.settings import ExplanationSettings, TrainingSettings
from demur.corpus.column_names import ColumnNames
from demur.desk.settings import DeskSettings
from demur.diagnosis.settings import CohortSettings, DiagnosisSettings
from demur.topology.settings import TopologySettings

PATH = click.Path(path_type=Path)
BAD_VERDICT = 3  # the exit status of a command that worked, and whose result has `failed`


def setting(owner: type[Settings], name: str, help: str, **option: Any) -> Callable:
    """An option for a setting, whose owner has its default and checks its value."""
    default = next(field.default for field in fields(owner) if key_of(field) == name)
    flag = "--" + name.replace("_", "-")
    return click.option(flag, default=default, show_default=True, help=help, **option)


def out(what: str, required: bool = True) -> Callable:
    return click.option("--out", type=PATH, required=required, help=what)


model_argument = click.argument("model", type=PATH)
data_argument = click.argument("data", nargs=-1, required=True, type=PATH)
task_option = click.option("--task", metavar="T", help="The task, if the model has several.")
device_option = setting(TrainingSettings, "device", "auto, cpu or cuda.")
drift_option = click.option(
    "--drift-check/--no-drift-check", default=True, help="Withhold classes that have drifted."
)
hierarchy_option = click.option(
    "--hierarchy", metavar="FILE", help="A table of related classes, or 'none'. [default: built in]"
)


def hold_options(function: Callable) -> Callable:
    cues = "The terms and cues by which reports are held, or 'none'. [default: the model's]"
    pairs = "A table of site and histology. Any other pair is held."
    for flag, text in (("--valid-pairs", pairs), ("--holds", cues)):
        function = click.option(flag, metavar="FILE", help=text)(function)
    return function


_COLUMN_OPTIONS = {
    "text": click.option(
        "--text", metavar="COL", help="The column of texts. [default: as in training, or text]"
    ),
    "id": click.option(
        "--id", metavar="COL", help="The column of ids. [default: as in training, or id]"
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="Such as gbk. [default: UTF-8, UTF-16 or Windows-1252]"
    ),
    "group": click.option(
        "--group", metavar="COL", help="The column that names each text's patient or author."
    ),
    "labels": click.option(
        "--labels", type=PATH, metavar="FILE", help="A second file, which holds the labels."
    ),
    "key": click.option(
        "--key", metavar="COL[=COL]", help="The column that joins the two files. [default: id]"
    ),
    "case": click.option(
        "--case", metavar="COL", help="The column that names each text's case, in either file."
    ),
    "window": click.option(
        "--window",
        default=ColumnNames.window,
        show_default=True,
        metavar="DAYS",
        help="How long after its start a case gets new texts. 0 ignores the dates.",
    ),
    "tasks": click.option("--tasks", multiple=True, metavar="A,B", help="The columns of labels."),
    "keep": click.option(
        "--keep", multiple=True, metavar="A,B", help="Columns to copy into the outputs."
    ),
    "by": click.option("--by", multiple=True, metavar="COL", help="Also give figures by COL."),
}
TEXTS = ("text", "id", "encoding")
LABELLED = (*TEXTS, "group", "labels", "key", "case", "window")


def command(
    *column_options: str, group: click.Group | None = None, name: str | None = None
) -> Callable[[Callable[..., object]], click.Command]:
    """Register a function, and print its result. It gets the column options as `columns`."""

    def register(work: Callable[..., object]) -> click.Command:
        @wraps(work)
        def run(**options: Any) -> None:
            try:
                if column_options:
                    given = {name: options.pop(name) for name in column_options}
                    options["columns"] = _column_names(**given)
                if (result := work(**options)) is not None:
                    click.echo(result)
                if getattr(result, "failed", False):
                    raise SystemExit(BAD_VERDICT)
            except InputError as error:
                raise click.ClickException(str(error)) from None
            except BrokenPipeError:  # click ends quietly when its output is closed, as by `head`
                raise
            except OSError as error:
                raise click.ClickException(process.describe(error)) from None

        registered = (group or main).command(name)(run)
        for option in column_options:
            _COLUMN_OPTIONS[option](registered)
        return registered

    return register


def _column_names(
    tasks: Iterable[str] = (), keep: Iterable[str] = (), by: Iterable[str] = (), **named: Any
) -> ColumnNames:
    kept = tuple(dict.fromkeys([*_names(keep), *by]))
    return ColumnNames(tasks=_names(tasks) or None, keep=kept, **named)


def _names(lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, ",".join(lists).split(","))))


def _accuracy(text: str) -> float | dict[str, float]:
    try:
        if "=" not in text:
            return float(text)
        pairs = (part.split("=") for part in text.split(","))
        return {task.strip(): float(share) for task, share in pairs}
    except ValueError:
        raise InputError(
            "--accuracy must look like 0.97, or like a=0.99,b=0.95 for the tasks a and b."
        ) from None


@click.group()
@click.version_option(package_name="demur")
def main() -> None:
    """Code text at a promised accuracy, abstain on the rest, and explain both."""


def start() -> None:
    """`main`, as a process of its own."""
    process.prepare()
    main(prog_name="demur")


@command()
@click.argument("count", metavar="N", type=int)
@out("A .csv, .parquet or .xlsx file; with --feed, a folder.")
@click.option("--feed", is_flag=True, help="Write HL7 files and a case list, with benign reports.")
@click.option("--seed", default=0, show_default=True, help="Another seed gives other reports.")
def demo(**options: Any) -> object:
    """Write N synthetic, labelled reports to try demur on."""
    from demur.workflows.demo import demo

    return demo(**options)


@command(*LABELLED, "tasks")
@data_argument
@out("Also write what was read, as a .csv, .parquet or .xlsx table.", required=False)
def check(**options: Any) -> object:
    """Say what DATA holds, and what in it can't be read."""
    from demur.workflows.check import check

    return check(**options)


@command(*LABELLED, "tasks")
@data_argument
@out("The model's folder.")
@click.option(
    "--accuracy",
    default=str(PROMISE),
    show_default=True,
    help="The promised accuracy, for all tasks or by task: a=0.99,b=0.95.",
)
@setting(TuningSettings, "sensitivity", "The share of reportable texts that must not be dismissed.")
@click.option(
    "--required", multiple=True, metavar="A,B", help="The tasks that `auto` needs. [default: all]"
)
@hold_options
@setting(TrainingSettings, "mode", "How abstention is learnt: held_out, joint or none.")
@setting(
    TrainingSettings,
    "encoder",
    "A sentence-transformers model, for texts in doubt.",
    metavar="NAME_OR_FOLDER",
)
@setting(
    TrainingSettings, "search", "Search the training settings first.", metavar="MINUTES", type=float
)
@setting(TrainingSettings, "networks", "How many to average. More are slower, and may code more.")
@setting(TrainingSettings, "epochs", "[default: by the size of DATA]", type=int)
@setting(TrainingSettings, "max_tokens", "Read only this many, from each text's end.", type=int)
@setting(TrainingSettings, "seed", "The same seed gives the same model.")
@device_option
def train(
    data: tuple[Path, ...], columns: ColumnNames, out: Path, accuracy: str, **settings: Any
) -> object:
    """Train a model on DATA, and tune it to keep the promised accuracy."""
    from demur.classifier.classifier import Classifier
    from demur.workflows.train import train

    settings["required"] = list(_names(settings["required"])) or None
    return train(Classifier(_accuracy(accuracy), **settings), data, columns, out)


@command(*LABELLED, "keep")
@model_argument
@data_argument
@out("A .csv, .parquet, .xlsx or NAACCR .xml file, for the codes.")
@click.option("--worklist", type=PATH, help="A table of what a person must do.")
@click.option("--cases", type=PATH, help="A file like --out, with a row for each case.")
@hold_options
@drift_option
@device_option
def predict(**options: Any) -> object:
    """Code each text of DATA, or abstain."""
    from demur.workflows.predict import predict

    return predict(**options)


@command(*LABELLED, "by")
@model_argument
@data_argument
@out("A .json file.")
@click.option("--check", is_flag=True, help="Exit with status 3 if a promise is not met.")
@hold_options
@device_option
def evaluate(**options: Any) -> object:
    """Score a model on labelled DATA, and audit its promise."""
    from demur.workflows.evaluate import evaluate

    return evaluate(**options)


@command(*TEXTS, "group", "by")
@model_argument
@data_argument
@out("An .html or .json file.")
@device_option
def monitor(**options: Any) -> object:
    """Show what has changed in DATA, without labels. Status 3 means drift."""
    from demur.workflows.monitor import monitor

    return monitor(**options)


@command(*TEXTS, "group", "keep")
@model_argument
@data_argument
@out("A .csv, .parquet or .xlsx file, with the texts and an empty column for each task.")
@click.option("--size", type=int, metavar="N", help="[default: enough to prove the promise]")
@click.option("--all", "every", is_flag=True, help="Draw uncoded reports too, to recertify on.")
@click.option("--seed", default=0, show_default=True, help="Another seed draws other reports.")
@device_option
def sample(**options: Any) -> object:
    """Draw coded reports at random, for people to code blind."""
    from demur.workflows.sample import sample

    return sample(**options)


@command(*LABELLED)
@model_argument
@data_argument
@out("A folder, for the same weights with the new certificate.")
@hold_options
@device_option
def recertify(**options: Any) -> object:
    """Certify a model anew on labelled DATA. Status 3 means that a task is lost."""
    from demur.workflows.recertify import recertify

    return recertify(**options)


@command(*LABELLED)
@model_argument
@click.argument("model2", type=PATH)
@data_argument
@out("A .json file.")
@device_option
def compare(**options: Any) -> object:
    """Test two models on labelled DATA. Status 3 means that MODEL2 is worse."""
    from demur.workflows.compare import compare

    return compare(**options)


@command(*TEXTS)
@model_argument
@data_argument
@task_option
@out("A .parquet file of top words, or an .html page of highlighted reports.")
@click.option("--class", "target", help="Explain this class instead of the guess.")
@setting(ExplanationSettings, "top", "How many words to give for each report.")
@hold_options
@device_option
def explain(task: str | None, top: int, **options: Any) -> object:
    """Show which words count for and against each guess."""
    from demur.workflows.explain import explain

    return explain(settings=ExplanationSettings(task, top), **options)


@command(*TEXTS)
@model_argument
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("--scheduler", required=True, metavar="ADDRESS", help="A running Dask scheduler.")
@out("A folder, which gets one .parquet file for each of FILES.")
@click.option("--task", metavar="T", help="Explain this task instead of predicting.")
@hold_options
@drift_option
def distribute(**options: Any) -> object:
    """Predict or explain many FILES on a Dask cluster."""
    from demur.workflows.distribute import distribute

    return distribute(**options)


@command(*LABELLED)
@model_argument
@data_argument
@task_option
@out("A folder, for causes.csv and the ALE and PCA tables.")
@hierarchy_option
@setting(CohortSettings, "site", "The task whose classes are the cohorts, or 'none'.", metavar="T")
@setting(CohortSettings, "sites", "How many cohorts, the largest first.")
@setting(CohortSettings, "classes", "How many classes in each cohort, the commonest first.")
@setting(CohortSettings, "most_per_pair", "The most reports for each pair of label and guess.")
@setting(CohortSettings, "top_words", "Keep a word only if it ranks this high in some report.")
@setting(CohortSettings, "threshold", "Drop words under this share of the top word's weight.")
@device_option
def diagnose(task: str | None, hierarchy: str | None, **options: Any) -> object:
    """Find the cause of each error and abstention in labelled DATA."""
    from demur.workflows.diagnose import diagnose

    keys = [key for key in map(key_of, fields(CohortSettings)) if key in options]
    cohorts = CohortSettings.of({key: options.pop(key) for key in keys})
    return diagnose(settings=DiagnosisSettings(task, hierarchy, cohorts), **options)


@command(*LABELLED)
@model_argument
@data_argument
@task_option
@out("A folder, for graph.json and keywords.csv.")
@click.option("--query", type=PATH, metavar="FILE", help="New reports, to place in the graph.")
@setting(TopologySettings, "distinct", "Ignore word frequency in ranking keywords.", is_flag=True)
@device_option
def topology(task: str | None, distinct: bool, **options: Any) -> object:
    """Map the model's feature space, and find each label's keywords."""
    from demur.workflows.topology import topology

    return topology(settings=TopologySettings(task, distinct), **options)


@command(*LABELLED, "by")
@model_argument
@data_argument
@out("An .html file.")
@click.option("--task", metavar="T", help="The task to diagnose and map.")
@hierarchy_option
@click.option(
    "--names", multiple=True, type=PATH, metavar="FILE", help="A table of each code and its name."
)
@click.option("--no-text", is_flag=True, help="Leave out all report text and ids.")
@device_option
def report(no_text: bool, **options: Any) -> object:
    """Write a page on how the model does on labelled DATA."""
    from demur.workflows.report import report

    return report(with_text=not no_text, **options)


@command()
@click.argument("folder", metavar="DIR", type=PATH)
def init(folder: Path) -> object:
    """Make a DVC and MLflow project for your own data, or upgrade one."""
    from demur.pipeline.project import init_project

    return init_project(folder)


@main.group()
def desk() -> None:
    """The review desk, where people code what the model declines, and audit the rest."""
    if not all(map(find_spec, ("alembic", "cheroot", "flask", "flask_wtf", "psycopg"))):
        raise click.ClickException("The desk needs its libraries: install demur's extra 'desk'.")


desk_argument = click.argument("folder", metavar="DIR", type=PATH)
database_option = click.option(
    "--database", metavar="URL", help="postgresql://user@host/name [default: SQLite, in DIR]"
)


@command(group=desk, name="init")
@desk_argument
@click.option("--model", type=PATH, required=True, help="The model, which is copied into DIR.")
@database_option
@click.option(
    "--names", multiple=True, type=PATH, metavar="FILE", help="A table of each code and its name."
)
@setting(DeskSettings, "audit_share", "The share of the reports that people code blind.")
def desk_init(**options: Any) -> object:
    """Make a desk in the new folder DIR."""
    from demur.desk.commands import init

    return init(**options)


@command(*TEXTS, "group", "case", group=desk, name="add")
@desk_argument
@data_argument
def desk_add(**options: Any) -> object:
    """Code the reports of DATA, and queue those that need a person."""
    from demur.desk.commands import add, yield_to_coders

    yield_to_coders()
    return add(**options)


@command(group=desk, name="user")
@desk_argument
@click.argument("name")
@click.option("--role", type=click.Choice(["coder", "manager"]), help="[default: coder]")
@click.option("--disable", is_flag=True, help="End their access.")
@click.option("--token", is_flag=True, help="Print a new token for the API, and ask no password.")
def desk_user(**options: Any) -> object:
    """Add a user, or change one's password or role. A password may come on standard input."""
    from demur.desk.commands import user

    def ask_password() -> str:
        if sys.stdin.isatty():
            return click.prompt("Password", hide_input=True, confirmation_prompt=True)
        return sys.stdin.readline().rstrip("\r\n")

    return user(ask_password=ask_password, **options)


@command(group=desk, name="serve")
@desk_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs TLS.")
@click.option("--port", default=8642, show_default=True, type=click.IntRange(0, 65535))
@click.option("--cert", type=PATH, metavar="FILE", help="The TLS certificate and its chain.")
@click.option("--key", type=PATH, metavar="FILE", help="The certificate's private key.")
@click.option("--sign-in", metavar="NAME", help="Print a link that signs this user in, once.")
def desk_serve(**options: Any) -> None:
    """Serve the desk's pages and its API."""
    from demur.desk.web.server import serve

    serve(announce=click.echo, **options)


@command(group=desk, name="export")
@desk_argument
@out("A .csv, .parquet, .xlsx or NAACCR .xml file.")
@click.option("--training", is_flag=True, help="Write texts with people's codes, to train on.")
def desk_export(**options: Any) -> object:
    """Write a row for each report, whatever its state."""
    from demur.desk.commands import export

    return export(**options)


@command(*LABELLED, group=desk, name="promote")
@desk_argument
@model_argument
@click.argument("data", nargs=-1, type=PATH)
def desk_promote(**options: Any) -> object:
    """Use MODEL, if it is no worse on DATA or else on the blind sample. Status 3: it is worse."""
    from demur.desk.commands import promote

    return promote(**options)


@command(group=desk, name="rollback")
@desk_argument
def desk_rollback(**options: Any) -> object:
    """Go back to the model before the last promotion."""
    from demur.desk.commands import rollback

    return rollback(**options)


@command(group=desk, name="backup")
@desk_argument
@out("A new folder.")
def desk_backup(folder: Path, out: Path) -> object:
    """Copy the desk as it is at one moment, while people go on working."""
    from demur.desk.commands import copy

    return copy(folder, out)


@command(group=desk, name="restore")
@click.argument("backup", type=PATH)
@desk_argument
@database_option
def desk_restore(backup: Path, folder: Path, database: str | None) -> object:
    """Make a desk in the new folder DIR from BACKUP."""
    from demur.desk.commands import copy

    return copy(backup, folder, database)
