"""Map the training reports, and find each label's keywords."""

from dataclasses import replace

from demur.oncology.fields import MAPPED_TASK
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.workflows.data import default_task
from demur.workflows.topology import TopologyResult, topology


def main(params: Params) -> TopologyResult:
    task = params.topology.task or default_task(work.class_counts(), MAPPED_TASK)
    given = work.NETWORK, work.TRAIN, work.columns(), work.TOPOLOGY
    return topology(*given, replace(params.topology, task=task), device=params.train.device)
