import json
import stat
import subprocess
import sys

import pandas as pd
import pytest

import demur
from demur.corpus.column_names import ColumnNames
from demur.workflows.data import open_labelled


def test_help_imports_nothing_heavy():
    code = "import sys, demur.cli; sys.exit(bool({'torch', 'pandas', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_from_demo_to_codes(run, read, tmp_path):
    run("demo", 60, "--out", tmp_path / "demo.csv")
    assert "Reports read: 60" in run(
        "check", tmp_path / "demo.csv", "--out", tmp_path / "table.csv"
    )
    said = run(
        "train",
        tmp_path / "table.csv",
        "--out",
        tmp_path / "model",
        "--epochs",
        1,
        "--tasks",
        "site, laterality",
    )
    assert "more labelled reports are needed" in said
    run("predict", tmp_path / "model", tmp_path / "demo.csv", "--out", tmp_path / "codes.csv")
    assert set(read(tmp_path / "codes.csv").site) == {""}
    assert {path.name for path in tmp_path.iterdir()} == {
        "demo.csv",
        "table.csv",
        "model",
        "codes.csv",
    }


def test_predict_writes_a_private_row_for_every_report(run, read, model, fresh, tmp_path):
    reports = pd.DataFrame(
        {"Ref": ["007", "=1+1", "007"], "Body": [fresh.text[0], "", fresh.text[1]]}
    )
    reports.to_csv(tmp_path / "in.csv", sep=";", index=False)
    run(
        "predict",
        model,
        tmp_path / "in.csv",
        "--id",
        "ref",
        "--text",
        "body",
        "--out",
        tmp_path / "out.csv",
    )
    codes = read(tmp_path / "out.csv")
    assert codes.id.tolist() == ["007", "'=1+1", "007"]
    assert codes.team.tolist() == [fresh.team[0], "", fresh.team[1]]
    assert list(codes.columns[1:6]) == [
        "team",
        "team_guess",
        "team_confidence",
        "team_alternatives",
        "team_reason",
    ]
    assert set(codes.model_id) == {demur.load(model).model.id}
    assert stat.S_IMODE((tmp_path / "out.csv").stat().st_mode) == 0o600


def test_evaluate_breaks_figures_down(run, model, data, tmp_path):
    assert "met" in run("evaluate", model, data, "--out", tmp_path / "audit.json", "--by", "vague")
    by = json.loads((tmp_path / "audit.json").read_text())["by"]["vague"]
    assert (
        by["True"]["tasks"]["topic"]["coverage"] < 0.5 < by["False"]["tasks"]["topic"]["coverage"]
    )


def test_a_breakdown_names_no_one(run, model, data, tmp_path):
    run("evaluate", model, data, "--out", tmp_path / "audit.json", "--by", "customer")
    assert list(json.loads((tmp_path / "audit.json").read_text())["by"]["customer"]) == [
        "(small groups)"
    ]


def test_a_model_remembers_its_group_column(run, data, tmp_path):
    quick = ["--tasks", "team", "--mode", "none", "--epochs", 1, "--out", tmp_path / "model"]
    assert "no group column" in run("train", data, *quick)
    assert "no group column" not in run("train", data, "--group", "customer", *quick)
    assert open_labelled(demur.load(tmp_path / "model").model, data, ColumnNames()).grouped


def test_explain_writes_top_words(run, model, data, fresh, tmp_path):
    run("explain", model, data, "--task", "team", "--top", 2, "--out", tmp_path / "words.parquet")
    table = pd.read_parquet(tmp_path / "words.parquet")
    assert table.id.tolist() == fresh.id.tolist()
    assert (table.words.map(len) == 2).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train {data} --out {here}/m", "customer"),
        ("train {data} --tasks text --out {here}/m", "text"),
        ("train {data} --tasks team --out {here}", "alter the input"),
        ("train {data} --tasks team --accuracy high --out {here}/m", "--accuracy"),
        ("predict {model} {data} --out {data}", "alter the input"),
        ("predict {model} {data} --out {model}/codes.csv", "alter the input"),
        ("predict {model} {data} --text body --out {here}/o.csv", "customer"),
        ("predict {data} {model} --out {here}/o.csv", "not a model"),
        ("predict {model} {here}/absent.csv --out {here}/o.csv", "absent.csv"),
        ("explain {model} {data} --task site --out {here}/o.parquet", "team, topic, plan"),
        ("explain {model} {data} --task team --top 0 --out {here}/o.parquet", "top must be"),
        ("diagnose {model} {data} --task team --sites 0 --out {here}/o", "sites must be"),
        ("train {data} --tasks team --mode best --out {here}/m", "mode must be one of"),
        ("evaluate {model} {data} --by id --out {here}/o.json", "id"),
    ],
)
def test_refusals_are_one_line_and_write_nothing(run, model, data, tmp_path, arguments, cause):
    before = data.read_bytes()
    assert cause in run(
        *arguments.format(model=model, data=data, here=tmp_path).split(), fails=True
    )
    assert list(tmp_path.iterdir()) == [data]
    assert data.read_bytes() == before


def test_a_model_remembers_its_text_and_id_and_needs_no_name_for_its_only_task(
    run, fresh, read, tmp_path
):
    data, model = tmp_path / "a.csv", tmp_path / "model"
    fresh.rename(columns={"text": "Message", "id": "No"}).to_csv(data, index=False)
    quick = ["--mode", "none", "--epochs", 1, "--out", model]
    assert "--text" in run("train", data, "--tasks", "team", *quick, fails=True)
    run("train", data, "--text", "Message", "--id", "No", "--tasks", "team", *quick)
    run("predict", model, data, "--out", tmp_path / "codes.csv")
    assert read(tmp_path / "codes.csv").id.tolist() == fresh.id.tolist()
    assert "team" in run("explain", model, data, "--out", tmp_path / "words.parquet")
    fresh.to_csv(data, index=False)
    assert "team" in run("explain", model, data, "--task", "TEAM", "--out", tmp_path / "w.parquet")


def test_tasks_add_up(run, data):
    said = run("check", data, "--tasks", "team", "--tasks", "topic,plan")
    assert [line.split(":")[0] for line in said.splitlines() if "classes" in line] == [
        "team",
        "topic",
        "plan",
    ]


def test_a_category_is_refused_as_the_group(run, data, tmp_path):
    options = ["--tasks", "topic", "--group", "team", "--out", tmp_path / "model"]
    assert "too few groups (3)" in run("train", data, *options, fails=True)


def test_a_file_without_the_models_labels_is_refused_in_the_models_terms(
    run, model, fresh, tmp_path
):
    fresh[["text"]].assign(site="Leeds").to_csv(tmp_path / "a.csv", index=False)
    said = run("report", model, tmp_path / "a.csv", "--out", tmp_path / "a.html", fails=True)
    assert "no labels for team, topic, plan;" in said


def test_the_worklist_holds_what_is_left_for_a_person(run, model, data, read, tmp_path):
    outputs = ["--out", tmp_path / "codes.csv", "--worklist", tmp_path / "todo.csv"]
    run("predict", model, data, "--keep", "customer", *outputs)
    codes, todo = read(tmp_path / "codes.csv"), read(tmp_path / "todo.csv")
    assert list(codes.columns[:3]) == ["id", "customer", "team"]
    assert todo.id.unique().tolist() == codes.id[codes.auto == "false"].tolist()
    left = codes.loc[codes.topic == "", ["id", "customer", "topic_reason", "topic_guess"]]
    listed = todo.loc[todo.task == "topic", ["id", "customer", "reason", "guess"]]
    assert listed.values.tolist() == left.values.tolist() != []
    assert "not applicable" not in set(todo.reason)
    assert "can't be kept" in run("predict", model, data, "--keep", "team", *outputs, fails=True)
