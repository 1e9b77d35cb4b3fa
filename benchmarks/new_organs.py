"""Twelve organs that training lacked, each added in turn to a test fold; and false alarms.

python -m benchmarks.new_organs
"""

import pandas as pd

from benchmarks.data import TASKS, benchmark_reports
from benchmarks.five_folds import trained
from demur.corpus.public import newsgroups

LEFT_OUT = [
    {"kidney": ["C64"], "cervix": ["C53"], "stomach": ["C16"], "rectum": ["C19", "C20"]},
    {"thyroid": ["C73"], "bladder": ["C67"], "oesophagus": ["C15"], "skin": ["C44"]},
    {"liver": ["C22"], "prostate": ["C61"], "pancreas": ["C25"], "colon": ["C18"]},
]


def without(reports, number):
    """A classifier that never saw these four organs, and the familiar reports of fold 0."""
    familiar = reports[~reports.site.isin([c for own in LEFT_OUT[number].values() for c in own])]
    classifier = trained(familiar[familiar.fold != 0], TASKS[:4], f"without-organs-{number}")
    return classifier, familiar[familiar.fold == 0]


def with_organ(classifier, familiar, new):
    """The new organ makes up to a fifth of the file."""
    new = new.sample(min(len(new), len(familiar) // 4), random_state=0)
    file, tasks = pd.concat([familiar, new]), classifier.tasks
    codes, plain = classifier.predict(file.text), classifier.predict(file.text, drift_check=False)
    return {
        "reports": len(new),
        "site accuracy, unchecked": (plain.site == file.site)[plain.site.notna()].mean(),
        "site accuracy": (codes.site == file.site)[codes.site.notna()].mean(),
        "given a site, unchecked": plain.site[new.index].notna().mean(),
        "given a site": codes.site[new.index].notna().mean(),
        "familiar codes kept": count(codes.loc[familiar.index, tasks])
        / count(plain.loc[familiar.index, tasks]),
    }


def count(codes):
    return int(codes.count().sum())


def false_alarms(reports):
    """The share of codes withheld from the five ordinary test folds."""
    counts = {"whole": [0, 0], "one organ at a time": [0, 0]}
    for fold, test in reports.groupby("fold"):
        classifier = trained(reports[reports.fold != fold], TASKS, f"fold{fold}-tasks5-networks1")
        files = [
            ("whole", test),
            *(("one organ at a time", own) for _, own in test.groupby("site")),
        ]
        for kind, file in files:
            for check in (False, True):
                counts[kind][check] += count(
                    classifier.predict(file.text, drift_check=check)[TASKS]
                )
    return {kind: round(1 - checked / plain, 4) for kind, (plain, checked) in counts.items()}


def main():
    reports, rows = benchmark_reports(), {}
    for number, organs in enumerate(LEFT_OUT):
        classifier, familiar = without(reports, number)
        for name, sites in organs.items():
            rows[name] = with_organ(classifier, familiar, reports[reports.site.isin(sites)])
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["mean", "min", "max"])]).round(3).to_string())
    posts = classifier.predict(newsgroups().text, drift_check=False)
    print(f"{posts.site.notna().mean():.2%} of newsgroup posts get a site, unchecked")
    print("Withheld from ordinary folds:", false_alarms(reports))


if __name__ == "__main__":
    main()
