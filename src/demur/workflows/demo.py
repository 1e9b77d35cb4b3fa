"""`demur demo`."""

from dataclasses import dataclass
from pathlib import Path

from demur.base.files import replacing_folder
from demur.base.progress import with_progress
from demur.base.writing import write_table
from demur.corpus.synthetic import generate
from demur.corpus.synthetic.feed import CASE_LIST, MESSAGE_FILES, write_feed

# Not the case list: a folder with a registry's real cases.csv is not ours to replace.
FEED_MARKER = ".synthetic-feed"


@dataclass(frozen=True)
class DemoResult:
    reports: int
    out: Path

    def __str__(self) -> str:
        return f"Wrote {self.reports:,} synthetic reports to {self.out}."


@dataclass(frozen=True)
class DemoFeedResult(DemoResult):
    messages: int
    files: int

    def __str__(self) -> str:
        return (
            f"Wrote a synthetic feed to {self.out}: {self.reports:,} reports, sent as "
            f"{self.messages:,} HL7 messages in {self.files} files. "
            f"Their labels are in {self.out / CASE_LIST}."
        )


def demo(count: int, out: Path, seed: int, feed: bool = False) -> DemoResult:
    """Write a table of synthetic reports or, with `feed`, a folder of HL7 files and a case list."""
    if feed:
        return _demo_feed(count, out, seed)
    write_table(with_progress(generate(count, seed), total=count), out)
    return DemoResult(count, out)


def _demo_feed(count: int, out: Path, seed: int) -> DemoFeedResult:
    with replacing_folder(out, marker=FEED_MARKER) as draft:
        (draft / FEED_MARKER).write_text("A synthetic feed, written by `demur demo --feed`.\n")
        files = write_feed(draft, count, seed)
    # Files of an earlier feed are carried over, and would be read as part of this one.
    for path in out.glob(MESSAGE_FILES):
        if path.name not in files:
            path.unlink()
    return DemoFeedResult(count, out, sum(files.values()), len(files))
