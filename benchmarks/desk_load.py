"""The desk under load, through its real server. The reports are synthetic.

python -m benchmarks.desk_load FOLDER [--reports 1000000] [--database URL]

FOLDER is kept, so a second run does not fill the desk again. A million reports take 4 GB.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from benchmarks.desk_year import code_the_queue
from demur.corpus.synthetic import generate
from demur.desk import accounts
from demur.desk.code_lists import CANNOT_TELL
from demur.desk.deployments import current_model
from demur.desk.folder import Desk
from demur.desk.store.values import LAST_REPORT, get_value

NIGHT, CODERS, SECONDS_A_REPORT, CODED_BEFORE = 100_000, 25, 5, 8000
DEMUR = [sys.executable, "-m", "demur"]


def demur(*arguments):
    """The seconds that a command takes."""
    started = time.perf_counter()
    subprocess.run([*DEMUR, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


@contextmanager
def serving(folder, *options, log=subprocess.DEVNULL):
    """Yields the process and its address."""
    command = [*DEMUR, "desk", "serve", folder, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[-1].rstrip("/")
        finally:
            server.kill()


def write_night(reports, name, path):
    """The same texts under new ids, in five laboratories. An id ends in its row's number."""
    rows = np.arange(len(reports))
    ids = {"id": f"{name}-" + pd.Series(rows).astype(str), "patient_id": reports.patient_id + name}
    pd.DataFrame(ids | {"text": reports.text, "laboratory": rows % 5}).to_parquet(path)
    return path


def fill(folder, reports, count, database):
    desk_folder, model = folder / "desk", folder / "model"
    if not model.exists():
        demur("demo", 5000, "--out", folder / "training.parquet")
        demur("train", folder / "training.parquet", "--out", model)
    if not desk_folder.exists():
        demur(
            "desk",
            "init",
            desk_folder,
            "--model",
            model,
            *["--database", database] * bool(database),
        )
    with Desk.open(desk_folder) as desk:
        with desk.reading() as db:
            stored, is_new = get_value(db, LAST_REPORT), not accounts.all_users(db)
        for start in range(stored, count, NIGHT):
            night = write_night(reports[: count - start], f"N{start}", folder / "night.parquet")
            print(f"{start:,} stored; adding took {demur('desk', 'add', desk_folder, night):.1f} s")
        if is_new:
            with desk.writing() as db:
                users = [accounts.add_user(db, f"u{n}", "manager", None) for n in range(CODERS + 1)]
            code_the_queue(desk, users[0], lambda name: labels_of(reports, name), CODED_BEFORE)


def labels_of(reports, name):
    return reports.iloc[int(name.rpartition("-")[2])]


class Crowd:
    """Coders who each save a report every few seconds, and a manager who watches."""

    def __init__(self, desk, address, reports):
        self.address, self.reports, self.stop = address, reports, threading.Event()
        self.phase, self.times, self.taken = "warming up", defaultdict(list), []
        with desk.writing() as db:
            self.tasks = current_model(db).form_tasks
            links = [
                accounts.issue_token(db, f"u{n}", accounts.TokenKind.LINK)
                for n in range(CODERS + 1)
            ]
        jobs = [self.watch, *[self.code] * CODERS]
        self.threads = [
            threading.Thread(target=job, args=[x]) for job, x in zip(jobs, links, strict=True)
        ]

    def watch(self, link):
        session = requests.Session()
        session.get(f"{self.address}/sign-in/{link}")
        while not self.stop.wait(3):
            self.timed("manager's page", session.get, f"{self.address}/manager")

    def code(self, link):
        session = requests.Session()
        token = hidden(session.get(f"{self.address}/sign-in/{link}").text, "csrf_token")
        page = session.post(f"{self.address}/next", {"csrf_token": token})
        while not self.stop.wait(random.uniform(0, 2 * SECONDS_A_REPORT)):
            self.taken.append(name := re.search("<h1>(.*)</h1>", page.text)[1])
            labels = labels_of(self.reports, name).fillna(CANNOT_TELL)
            form = {"csrf_token": token, "revision": hidden(page.text, "revision")}
            for index in re.findall(r'id="code-(\d)"[^>]*aria-required="true"', page.text):
                form[f"code-{index}"] = labels[self.tasks[int(index)]]
            page = self.timed("save, and the next report", session.post, page.url, form)

    def timed(self, what, send, *arguments):
        phase, started = self.phase, time.perf_counter()
        answer = send(*arguments)
        self.times[phase, what if answer.ok else "FAILED"].append(time.perf_counter() - started)
        return answer


def hidden(page, name):
    return re.search(f'name="{name}" value="([^"]*)"', page)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--reports", type=int, default=1_000_000)
    parser.add_argument("--database")
    options = parser.parse_args()
    folder, reports = options.folder, pd.concat(generate(NIGHT, seed=1))
    folder.mkdir(exist_ok=True)
    fill(folder, reports, options.reports, options.database)
    nights = [write_night(reports, f"T{time.time():.0f}{n}", folder / f"{n}.parquet") for n in "ab"]
    print(f"The machine's load average is {os.getloadavg()[0]:.1f}")
    predicting = demur("predict", folder / "model", nights[0], "--out", folder / "codes.csv")
    adding = demur("desk", "add", folder / "desk", nights[0])
    print(f"{NIGHT:,} reports: predict {predicting:.1f} s, add {adding:.1f} s", flush=True)
    with Desk.open(folder / "desk") as desk, serving(folder / "desk") as (_, address):
        crowd = Crowd(desk, address, reports)
        for thread in crowd.threads:
            thread.start()
        time.sleep(10)
        print(f"The machine's load average is {os.getloadavg()[0]:.1f}")
        crowd.phase = "quiet"
        time.sleep(60)
        crowd.phase = "while adding"
        print(f"Adding beside the coders: {demur('desk', 'add', folder / 'desk', nights[1]):.1f} s")
        crowd.stop.set()
        for thread in crowd.threads:
            thread.join()
    for (phase, what), times in sorted(crowd.times.items()):
        median, p95, most = 1000 * np.percentile(times, [50, 95, 100])
        print(
            f"{phase}: {what} ({len(times)}): median {median:.0f}, p95 {p95:.0f}, max {most:.0f} ms"
        )
    print(f"Given to two coders: {len(crowd.taken) - len(set(crowd.taken))} of {len(crowd.taken)}")


if __name__ == "__main__":
    main()
