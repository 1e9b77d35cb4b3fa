"""The command line. Each command imports its work only when it runs, so that help is instant."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from demur.base import process
from demur.base.errors import InputError

PATH = click.Path(path_type=Path)
model_argument = click.argument("model", type=PATH)
task_option = click.option("--task", metavar="T", help="The task, if the model has several.")
device_option = click.option("--device", default="auto", help="auto, cpu or cuda.")
by_option = click.option("--by", multiple=True, metavar="COL", help="Also give figures by COL.")
hierarchy_option = click.option(
    "--hierarchy",
    metavar="FILE",
    help="Related classes; 'none' for none. [default: built in]",
)

_LAYOUT = {
    "text": click.option("--text", metavar="COL", help="The texts. [default: text, or a model's]"),
    "id": click.option("--id", metavar="COL", help="Names each row. [default: id, or a model's]"),
    "group": click.option("--group", metavar="COL", help="Whom each text is by or about."),
    "labels": click.option("--labels", type=PATH, metavar="FILE", help="A second file of labels."),
    "key": click.option("--key", metavar="COL[=COL]", help="Joins the files. [default: id]"),
    "tasks": click.option("--tasks", multiple=True, metavar="A,B", help="The label columns."),
}
TEXTS, LABELLED, TASKS = ("text", "id"), ("text", "id", "group", "labels", "key"), tuple(_LAYOUT)


def out(what: str, required: bool = True) -> Callable:
    return click.option("--out", type=PATH, required=required, help=what)


def command(*columns: str) -> Callable[[Callable[..., Iterable[str]]], click.Command]:
    """Register a function that returns lines to print. It gets `columns` as one `layout`."""

    def register(work: Callable[..., Iterable[str]]) -> click.Command:
        @wraps(work)
        def run(**options: Any) -> None:
            try:
                if columns:
                    options["layout"] = _layout({name: options.pop(name) for name in columns})
                for line in work(**options):
                    click.echo(line)
            except InputError as error:
                raise click.ClickException(str(error)) from None

        registered = main.command()(run)
        for name in columns:
            _LAYOUT[name](registered)
        return registered

    return register


def _layout(options: dict[str, Any]) -> Any:
    from demur.corpus.reader import ColumnNames

    options["tasks"] = _names(options.get("tasks", ())) or None
    return ColumnNames(**options)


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
@out("A .csv or .parquet file.")
@click.option("--seed", default=0, show_default=True)
def demo(**options: Any) -> Iterable[str]:
    """Write N synthetic, labelled reports to try demur on."""
    from demur.workflows import data

    return data.demo(**options)


@command(*TASKS)
@click.argument("data", type=PATH)
@out("Also write what was read, as a .csv or .parquet table.", required=False)
def check(**options: Any) -> Iterable[str]:
    """Say what DATA holds, and what in it can't be read."""
    from demur.workflows import data

    return data.check(**options)


@command(*TASKS)
@click.argument("data", type=PATH)
@out("The model's folder.")
@click.option("--accuracy", help="The promise: 0.97 (the default), or by task: a=0.99,b=0.95.")
@click.option(
    "--mode", type=click.Choice(["held_out", "joint", "none"]), help="How to learn abstention."
)
@click.option("--networks", type=int, help="Average several: slower, and may code more.")
@click.option("--epochs", type=int, help="[default: by the size of DATA]")
@click.option("--max-tokens", type=int, help="Read only the end of each text.")
@click.option("--seed", type=int)
@device_option
def train(
    data: Path, layout: Any, out: Path, accuracy: str | None, **settings: Any
) -> Iterable[str]:
    """Train a model on DATA, and tune it to keep the promise."""
    from demur.classifier.classifier import Classifier
    from demur.workflows import coding

    settings["accuracy"] = None if accuracy is None else _accuracy(accuracy)
    classifier = Classifier(
        **{name: value for name, value in settings.items() if value is not None}
    )
    return coding.train(classifier, data, layout, out)


@command(*TEXTS)
@model_argument
@click.argument("data", type=PATH)
@out("A .csv or .parquet file.")
@click.option("--worklist", type=PATH, help="Another, of what is left for a person.")
@click.option("--keep", multiple=True, metavar="A,B", help="Columns to copy into both.")
@device_option
def predict(keep: tuple[str, ...], **options: Any) -> Iterable[str]:
    """Label each text of DATA, or abstain."""
    from demur.workflows import coding

    return coding.predict(keep=_names(keep), **options)


@command(*LABELLED)
@model_argument
@click.argument("data", type=PATH)
@out("A .json file.")
@by_option
@device_option
def evaluate(**options: Any) -> Iterable[str]:
    """Score a model on labelled DATA, and audit its promise."""
    from demur.workflows import coding

    return coding.evaluate(**options)


@command(*TEXTS)
@model_argument
@click.argument("data", type=PATH)
@task_option
@out("A .parquet file of top words, or an .html page of highlighted reports.")
@click.option("--class", "target", help="Explain this class, not the guess.")
@click.option(
    "--top", default=20, show_default=True, type=click.IntRange(1), help="Words a report."
)
@device_option
def explain(**options: Any) -> Iterable[str]:
    """Show which words speak for and against each guess."""
    from demur.workflows import coding

    return coding.explain(**options)


@command(*TEXTS)
@model_argument
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option("--scheduler", required=True, metavar="ADDRESS", help="A running Dask scheduler.")
@out("A folder, for one .parquet file each.")
@click.option("--task", metavar="T", help="Explain this task instead of predicting.")
def distribute(**options: Any) -> Iterable[str]:
    """Predict or explain many FILES on a Dask cluster."""
    from demur.workflows import cluster

    return cluster.distribute(**options)


@command(*LABELLED)
@model_argument
@click.argument("data", type=PATH)
@task_option
@out("A folder, for causes.csv and the ALE and PCA tables.")
@hierarchy_option
@click.option(
    "--site", metavar="T", help="The task that parts the cohorts; 'none' for one. [default: site]"
)
@click.option("--sites", type=click.IntRange(1), help="How many cohorts. [default: 2]")
@click.option("--classes", type=click.IntRange(2), help="The commonest, in each. [default: 4]")
@click.option(
    "--most-per-pair", type=click.IntRange(1), help="Reports for a label and guess. [default: 1000]"
)
@click.option(
    "--top-words", type=click.IntRange(1), help="Of each report, for the matrix. [default: 20]"
)
@click.option(
    "--threshold", type=click.FloatRange(0, 1), help="Drops lighter words. [default: 0.01]"
)
@device_option
def diagnose(**options: Any) -> Iterable[str]:
    """Give each error and abstention in labelled DATA its cause."""
    from demur.diagnosis.ale import Cohorts
    from demur.workflows import analysis

    given = {name: options.pop(name, None) for name in vars(Cohorts())}
    cohorts = Cohorts(**{name: value for name, value in given.items() if value is not None})
    return analysis.diagnose(cohorts=cohorts, **options)


@command(*LABELLED)
@model_argument
@click.argument("data", type=PATH)
@task_option
@out("A folder, for graph.json and keywords.csv.")
@click.option(
    "--query", type=PATH, metavar="FILE", help="Unseen reports, to place among those of DATA."
)
@click.option(
    "--distinct", is_flag=True, help="Count each of a label's words once, however common."
)
@device_option
def topology(**options: Any) -> Iterable[str]:
    """Map the model's feature space, and find each label's keywords."""
    from demur.workflows import analysis

    return analysis.topology(**options)


@command(*LABELLED)
@model_argument
@click.argument("data", type=PATH)
@out("An .html file.")
@click.option("--task", metavar="T", help="The task to diagnose and map.")
@hierarchy_option
@click.option(
    "--names", multiple=True, type=PATH, metavar="FILE", help="A table of each code and its name."
)
@by_option
@click.option("--no-text", is_flag=True, help="Leave out all text and ids.")
@device_option
def report(**options: Any) -> Iterable[str]:
    """Write a page on how the model does on labelled DATA."""
    from demur.workflows import analysis

    return analysis.report(**options)


@command()
@click.argument("folder", metavar="DIR", type=PATH)
def init(folder: Path) -> Iterable[str]:
    """Lay out a DVC and MLflow project for your own data."""
    from demur.pipeline.project import init_project

    return init_project(folder)
