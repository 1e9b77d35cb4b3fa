"""Who has which tumour, and what each of its reports says about the histology."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from random import Random
from typing import Generic, NamedTuple, TypeVar

from demur.corpus.synthetic.catalogue import COMMON, HISTOLOGIES, SITES, SYSTEMS, TAIL, Site, System

T = TypeVar("T")

# Shares of an organ system's reports, where it has histologies that can take part. Label noise is
# the one cause that no model can abstain from, so it sets the ceiling on the promised accuracy.
RATES = {
    "label_noise": 0.008,
    "hierarchy": 0.11,
    "insufficient_information": 0.085,
    "conflicting_evidence": 0.055,
}
UNHEDGED = 0.01  # of hierarchy cases: the text names the general type and shows no doubt
TAIL_SHARE = 0.012
ANOTHER_REPORT = 0.5  # so a patient has two reports on average
SIDES = {"right": 51, "left": 46, "bilateral": 1, "unknown": 1, "one side": 0.5, "midline": 0.5}


class Tumour(NamedTuple):
    patient: int
    site: Site
    subsite: str
    histology: str
    laterality: str
    behavior: str


class Statement(NamedTuple):
    """What one report says: the histology it supports, and a relative or rival it also names."""

    cause: str | None
    named: str | None
    other: str | None = None


class WeightedChoice(Generic[T]):
    """Weighted draws, with the running totals computed once."""

    def __init__(self, weights: Mapping[T, float]) -> None:
        self.items = list(weights)
        self.totals = list(itertools.accumulate(weights.values()))

    def draw(self, rng: Random) -> T:
        return rng.choices(self.items, cum_weights=self.totals)[0]


def statements(system: System) -> dict[str, dict[Statement, float]]:
    """The joint weight of each label and statement, as label -> statement -> weight.

    Weights are set from the text's side. Corrupting each label at one rate instead would swamp the
    wording of a rare class with the mislabelled reports of a common one.
    """
    total = sum(system.histologies.values())
    p = {code: weight / total for code, weight in system.histologies.items()}
    relatives = {(a, b): p[a] * p[b] for a, b in system.relatives}
    rivals = {
        (a, b): p[a] * p[b]
        for a, b in itertools.permutations(p, 2)
        if (a, b) not in relatives
        and (b, a) not in relatives
        and COMMON[a].behavior == COMMON[b].behavior
    }
    joint: dict[str, dict[Statement, float]] = defaultdict(dict)
    for code, share in p.items():
        joint[code][Statement(None, code)] = share * (1 - sum(RATES.values()))
        silent = Statement("insufficient_information", None)
        joint[code][silent] = share * RATES["insufficient_information"]
    for named, label in rivals:
        among_rivals = p[label] / sum(p[b] for a, b in rivals if a == named)
        joint[label][Statement("label_noise", named)] = (
            RATES["label_noise"] * p[named] * among_rivals
        )
    for cause, pairs in ("hierarchy", relatives), ("conflicting_evidence", rivals):
        for (a, b), weight in pairs.items():
            share = RATES[cause] * weight / sum(pairs.values())
            joint[a][Statement(cause, a, b)] = joint[b][Statement(cause, a, b)] = share / 2
            if cause == "hierarchy":
                joint[b][Statement(cause, a)] = share * UNHEDGED
    return joint


def draw_cases(rng: Random) -> Iterator[tuple[Tumour, Statement]]:
    """An endless run of reports. Those of a patient come together and share the tumour's labels."""
    sites = WeightedChoice({index: site.percent for index, site in enumerate(SITES)})
    subsites = [
        WeightedChoice({code: 1 / k**1.2 for k, code in enumerate(s.subsites, 1)}) for s in SITES
    ]
    sides = WeightedChoice(SIDES)
    # Flat enough that even the last code is expected several times at the paper's size.
    tail = WeightedChoice({code: 1 / rank for rank, code in enumerate(TAIL, 300)})
    statement_choices = {
        name: {label: WeightedChoice(weights) for label, weights in statements(system).items()}
        for name, system in SYSTEMS.items()
    }
    labels = {
        name: WeightedChoice({label: urn.totals[-1] for label, urn in urns.items()})
        for name, urns in statement_choices.items()
    }
    for patient in itertools.count(1):
        index = sites.draw(rng)
        site = SITES[index]
        histology = (tail if rng.random() < TAIL_SHARE else labels[site.system]).draw(rng)
        in_situ = rng.random() < SYSTEMS[site.system].in_situ.get(histology, 0)
        behavior = "2" if in_situ else HISTOLOGIES[histology].behavior
        subsite = subsites[index].draw(rng)
        side = sides.draw(rng) if site.paired else "not paired"
        if subsite == "C342":  # only the right lung has a middle lobe
            side = "right"
        tumour = Tumour(patient, site, subsite, histology, side, behavior)
        choice = statement_choices[site.system].get(histology)
        while True:
            yield tumour, choice.draw(rng) if choice else Statement(None, histology)
            if rng.random() >= ANOTHER_REPORT:
                break
