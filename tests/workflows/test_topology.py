import json

import networkx
import pandas as pd
import pytest

from tests.tickets import TOPICS


def test_graph_keywords_and_query(run, read, model, data, fresh, tmp_path):
    (tmp_path / "new.csv").write_text("id,text\nq1,shipping kon dented sux cracked\nq2,\n")
    run(
        "topology",
        model,
        data,
        "--task",
        "topic",
        "--query",
        tmp_path / "new.csv",
        "--out",
        tmp_path / "out",
    )
    graph = networkx.node_link_graph(json.loads((tmp_path / "out" / "graph.json").read_text()))
    members = networkx.get_node_attributes(graph, "members")
    assert set().union(*members.values()) == set(fresh.id)
    assert all(set(members[a]) & set(members[b]) for a, b in graph.edges)

    keywords = read(tmp_path / "out" / "keywords.csv")
    assert list(keywords.columns[:3]) == ["label", "rank", "word"]
    first = keywords[keywords["rank"] == "1"].set_index("label").word
    assert all(first[topic] in cues for topic, (_, cues) in TOPICS.items())

    placed, empty = json.loads((tmp_path / "out" / "query.json").read_text())
    assert placed["guess"] == graph.nodes[placed["node"]]["label"] == "broken"
    assert placed["keywords"][0]["word"] in ("dented", "cracked")
    assert set(fresh.set_index("id").topic[placed["similar"]]) == {"broken"}
    assert empty["keywords"] == []


@pytest.mark.parametrize(
    "reports",
    [{"text": ["refund"], "topic": ["refund"]}, {"text": [""] * 30, "topic": ["new", None] * 15}],
    ids=["one report", "identical, empty, of a new class"],
)
def test_a_degenerate_corpus_is_explained(run, model, tmp_path, reports):
    pd.DataFrame(reports).to_csv(tmp_path / "in.csv")
    assert "has no edges" in run(
        "topology", model, tmp_path / "in.csv", "--task", "topic", "--out", tmp_path / "out"
    )
    run("diagnose", model, tmp_path / "in.csv", "--task", "topic", "--out", tmp_path / "causes")
    run("report", model, tmp_path / "in.csv", "--out", tmp_path / "report.html")


def test_one_patients_phrase_is_no_keyword(run, read, model, tmp_path):
    texts = [f"refund repay {filler}" for filler in ("ban", "kon", "sux", "lox", "ten")]
    for patients, expected in ((list("abcde"), ["refund repay"]), ("a", [])):
        pd.DataFrame({"text": texts, "topic": "new", "patient_id": patients}).to_csv(
            tmp_path / "in.csv"
        )
        run("topology", model, tmp_path / "in.csv", "--task", "topic", "--out", tmp_path / "out")
        assert read(tmp_path / "out" / "phrases.csv").word.tolist() == expected
