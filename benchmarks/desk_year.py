"""A year at the desk on the TCGA benchmark, with its labels as the coders' answers.

Train on two folds, feed two more through the desk a month at a time, train again with what people
coded, and test both models on the fifth.

python -m benchmarks.desk_year [--folds 4] [--audit-share 0.05]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import demur
from benchmarks.data import TASKS, benchmark_reports
from benchmarks.five_folds import table_row
from demur.corpus.column_names import ColumnNames
from demur.desk import accounts, coding, queue
from demur.desk.adding import add_reports
from demur.desk.code_lists import CANNOT_TELL
from demur.desk.creation import create_desk
from demur.desk.deployments import described_model
from demur.desk.export import export_training
from demur.desk.folder import Desk
from demur.desk.overview import overview
from demur.desk.promotion import promote
from demur.desk.reports import load_report
from demur.desk.settings import DeskSettings
from demur.workflows.train import train

FIELDS = TASKS[:4]


def code_the_queue(desk, user, labels, most=None):
    """Answer what each form asks for. `labels` gives a report's, by its id."""
    count = 0
    while count != most and (number := queue.next_report(desk, user.name)):
        with desk.writing() as db:
            report = load_report(db, number)
            model, own = described_model(db, report.row.model_id), labels(report.row.id)
            asked = coding.required_tasks(db, model, report, user)
            codes = {task: own[task] if pd.notna(own[task]) else CANNOT_TELL for task in asked}
            coding.save(
                db, number, user, coding.Submission(report.row.revision, True, codes, asked)
            )
        count += 1
    return count


def year(reports, test_fold, share, folder):
    """Both models' codes for the test fold."""
    place, columns = (reports.fold - test_fold - 1) % 5, ColumnNames(tasks=tuple(FIELDS))
    first, test, coded = (folder / f"{name}.parquet" for name in ("first", "test", "coded"))
    reports[place < 2].to_parquet(first, index=False)
    reports[place == 4].to_parquet(test, index=False)
    train(demur.Classifier(), [first], columns, folder / "before")
    create_desk(folder / "desk", folder / "before", settings=DeskSettings(share))
    feed, labels = (
        reports[place.isin([2, 3])].sample(frac=1, random_state=0),
        reports.set_index("id"),
    )
    with Desk.open(folder / "desk") as desk:
        with desk.writing() as db:
            user = accounts.add_user(db, "coder", "coder", None)
        for month, rows in enumerate(np.array_split(np.arange(len(feed)), 12)):
            feed.iloc[rows][["id", "patient_id", "text"]].to_csv(folder / "month.csv", index=False)
            add_reports(desk, [folder / "month.csv"], seed=month)
            code_the_queue(desk, user, labels.loc.__getitem__)
        with desk.reading() as db:
            suspended = len(overview(db).suspensions)
        export_training(desk, coded)
        given = pd.read_parquet(coded)
        print(
            f"Fold {test_fold}: {suspended} suspensions; people gave",
            given[FIELDS].count().to_dict(),
        )
        print(f"{(given.teach_only == 'no').sum()} of {len(given)} reports are the blind sample")
        train(demur.Classifier(), [first, coded], columns, folder / "after")
        print(promote(desk, folder / "after", [test]), flush=True)
    texts = reports[place == 4].text
    return {name: demur.load(folder / name).predict(texts) for name in ("before", "after")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, nargs="+", default=[4], help="to test on, in turn")
    parser.add_argument("--audit-share", type=float, default=DeskSettings.audit_share)
    options = parser.parse_args()
    reports, found = benchmark_reports(), []
    reports = reports.assign(id=reports.index.astype(str))[
        ["id", "patient_id", "text", "fold", *FIELDS]
    ]
    for fold in options.folds:
        with tempfile.TemporaryDirectory() as folder:
            found.append(year(reports, fold, options.audit_share, Path(folder)))
        pooled = {name: pd.concat(each[name] for each in found) for name in found[0]}
        rows = {name: table_row(x, reports.loc[x.index], FIELDS) for name, x in pooled.items()}
        print("The folds so far:", pd.DataFrame(rows).T.to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
