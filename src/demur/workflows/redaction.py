"""The overviews without ids and likely names, for outputs that promise no text."""

from collections.abc import Callable
from dataclasses import replace

from demur.diagnosis.results import Cohort, DiagnosisOverview
from demur.topology.results import TopologyOverview

NameTest = Callable[[str], bool]


def redact_diagnosis(diagnosis: DiagnosisOverview, is_name: NameTest) -> DiagnosisOverview:
    cohorts = [_redact_cohort(cohort, is_name) for cohort in diagnosis.cohorts]
    return replace(diagnosis, cohorts=cohorts, cases=[], first_errors=[])


def redact_topology(topology: TopologyOverview, is_name: NameTest) -> TopologyOverview:
    nodes = [
        replace(node, keywords=[word for word in node.keywords if not is_name(word)], reports=[])
        for node in topology.nodes
    ]
    return replace(
        topology,
        nodes=nodes,
        keywords=[each for each in topology.keywords if not is_name(each.word)],
        map=[each for each in topology.map if not is_name(each.word)],
    )


def _redact_cohort(cohort: Cohort, is_name: NameTest) -> Cohort:
    kept = [bit for bit, word in enumerate(cohort.keywords) if not is_name(word)]
    points = replace(
        cohort.points,
        row=[0] * len(cohort.points.row),  # a report's row may be its id
        keywords=[
            sum((bits >> old & 1) << new for new, old in enumerate(kept))
            for bits in cohort.points.keywords
        ],
    )
    return replace(
        cohort,
        points=points,
        keywords=[cohort.keywords[bit] for bit in kept],
        loadings={word: own for word, own in cohort.loadings.items() if not is_name(word)},
    )
