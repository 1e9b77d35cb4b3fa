"""A process that is killed, or a disk that is full, loses no confirmed code and doubles nothing."""

import os
import random
import re
import resource
import signal
import subprocess
import time
from contextlib import suppress
from threading import Timer

import pytest
import requests
from sqlalchemy import Engine, event, func, select

from benchmarks.desk_load import DEMUR, hidden, serving
from demur.desk import accounts
from demur.desk.adding import add_reports
from demur.desk.errors import StoreError
from demur.desk.folder import Desk
from demur.desk.store import schema
from tests.desk.office import Office, hl7
from tests.tickets import tickets


def count(office, table):
    return office.do(lambda db: db.scalar(select(func.count()).select_from(table)))


def assert_whole(office, reports):
    tables = (schema.reports, schema.texts, schema.predictions)
    assert [count(office, table) for table in tables] == [reports] * 3
    assert office.do(lambda db: db.scalar(select(func.sum(schema.intake.c.reports)))) == reports
    assert len({row.id for row in office.rows(schema.reports)}) == reports


def is_killed(folder, database, work, at):
    """Do the work in a child that gets SIGKILL before its statement or commit number `at`."""
    if not (child := os.fork()):
        steps = iter(range(at))

        def step(*_):
            if next(steps, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)

        status = 1
        try:
            event.listen(Engine, "before_cursor_execute", step)
            event.listen(Engine, "commit", step)
            work(Office(folder, Desk(folder / "desk", database)))
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_before_every_statement_of_adding_and_coding(office, database, monkeypatch):
    monkeypatch.setattr("demur.desk.adding.TRANSACTION", 2)
    office.set(audit_share=1)
    office.add(hl7(("22637-3", "shipping late"), accession="S0"))
    path = office.write(
        "".join(hl7(("22637-3", "shipping late delayed"), accession=f"S{n}") for n in (1, 2, 3))
    )

    def add(own):
        add_reports(own.desk, [path])

    def save(own):
        own.save(2, team="shipping", topic="crash")

    for work, table, done in ((add, schema.messages, 4), (save, schema.codings, 1)):
        office.desk.database.close()  # a child must not inherit a connection
        kills = 0
        while is_killed(office.folder, database, work, kills):
            kills += 1
            assert_whole(office, count(office, schema.messages))
            assert bool(count(office, schema.codings)) == (
                office.report(1 + (work is save)).row.state == "coded"
            )
            assert bool(count(office, schema.codings)) == bool(count(office, schema.checks))
            office.desk.database.close()
        assert kills > 15 and count(office, table) == done


@pytest.mark.slow
def test_killing_the_commands_at_random_moments(tmp_path, model):
    office = Office.create(tmp_path, model)
    path = office.write(tickets(12_000, seed=3))
    office.set(audit_share=0.3)
    with subprocess.Popen([*DEMUR, "desk", "add", office.desk.folder, path]) as adding:
        while adding.poll() is None and not count(office, schema.reports):
            time.sleep(0.005)
        adding.kill()
    stored = count(office, schema.reports)
    assert 0 < stored < 12_000
    assert_whole(office, stored)
    add_reports(office.desk, [path])
    assert_whole(office, 12_000)

    confirmed = set()
    link = office.do(accounts.issue_token, "ann", accounts.TokenKind.LINK)
    with serving(office.desk.folder) as (server, address), suppress(requests.RequestException):
        session = requests.Session()
        token = hidden(session.get(f"{address}/sign-in/{link}").text, "csrf_token")
        page = session.post(f"{address}/next", {"csrf_token": token})
        Timer(random.uniform(0.8, 1.2), server.kill).start()
        while True:
            form = {
                "code-0": "billing",
                "code-1": "refund",
                "code-2": "yearly",
                "csrf_token": token,
            }
            number = int(re.search(r"\d+$", page.url)[0])
            page = session.post(page.url, form | {"revision": hidden(page.text, "revision")})
            assert "Saved." in page.text
            confirmed.add(number)
    saved = [row.report for row in office.rows(schema.codings)]
    assert (
        confirmed
        and confirmed <= set(saved)
        and len(saved) == len(set(saved)) <= len(confirmed) + 1
    )


def test_a_full_disk_refuses_the_rest_and_keeps_what_was_confirmed(tmp_path, model, fresh):
    office = Office.create(tmp_path, model)
    office.add(fresh)
    office.save(first := office.next())
    path, before = office.write(tickets(4000, seed=3)), resource.getrlimit(resource.RLIMIT_FSIZE)
    office.desk.database.purge()
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, before[1]))
    try:
        with pytest.raises(StoreError, match="saved before is safe"):
            add_reports(office.desk, [path])
        confirmed = [first]
        with pytest.raises(StoreError):
            while True:
                office.save(number := office.next())
                confirmed.append(number)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    stored = count(office, schema.reports)
    assert 600 < stored < 4600
    assert_whole(office, stored)
    assert [row.report for row in office.rows(schema.codings)] == confirmed
    add_reports(office.desk, [path])
    assert_whole(office, 4600)
