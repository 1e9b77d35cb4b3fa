"""Pass or fail the model. Only one that passes becomes the champion."""

from demur.errors import InputError
from demur.pipeline import gate, registry, stage
from demur.pipeline.params import Params
from demur.writing import write_json


def main(params: Params) -> list[str]:
    objections = gate.objections(stage.read_json(stage.EVALUATION), params.gate.min_coverage)
    run = stage.read_json(stage.RUN)
    champion = registry.record_gate(run, passed=not objections)
    if objections:
        raise InputError(f"The model fails the gate: {'; '.join(objections)}.")
    write_json(run, stage.GATE)
    return [
        f"Version {run['version']} passes the gate"
        + (", and is the champion." if champion else ".")
    ]


if __name__ == "__main__":
    stage.run(main)
