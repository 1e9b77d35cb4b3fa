import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import requests
from click.testing import CliRunner

import demur
from demur.cli import main
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader
from demur.desk import accounts
from demur.desk.code_lists import all_codes
from demur.desk.folder import Desk
from demur.oncology.code_lists import code_list
from tests.desk.office import PASSWORD, Office
from tests.tickets import TINY, tickets


def test_from_init_to_export_with_private_files(run, model, data, tmp_path, read):
    folder = tmp_path / "a desk #1 100%"
    run("desk", "init", folder, "--model", model)
    assert "0 rows" in run("desk", "export", folder, "--out", tmp_path / "empty.csv")
    assert "Added 600 reports" in run("desk", "add", folder, data, "--group", "customer")
    run("desk", "export", folder, "--out", tmp_path / "codes.xlsx")
    exported = pd.read_excel(tmp_path / "codes.xlsx", dtype=str, engine="openpyxl")
    assert list(exported.patient_id) == list(read(data).customer)
    assert list(exported) == list(read(tmp_path / "empty.csv"))
    assert [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077] == []
    assert "a desk already" in run("desk", "init", folder, "--model", model, fails=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--database", "mysql://me:hunter2@/x"], "--database must look like"),
        (["--database", "postgresql://me:hunter2@/x?host={folder}"], "The database failed"),
        (["--audit-share", "5"], "from 0 to 1"),
    ],
)
def test_a_refused_init_leaves_nothing(run, model, tmp_path, options, cause):
    options = [each.format(folder=tmp_path) for each in options]
    printed = run("desk", "init", tmp_path / "desk", "--model", model, *options, fails=True)
    assert cause in printed and "hunter2" not in printed and not any(tmp_path.iterdir())
    assert "not a desk" in run("desk", "serve", tmp_path / "desk", fails=True)


def test_other_machines_need_tls(run, tmp_path):
    assert "only over TLS" in run("desk", "serve", tmp_path, "--host", "0.0.0.0", fails=True)


def test_users_have_no_default_password(run, model, tmp_path):
    def user(*options, password=""):
        command = ["desk", "user", str(tmp_path / "desk"), "Ann", *options]
        return CliRunner().invoke(main, command, input=password, catch_exceptions=False).output

    run("desk", "init", tmp_path / "desk", "--model", model)
    assert "at least 12 characters" in user()
    assert user(password=PASSWORD + "\n") == "ann is a coder.\n"
    assert "Only an active manager" in user("--token")
    assert user("--role", "manager") == "ann is a manager.\n"
    with Desk.open(tmp_path / "desk") as desk:
        assert accounts.authenticate(desk, "ANN", PASSWORD, "here").is_manager
        assert not Office(tmp_path, desk).holds(user("--token").strip())
        assert not Office(tmp_path, desk).holds(PASSWORD)
        assert user("--disable") == "ann is disabled.\n"
        assert accounts.authenticate(desk, "ann", PASSWORD, "here") is None


def test_prediction_needs_none_of_the_desks_libraries(model, data, tmp_path):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['flask', 'sqlalchemy', 'alembic']));"
        "from demur.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "main(['desk', 'add'])"
    )
    command = [sys.executable, "-c", code, "predict", model, data, "--out", tmp_path / "codes.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Wrote 600 rows" in done.stdout and "extra 'desk'" in done.stderr


def test_a_registrys_codes_are_checked_named_and_written_as_naaccr_xml(run, tmp_path):
    reports = tickets(400, seed=0).assign(patient_id=lambda own: own.index + 1)
    sites = reports.team.map({"billing": "C50", "technical": "C34", "shipping": "C18"})
    demur.Classifier(**TINY).fit(reports.text, sites.to_frame("site")).save(tmp_path / "model")
    (names := tmp_path / "names.csv").write_text(
        'code,name\nC50.9,"Breast, NOS"\nC34.9,Lung\nC61.9,Prostate'
    )
    office = Office.create(tmp_path, tmp_path / "model", names=[names])
    assert office.do(all_codes, "site") == {
        "C18": "",
        "C34": "Lung",
        "C50": "Breast",
        "C61": "Prostate",
    }
    office.add(reports[:3])
    with pytest.raises(demur.InputError, match="not a code for site"):
        office.save(1, site="prostate")
    office.save(1, site="c61")
    office.save(2, reportable=False)
    office.save(3, site="C25")
    run("desk", "export", office.desk.folder, "--out", tmp_path / "codes.xml")
    assert (tmp_path / "codes.xml").read_text().count("Needs review: no") == 2
    written = Reader(
        tmp_path / "codes.xml", ColumnNames(text="textRemarks", tasks=("primarySite",))
    )
    assert list(written.read().primarySite) == ["C61", "C25"]


def test_each_table_of_names_goes_to_the_tasks_that_it_fits():
    morphology = [
        {"code": "8140/2", "name": "in situ"},
        {"code": "8140/3", "name": "Adenocarcinoma"},
    ]
    morphology.append({"code": "8500/3", "name": "Duct"})
    sides = [
        {"code": "1", "name": "Right"},
        {"code": "2", "name": "Left"},
        {"code": "9", "name": "Unknown"},
    ]
    tables = [morphology, sides, [{"task": "Grade", "code": "4", "name": "Anaplastic"}]]
    assert code_list("histology", ["8140"], tables) == {"8140": "Adenocarcinoma", "8500": "Duct"}
    assert code_list("laterality", ["left"], tables) == {
        "left": "Left",
        "1": "Right",
        "9": "Unknown",
    }
    assert code_list("grade", ["1", "2"], tables) == {"1": "", "2": "", "4": "Anaplastic"}


@pytest.mark.slow
def test_run_sh_opens_a_signed_in_desk_on_the_last_run(run, model, fresh, tmp_path):
    run("init", project := tmp_path / "project")
    shutil.copytree(model, project / "work/model")
    for folder in ("data", "inputs"):
        (project / "work" / folder).mkdir()
    fresh.assign(patient_id=fresh.customer).to_parquet(project / "work/data/test.parquet")
    (project / "names.csv").write_text("task,code,name\ntopic,lost,Never arrived")
    (project / "work/inputs/params.json").write_text('{"report": {"names": ["names.csv"]}}')
    command, browser = [project / "run.sh", "desk", "--port", "0"], requests.Session()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line for line in server.stdout if "The desk is at" in line).split()[-1]
            home = browser.get(link)
            assert re.search(r"[1-9]\d+ reports are waiting", home.text)
            assert ["lost", "Never arrived"] in browser.get(f"{home.url}codes?task=topic").json()
        finally:
            server.kill()
