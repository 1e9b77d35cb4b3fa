"""Pass or fail the model on the test reports. Only one that passes becomes the champion."""

from collections.abc import Mapping
from functools import partial

from demur.audit.results import Evaluation
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.base.writing import write_json
from demur.pipeline import work
from demur.pipeline.champion import worse_than
from demur.pipeline.connection import connect
from demur.pipeline.params import Params


def main(params: Params) -> str:
    evaluation, run = work.read(Evaluation, work.EVALUATION), work.read(work.TrackedRun, work.RUN)
    failures = gate_failures(evaluation, params.gate.min_coverage)
    with connect(params.track) as registry:
        objection = partial(worse_than, registry.name, params.train.device)
        reason = registry.record_gate(run, not failures, objection)
    if failures:
        raise InputError(f"The model fails the gate: {'; '.join(failures)}.")
    write_json(run, work.GATE)
    outcome = f"but is not the champion: {reason}" if reason else "and is the champion"
    lines = [f"Version {run.version} passes the gate, {outcome}."]
    for task, row in evaluation.tasks.items():
        if not row.coded:
            lines.append(f"It codes no {task}; gate.min_coverage can set a floor for each task.")
    return "\n".join(lines)


def gate_failures(evaluation: Evaluation, min_coverage: float | Mapping[str, float]) -> list[str]:
    """A single floor is for the mean coverage. Floors by task may also name `auto`.

    Accuracy fails when the test reports disprove the promise. A small dip below it is within the
    noise of a test set.
    """
    disproved = [
        f"{task} is {row.accuracy:.1%} accurate, which disproves the promise of {row.promise:.1%}"
        for task, row in evaluation.rows.items()
        if row.verdict == "not met"
    ]
    disproved += [
        f"the test reports disprove the promise for {name}"
        for name, verdict in evaluation.verdicts.items()
        if verdict == "not met" and name not in evaluation.rows
    ]
    if isinstance(min_coverage, Mapping):
        coverage = {task: row.coverage or 0 for task, row in evaluation.rows.items()}
        floors = [
            (f"{task}'s", coverage.get(find_name(task, coverage) or task, 0), each)
            for task, each in min_coverage.items()
        ]
    else:
        floors = [("the mean", evaluation.mean_coverage, min_coverage)]
    return disproved + [
        f"{whose} coverage is {share:.1%}, under the floor of {floor:.1%}"
        for whose, share, floor in floors
        if share < floor
    ]
