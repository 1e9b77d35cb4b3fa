"""`demur distribute`: many files, on a Dask cluster whose workers share the disk."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from demur.base.errors import InputError
from demur.classifier.holds import NONE
from demur.classifier.settings import ExplanationSettings
from demur.corpus.column_names import ColumnNames
from demur.workflows.explain import ExplainResult, explain
from demur.workflows.predict import PredictResult, predict


@dataclass(frozen=True)
class DistributeResult:
    files: list[PredictResult | ExplainResult]

    def __str__(self) -> str:
        return "\n".join(map(str, self.files))


def distribute(
    scheduler: str,
    model: Path,
    files: Sequence[Path],
    columns: ColumnNames,
    out: Path,
    task: str | None = None,
    drift_check: bool = True,
    holds: str | None = None,
    valid_pairs: str | None = None,
) -> DistributeResult:
    """Write `out/NAME.parquet` for each file: its predictions or, given a task, its explanations.

    Only paths cross the network. Each output is replaced in one step, so a file that Dask runs
    again after losing a worker neither loses rows nor repeats them.
    """
    try:
        from distributed import Client
    except ImportError:
        raise InputError("This needs Dask: install demur with the extra 'dask'.") from None
    outputs = [out.resolve() / f"{file.name}.parquet" for file in files]
    if repeated := [path.stem for path, count in Counter(outputs).items() if count > 1]:
        raise InputError(f"Two files are called {repeated[0]}, so their outputs would collide.")
    if clash := set(outputs) & {file.resolve() for file in files}:
        raise InputError(f"Writing {min(clash)} would alter an input: name another folder.")
    work: Callable = partial(predict, drift_check=drift_check)
    if task:
        work = partial(explain, settings=ExplanationSettings(task))
    absolute = (str(Path(x).resolve()) if x and x != NONE else x for x in (holds, valid_pairs))
    work = partial(work, **dict(zip(("holds", "valid_pairs"), absolute, strict=True)))
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        jobs = [
            client.submit(work, model.resolve(), file.resolve(), columns, output, pure=False)
            for file, output in zip(files, outputs, strict=True)
        ]
        return DistributeResult(client.gather(jobs))
