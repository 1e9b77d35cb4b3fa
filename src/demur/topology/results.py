"""What the report draws of an atlas. `demur topology` writes it as `findings.json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Member:
    row: int
    id: str


@dataclass(frozen=True)
class Node:
    label: str
    predicted: str
    size: int
    x: float
    y: float
    accuracy: float  # its reports' mean probability of their label
    keywords: list[str]
    reports: list[Member]  # the first few


@dataclass(frozen=True)
class Keyword:
    label: str
    region: str  # "accurate" or "inaccurate"
    kind: str  # "word" or "phrase"
    rank: int
    word: str
    dtm: float  # at the mass that ranks them
    contrast: float


@dataclass(frozen=True)
class MappedWord:
    label: str
    word: str
    x: float
    y: float


@dataclass(frozen=True)
class TopologyOverview:
    task: str
    reports: int
    all_nodes: int
    notes: list[str]
    labels: list[str]  # the commonest
    nodes: list[Node]  # the largest
    edges: list[list[int]]  # pairs of places in `nodes`
    keywords: list[Keyword]
    map: list[MappedWord]
