"""The settings of the topology."""

from dataclasses import dataclass

from demur.base.settings import Settings


@dataclass(frozen=True)
class TopologySettings(Settings):
    task: str | None = None
    distinct: bool = False  # count each of a label's words once, however common it is
