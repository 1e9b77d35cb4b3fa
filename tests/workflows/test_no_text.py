"""Outputs that are promised to hold no text quote no note from a label, and no likely name."""

import json

import pandas as pd
import pytest

import demur
from tests.tickets import NAME, TINY, tickets

SITES = {"billing": "C50", "technical": "C34", "shipping": "C18"}


def signed(reports):
    """One person signs every refund, so the name is a good keyword."""
    signature = (reports.topic == "refund").map({True: f" Signed by Dr {NAME}", False: ""})
    return reports.assign(text=reports.text + signature, Site=reports.team.map(SITES))


@pytest.fixture(scope="module")
def signed_model(tmp_path_factory):
    reports, folder = signed(tickets(900, seed=0)), tmp_path_factory.mktemp("signed") / "model"
    demur.Classifier(**TINY).fit(reports.text, reports[["Site", "topic"]]).save(folder)
    return folder


def test_names_are_keywords_only_where_there_is_text(run, signed_model, fresh, tmp_path):
    signed(fresh).to_csv(tmp_path / "in.csv", index=False)
    command = ["report", signed_model, tmp_path / "in.csv", "--task", "topic", "--out"]
    run(*command, tmp_path / "with.html")
    run(*command, tmp_path / "without.html", "--no-text")
    with_text, without = (
        (tmp_path / f"{name}.html").read_text().lower() for name in ("with", "without")
    )
    assert f">{NAME.lower()}<" in with_text
    assert NAME.lower() not in without
    assert ">reimburse<" in without


@pytest.mark.parametrize("task", ["Site", "topic"])
def test_a_label_that_the_model_never_saw_is_counted_and_not_quoted(
    run, signed_model, fresh, tmp_path, task
):
    reports = signed(fresh).assign(text=fresh.text)
    reports.loc[:119, ["Site", "topic"]] = f"ask {NAME}"
    reports.loc[120:129, ["Site", "topic"]] = f"see {NAME}"
    reports.loc[130:139, "Site"] = f"C61 per {NAME}"
    reports.to_csv(data := tmp_path / "in.csv", index=False)
    said = run("evaluate", signed_model, data, "--out", tmp_path / "audit.json")
    said += run(
        "report", signed_model, data, "--task", task, "--no-text", "--out", tmp_path / "r.html"
    )
    audit = (tmp_path / "audit.json").read_text()
    assert NAME.lower() not in (said + audit + (tmp_path / "r.html").read_text()).lower()
    site = json.loads(audit)["tasks"]["Site"]
    counts = {row["class"]: row["reports"] for row in site["classes"]}
    assert (counts["(unseen label)"], counts["C61"]) == (130, 10)
    cells = pd.DataFrame(site["confusion"])
    assert not cells.duplicated(["label", "guess"]).any()
    assert cells[["coded", "abstained"]].to_numpy().sum() == len(reports)


def test_a_site_task_is_found_however_it_is_spelt(run, read, signed_model, fresh, tmp_path):
    reports = signed(fresh).rename(columns={"Site": "site"})
    reports.loc[reports.index[(reports.topic == "crash") & ~reports.vague][0], "topic"] = "login"
    reports.to_csv(data := tmp_path / "in.csv", index=False)
    (tmp_path / "kin.csv").write_text("site,relation,code,members\nC34,subtype,login,crash\n")
    (tmp_path / "names.csv").write_text("task,code,name\nsite,C34.9,Lung\n")
    related = ["--task", "topic", "--hierarchy", tmp_path / "kin.csv"]
    run("diagnose", signed_model, data, *related, "--out", tmp_path / "out")
    assert "label_noise" not in set(read(tmp_path / "out/causes.csv").cause)
    assert set(read(tmp_path / "out/loadings.csv").cohort) < set(SITES.values())
    run(
        "report",
        signed_model,
        data,
        "--names",
        tmp_path / "names.csv",
        "--out",
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text()
    assert "view of Site" in page
    assert "C34 Lung" in page
    assert "Site" in demur.evaluate(demur.load(signed_model), reports.text, reports.site)["tasks"]
    made = demur.Classifier({"site": 0.9}, **TINY | {"mode": "none", "epochs": 1})
    assert made.fit(reports.text, {"Site": reports.site}).model.certificate.promises == {
        "Site": 0.9
    }
