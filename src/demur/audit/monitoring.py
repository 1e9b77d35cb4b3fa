"""What a model does on reports without labels, by laboratory and month."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from demur.abstention.decisions import Reason
from demur.audit.evaluation import BLANK, MOST_GROUPS, pooled_groups
from demur.audit.new_words import NewWords
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.classifier.feed import Answered, Drift, laboratories_of, named_drift, without_drift
from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.corpus.column_names import DATE, LABORATORY
from demur.corpus.splits import number_groups, read_dates
from demur.corpus.synthetic import is_synthetic
from demur.text.tokeniser import as_texts

MONTH, ALL = "month", "all reports"
_NEEDS_NO_CODE = (
    Reason.NOT_APPLICABLE,
    Reason.NO_CANCER,
    Reason.NOT_COLLECTED,
    Reason.NOT_REPORTABLE,
    Reason.EMPTY_TEXT,
)


@dataclass(frozen=True)
class ClassChange:
    name: str
    usual: float  # its share at certification or, where that is not known, in the whole file
    share: float


@dataclass(frozen=True)
class TaskActivity:
    coverage: float | None  # of the reports to which the task applies
    reasons: dict[str, int]
    classes: dict[str, float]  # the share of those reports guessed as each, commonest first
    change: ClassChange | None = None  # the class whose share has changed most


@dataclass(frozen=True)
class Activity:
    reports: int
    auto: float
    unknown_words: float  # the share of the tokens
    tasks: dict[str, TaskActivity]


@dataclass(frozen=True)
class Monitoring:
    model_id: str
    synthetic: bool
    drift: list[Drift]
    certified: dict[str, TaskActivity]  # on the held-out reports; it has no reasons
    overall: Activity
    by: dict[str, dict[str, Activity]]  # by column, then by value
    new_words: dict[str, dict[str, int]]  # by laboratory, each word's number of reports
    notes: list[str]


def monitor_reports(
    model: Model, frames: Iterable[pd.DataFrame], by: Sequence[str], is_name: Callable[[str], bool]
) -> Monitoring:
    words, parts, lengths = NewWords(), [], []
    for frame in frames:
        inference = Inference.of(model, as_texts(frame["text"]), spans=True)
        tokens, laboratories = inference.tokens, laboratories_of(frame)
        sources = pd.Series(laboratories, frame.index, "string")
        sources = sources.fillna(ALL if laboratories is None else BLANK)
        words.add(frame, inference.tokenised, tokens, sources)
        unknown = np.bincount(tokens.owners[tokens.ids == 0], minlength=len(tokens))
        lengths.append(np.c_[unknown, tokens.lengths])
        parts.append(Answered(frame.drop(columns="text"), inference.summary, inference.decisions))
    (table, summary, decisions), check = without_drift(model, Answered.join(parts))
    guesses, counts = summary.guesses, np.concatenate(lengths)

    def activity(rows: np.ndarray, usual: dict[str, dict[str, float]]) -> Activity:
        tasks = {
            task: _task_activity(
                names, guesses[rows, index], decisions.reasons[rows, index], usual[task]
            )
            for index, (task, names) in enumerate(model.class_names.items())
        }
        unknown, total = counts[rows].sum(0)
        return Activity(
            len(rows), float(decisions.done[rows].mean()), unknown / max(total, 1), tasks
        )

    columns, notes = _groupings(table, by)
    reports, certified = np.arange(len(table)), _certified(model)
    groups = number_groups(table["group"])
    patients = np.where(groups < 0, -1 - reports, groups)
    overall = activity(reports, {task: own.classes for task, own in certified.items()})
    mix = {task: own.classes or overall.tasks[task].classes for task, own in certified.items()}
    return Monitoring(
        model.id,
        model.synthetic or is_synthetic(table),
        named_drift(model, check),
        certified,
        overall,
        {
            name: {
                value: activity(rows, mix)
                for value, rows in pooled_groups(
                    column, patients, MOST_GROUPS if name in by else None
                )
            }
            for name, column in columns.items()
        },
        words.commonest(is_name),
        notes,
    )


def _groupings(table: pd.DataFrame, by: Sequence[str]) -> tuple[dict[str, pd.Series], list[str]]:
    """The columns to break the figures down by, and why the months can't be, if they can't."""
    columns, notes = {}, []
    if (laboratories := laboratories_of(table)) is not None:
        columns[LABORATORY] = pd.Series(laboratories, dtype="string").fillna(BLANK)
    if date := find_name(DATE, table.columns):
        try:
            columns[MONTH] = read_dates(table[date]).dt.strftime("%Y-%m").fillna(BLANK)
        except InputError as error:
            notes.append(f"There are no figures by month. {error}")
    if len(columns) == 2:
        columns[f"{LABORATORY} and {MONTH}"] = columns[LABORATORY] + ", " + columns[MONTH]
    return columns | {name: table[name] for name in by if not find_name(name, columns)}, notes


def _task_activity(
    names: list[str], guesses: np.ndarray, reasons: np.ndarray, usual: dict[str, float]
) -> TaskActivity:
    scored, counts = reasons < Reason.NOT_APPLICABLE, np.bincount(reasons, minlength=len(Reason))
    applies = ~np.isin(reasons, _NEEDS_NO_CODE)
    shares = _commonest(names, np.bincount(guesses[scored]) / max(scored.sum(), 1))
    changes = (ClassChange(name, usual.get(name, 0), shares.get(name, 0)) for name in names)
    return TaskActivity(
        float((reasons[applies] == Reason.CODED).mean()) if applies.any() else None,
        {reason.text: int(counts[reason]) for reason in Reason if reason and counts[reason]},
        shares,
        max(changes, key=lambda each: abs(each.share - each.usual)) if usual and shares else None,
    )


def _certified(model: Model) -> dict[str, TaskActivity]:
    certificate, certified = model.require_certificate(), {}
    for index, (task, names) in enumerate(model.class_names.items()):
        result, baselines = certificate.results.get(task), certificate.policy.baselines
        shares = np.array(baselines[index].shares if baselines else [])
        certified[task] = TaskActivity(
            result.coverage if result else None, {}, _commonest(names, shares)
        )
    return certified


def _commonest(names: list[str], shares: np.ndarray) -> dict[str, float]:
    return {names[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable") if shares[i]}
