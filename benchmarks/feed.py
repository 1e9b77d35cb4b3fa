"""The screen and the cases, on the synthetic demo feed with fresh patients.

python -m benchmarks.feed
"""

from pathlib import Path

import demur
from benchmarks.five_folds import CACHE, table_row
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader
from demur.workflows.demo import demo

TASKS = ["reportable", "site", "subsite", "histology", "laterality"]
FOLDER = Path("work/feed")


def reader(name, reports, seed):
    demo(reports, FOLDER / name, seed, feed=True)
    labels = FOLDER / name / "cases.csv"
    columns = ColumnNames(tasks=tuple(TASKS), labels=labels, case="tumour_id", keep=("date",))
    return Reader(sorted(FOLDER.glob(f"{name}/*.hl7")), columns)


def main():
    train, test = reader("train", 16_000, 0), reader("test", 8000, 2).read()
    classifier = demur.Classifier().train(train, TASKS, resume=CACHE / "feed").tune()
    codes, wanted = classifier.predict(test.text), test.reportable == "yes"
    kept = codes.reportable.fillna("") != "no"
    print(f"Kept {kept[wanted].mean():.4f} of {wanted.sum()} reportable reports")
    print(f"Dismissed {1 - kept[~wanted].mean():.4f} of the {(~wanted).sum()} others")
    print("Reports:", table_row(codes[wanted], test[wanted], TASKS[1:]))
    details = {"groups": test.group, "dates": test.date}
    for name, cases in {"Named cases": test.case, "Proposed cases": None}.items():
        coded = classifier.predict_cases(test.text, test.id, cases=cases, **details)
        deciding = test.set_index("id").loc[coded.histology_decided_by].reset_index()
        given = coded.histology.notna()
        right = (coded.histology == deciding.histology.fillna(""))[given]  # wrong if no tumour
        share = deciding.case[given].nunique() / test.case.nunique()
        print(f"{name}: histology {right.mean():.3f} @ {share:.3f} of {test.case.nunique()}")


if __name__ == "__main__":
    main()
