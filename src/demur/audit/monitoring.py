"""What a model does on reports without labels, by laboratory and month."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from demur.abstention.decisions import Decisions, Reason
from demur.audit.evaluation import MOST_GROUPS, pooled_groups
from demur.audit.new_words import NewWords
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.classifier.feed import Drift, laboratories_of, without_drift
from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.corpus.column_names import DATE, LABORATORY
from demur.corpus.splits import number_groups, read_dates
from demur.corpus.synthetic import is_synthetic
from demur.text.tokeniser import as_texts, tokenise

BLANK, MONTH, ALL = "(blank)", "month", "all reports"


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
        tokenised = tokenise(as_texts(frame["text"]), model.settings.max_tokens, with_spans=True)
        inference, laboratories = Inference(model, tokenised), laboratories_of(frame)
        tokens, sources = inference.tokens, pd.Series(laboratories, frame.index, "string")
        words.add(frame, tokenised, tokens, sources.fillna(ALL if laboratories is None else BLANK))
        unknown = np.bincount(tokens.owners[tokens.ids == 0], minlength=len(tokens))
        lengths.append(np.c_[unknown, tokens.lengths])
        parts.append((frame.drop(columns="text"), inference.summary.guesses, inference.decisions))
    tables, guessed, decided = zip(*parts, strict=True)
    table, guesses, counts = (
        pd.concat(tables, ignore_index=True),
        np.concatenate(guessed),
        np.concatenate(lengths),
    )
    decisions, drift = without_drift(
        model, guesses, Decisions.join(decided), laboratories_of(table)
    )

    def activity(rows: np.ndarray, usual: dict[str, dict[str, float]]) -> Activity:
        tasks = {
            task: _task_activity(
                names, guesses[rows, index], decisions.reasons[rows, index], usual[task]
            )
            for index, (task, names) in enumerate(model.class_names.items())
        }
        unknown, total = counts[rows].sum(0)
        return Activity(
            len(rows), float(decisions.auto[rows].mean()), unknown / max(total, 1), tasks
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
        drift,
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
    applies, counts = reasons < Reason.NOT_APPLICABLE, np.bincount(reasons, minlength=len(Reason))
    shares = _commonest(names, np.bincount(guesses[applies]) / max(applies.sum(), 1))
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
