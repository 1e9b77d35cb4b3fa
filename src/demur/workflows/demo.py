"""`demur demo`."""

from dataclasses import dataclass
from pathlib import Path

from demur.base.progress import with_progress
from demur.base.writing import write_table
from demur.corpus.synthetic import generate


@dataclass(frozen=True)
class DemoResult:
    reports: int
    out: Path

    def __str__(self) -> str:
        return f"Wrote {self.reports:,} synthetic reports to {self.out}."


def demo(count: int, out: Path, seed: int) -> DemoResult:
    write_table(with_progress(generate(count, seed), total=count), out)
    return DemoResult(count, out)
