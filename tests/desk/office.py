"""A desk with two coders and a manager, and short ways to work it."""

from functools import cache

import pandas as pd
from sqlalchemy import select

from demur.desk import accounts, coding, queue
from demur.desk.accounts import User
from demur.desk.adding import add_reports
from demur.desk.code_lists import NO_CODE
from demur.desk.creation import create_desk
from demur.desk.deployments import described_model
from demur.desk.export import export_codes, export_training
from demur.desk.folder import Desk
from demur.desk.reports import load_report
from demur.desk.settings import DeskSettings
from demur.desk.store import schema
from demur.desk.store.values import SETTINGS, get_settings, set_value

ANN, BOB, MEG = User("ann", "coder"), User("bob", "coder"), User("meg", "manager")
PASSWORD = "correct horse battery"
TASKS = ["team", "topic", "plan"]


@cache
def password_hash():
    return accounts.hash_password(PASSWORD)


def hl7(*rows, accession="S1", status="F", sent="20240101", patient="42", lab="Lab", issuer=""):
    """A message. Each row is a section's code, its text and perhaps its own status."""
    segments = [
        f"MSH|^~\\&||{lab}|||{sent}||ORU^R01|m{sent}|P|2.5.1",
        f"PID|1||{patient}^^^{issuer}^MR||Quixote^Alonso",
        f"OBR|1||{accession}|PATH|||20231230" + "|" * 15 + f"{sent}|||{status}",
    ]
    for number, (code, text, *own) in enumerate(rows, 1):
        segments.append(f"OBX|{number}|TX|{code}||{text}||||||{own[0] if own else status}")
    return "\r".join(segments) + "\r"


class Office:
    def __init__(self, folder, desk):
        self.folder, self.desk, self.truth = folder, desk, {}

    @classmethod
    def create(cls, folder, model, database=None, names=()):
        create_desk(folder / "desk", model, database, names, DeskSettings(audit_share=0))
        office = cls(folder, Desk.open(folder / "desk"))
        for user in (ANN, BOB, MEG):
            office.do(accounts.add_user, *user, password_hash())
        return office

    def do(self, work, *arguments, **options):
        with self.desk.writing() as db:
            return work(db, *arguments, **options)

    def set(self, **settings):
        self.do(set_value, SETTINGS, vars(self.do(get_settings)) | settings)

    def write(self, content):
        """A file of tickets, whose labels are kept aside, or of messages."""
        path = self.folder / "incoming"
        if isinstance(content, str):
            path.write_text(content)
            return path
        if "id" in content:
            self.truth |= {row["id"]: row for row in content.to_dict("records")}
        content.drop(columns=[*TASKS, "vague"], errors="ignore").to_csv(path, index=False)
        return path

    def add(self, content):
        return add_reports(self.desk, [self.write(content)], seed=0)

    def next(self, user=ANN, only=None):
        return queue.next_report(self.desk, user.name, only)

    def report(self, number):
        return self.do(load_report, number)

    def save(self, number, user=ANN, reportable=True, revision=None, **codes):
        """Whatever the form asks for and `codes` lacks is answered from the labels."""
        with self.desk.writing() as db:
            report = load_report(db, number)
            model, truth = (
                described_model(db, report.row.model_id),
                self.truth.get(report.row.id, {}),
            )
            for task in coding.required_tasks(db, model, report, user):
                codes.setdefault(task, NO_CODE if pd.isna(truth.get(task)) else truth[task])
            sent = coding.Submission(revision or report.row.revision, reportable, codes)
            coding.save(db, number, user, sent)

    def finish(self, user=ANN, **codes):
        while number := self.next(user):
            self.save(number, user, **codes)

    def export(self, training=False):
        path = self.folder / "export.csv"
        (export_training if training else export_codes)(self.desk, path)
        return pd.read_csv(path, dtype=str, keep_default_na=False)

    def rows(self, table):
        with self.desk.reading() as db:
            return db.execute(select(table).order_by(*table.primary_key)).all()

    def dump(self):
        return {table.name: self.rows(table) for table in schema.metadata.sorted_tables}

    def holds(self, word):
        """Whether any row, or any byte of the desk's files, has it."""
        files = (path.read_bytes() for path in self.desk.folder.rglob("*") if path.is_file())
        cells = (str(tuple(row)) for rows in self.dump().values() for row in rows)
        return any(word in each for each in cells) or any(word.encode() in each for each in files)
