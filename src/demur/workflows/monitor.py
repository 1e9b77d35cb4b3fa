"""`demur monitor`."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from demur.audit.monitoring import ALL, Activity, Monitoring, monitor_reports
from demur.base.writing import check_suffix, write_json
from demur.classifier.storage import load_model
from demur.corpus.column_names import DATE, LABORATORY, ColumnNames
from demur.corpus.reader import Data
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.pages.monitor import write_monitoring
from demur.pages.rendering import percent
from demur.text.person_names import name_test, sample_texts
from demur.workflows.data import drift_notes, open_texts


@dataclass(frozen=True)
class MonitorResult:
    monitoring: Monitoring
    out: Path
    notes: list[str]

    @property
    def failed(self) -> bool:
        return bool(self.monitoring.drift)

    def __str__(self) -> str:
        def row(own: Activity) -> dict[str, str]:
            coverages = {task: percent(each.coverage, 0) for task, each in own.tasks.items()}
            return {"reports": f"{own.reports:,}"} | coverages

        found = self.monitoring
        certified = {task: percent(each.coverage, 0) for task, each in found.certified.items()}
        groups = {ALL: found.overall} | found.by.get(LABORATORY, {})
        rows = {"when certified": {"reports": ""} | certified}
        rows |= {name: row(own) for name, own in groups.items()}
        lines = [*self.notes, *found.notes, "The share coded:", pd.DataFrame(rows).T.to_string()]
        lines += drift_notes(found.drift) or ["No class has drifted."]
        return "\n".join([*lines, f"Wrote {self.out}."])


def monitor(
    model: Path, data: Data, columns: ColumnNames, out: Path, device: str = AUTO_DEVICE
) -> MonitorResult:
    """The figures are also broken down by each of the kept `columns`."""
    write = write_json if check_suffix(out, ".html", ".json") == ".json" else write_monitoring
    loaded = load_model(model, device)
    reader = open_texts(loaded, data, columns, DATE)
    is_name = name_test(sample_texts(frame["text"] for frame in reader))
    monitoring = monitor_reports(loaded, reader, columns.keep, is_name)
    write(monitoring, out, inputs=(*reader.files, model))
    return MonitorResult(monitoring, out, reader.notes())
