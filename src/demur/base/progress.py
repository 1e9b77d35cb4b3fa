"""Progress bars, which appear only on a terminal and leave nothing behind."""

from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

Batch = TypeVar("Batch", bound=Sized)


def with_progress(
    batches: Iterable[Batch], title: str | None = None, total: int | None = None
) -> Iterator[Batch]:
    """Count the reports of a stream, once it has run for two seconds."""
    with tqdm(desc=title, total=total, unit=" reports", delay=2, leave=False, disable=None) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))
