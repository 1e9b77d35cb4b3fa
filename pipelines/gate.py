"""ForwardPass or fail the model. Only one that passes becomes the champion."""

from demur.base.errors import InputError
from demur.base.writing import write_json
from demur.pipeline import gate, registry, stage
from demur.pipeline.params import Params


def main(params: Params) -> list[str]:
    evaluation = stage.read_json(stage.EVALUATION)
    objections = gate.objections(evaluation, params.gate.min_coverage)
    run = stage.read_json(stage.RUN)
    champion = registry.record_gate(run, passed=not objections)
    if objections:
        raise InputError(f"The model fails the gate: {'; '.join(objections)}.")
    write_json(run, stage.GATE)
    idle = [task for task, row in evaluation["tasks"].items() if not row["coded"]]
    return [
        f"Version {run['version']} passes the gate{', and is the champion' * champion}.",
        *(f"It codes no {task}; gate.min_coverage can set a floor for each task." for task in idle),
    ]


if __name__ == "__main__":
    stage.run(main)
