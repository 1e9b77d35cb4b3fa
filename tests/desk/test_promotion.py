"""The loop: people's codes teach a new model, which takes over only if it is no worse."""

import pytest
from click.testing import CliRunner

import demur
from demur.base.errors import InputError
from demur.cli import main
from demur.desk.deployments import current_model
from demur.desk.errors import ConflictError
from demur.desk.promotion import promote, roll_back
from demur.desk.store import schema
from tests.desk.office import TASKS, Office
from tests.tickets import TINY, tickets


@pytest.fixture(scope="module")
def weak_model(tmp_path_factory):
    """Too few tickets to prove anything."""
    few, folder = tickets(90, seed=2), tmp_path_factory.mktemp("weak") / "model"
    demur.Classifier(**TINY).fit(few.text, few[TASKS]).save(folder)
    return folder


def test_training_data_has_no_machine_code_and_only_the_sample_certifies(office, fresh, run, model):
    office.set(audit_share=0.15)
    office.add(fresh[:300])
    office.finish()
    taught, rows = office.export(training=True), office.rows(schema.reports)
    sample, others = (taught[taught.teach_only == mark] for mark in ("no", "yes"))
    assert list(sample.id) == [row.id for row in rows if row.sampled]
    assert (sample[["team", "topic"]] != "").all(axis=None) and len(others) > 10
    sources = office.export().set_index("id").loc[taught.id]
    for task in TASKS:
        assert set(sources[f"{task}_by"][taught[task].to_numpy() != ""]) == {"ann"}
    assert (sources.team_by == "(model)").sum() > 10
    taught.to_csv(path := office.folder / "taught.csv", index=False)
    printed = run("evaluate", model, path, "--out", office.folder / "audit.json")
    assert f"{len(others)} reports marked teach_only" in printed


def test_a_better_model_rescores_the_open_reports_and_can_be_rolled_back(
    tmp_path, weak_model, model, database, fresh, classifier
):
    office = Office.create(tmp_path, weak_model, database)
    weak_id = office.do(current_model).id
    with pytest.raises(InputError, match="Nobody has coded"):
        promote(office.desk, model)
    office.set(audit_share=1)
    office.add(fresh[:20])
    office.finish()
    with pytest.raises(InputError, match="Only 20 labelled"):
        promote(office.desk, model)
    office.add(fresh[20:80])
    office.finish()
    office.set(audit_share=0)
    office.add(fresh[80:180])
    held, result = office.next(), promote(office.desk, model)
    assert (result.failed, result.model_id, result.rescored) == (False, classifier.model.id, 99)
    after = office.export()
    assert set(after.model_id[:held]) == {weak_id} and (after.state == "auto").sum() > 50
    with pytest.raises(ConflictError):
        roll_back(office.desk, leaving=weak_id)
    assert roll_back(office.desk).rescored == (after.state == "open").sum() - 1
    assert office.do(current_model).id == weak_id
    with pytest.raises(InputError, match="first model"):
        roll_back(office.desk)


def test_a_worse_model_is_refused_with_status_3(office, weak_model, data, classifier):
    command = ["desk", "promote", *map(str, (office.desk.folder, weak_model, data))]
    result = CliRunner().invoke(main, command)
    assert (result.exit_code, "not promoted" in result.output) == (3, True)
    assert office.do(current_model).id == classifier.model.id
