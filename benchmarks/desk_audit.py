"""How often the desk's audit suspends a good model, and how soon a bad one. Synthetic.

python -m benchmarks.desk_audit
"""

import argparse

import numpy as np

from demur.audit.sequential import RunningAudit

TASKS, CODES_A_YEAR, PROMISE = 5, 2000, 0.97


def breach(right):
    return RunningAudit(right, PROMISE, TASKS).breach()


def suspended_years(accuracy, runs, rng, year=1):
    """The share of runs in which any task is first suspended in that year."""
    start = (year - 1) * CODES_A_YEAR
    found = [
        [breach(rng.random(start + CODES_A_YEAR) < accuracy) for _ in range(TASKS)]
        for _ in range(runs)
    ]
    return np.mean([any(each and each.found >= start for each in run) for run in found])


def delays(accuracy, runs, rng, good_years=1):
    """Audited codes from the fall to the suspension, where the good years raised no alarm."""
    good, bad = good_years * CODES_A_YEAR, 10 * CODES_A_YEAR
    chances = np.repeat([0.975, accuracy], [good, bad])
    found = [breach(rng.random(good + bad) < chances) for _ in range(runs)]
    waits = np.array([each.found + 1 - good if each else bad for each in found])
    return waits[waits > 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    for accuracy, year in ((0.98, 1), (0.975, 1), (0.975, 3), (0.97, 1)):
        share = suspended_years(accuracy, runs, rng, year)
        print(f"At {accuracy:.1%}, a task of {TASKS} is suspended in year {year}: {share:.1%}")
    for accuracy, years in ((0.9, 1), (0.9, 5), (0.8, 1), (0.95, 1)):
        median, late = np.percentile(delays(accuracy, runs, rng, years), [50, 90])
        print(
            f"At {accuracy:.0%} after {years * CODES_A_YEAR:,} good codes: suspended within "
            f"{median:.0f} codes (median), and {late:.0f} (90th percentile)"
        )


if __name__ == "__main__":
    main()
