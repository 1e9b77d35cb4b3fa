"""Models of earlier formats, converted in memory as they are loaded."""

from typing import Any

from demur.abstention.baseline import Baseline
from demur.abstention.novelty import NoveltyGate
from demur.abstention.settings import PROMISE
from demur.abstention.structure import find_prerequisites
from demur.base.records import to_plain

_COLUMNS = {"group": "group", "id": "id_column", "text": "text_column"}
_UNCHANGED = ("synthetic", "classes", "dependencies", "curves", "salt", "words")


def from_format_1(saved: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Format 2's manifest and certificate, from the one file that held both. The id is kept."""
    manifest = {name: saved[name] for name in _UNCHANGED} | {
        "weights_id": saved["id"],
        "columns": {role: saved[key] for role, key in _COLUMNS.items() if saved.get(key)},
        "label_types": {},
        "settings": saved["recipe"],
    }
    if not (policy := saved["policy"]):  # trained, but not tuned
        return manifest, {}
    results, gates = saved["outcomes"] or {}, policy["screen"]
    novelty = [
        {"class_means": gate["usual"], "min_ratio": gate["least"]}
        for gate in (gates["familiarity"] if gates else ())
    ]
    return manifest, {
        "model_id": saved["id"],
        "weights_id": saved["id"],
        # Format 1 stored no promise for the mode `none`.
        "promises": {
            task: results[task]["promise"] if results else PROMISE for task in saved["classes"]
        },
        "results": results,
        "policy": {
            "gates": gates and gates | {"novelty": novelty},
            "thresholds": policy["rules"],
            "auto_threshold": policy["auto_doubt"],
            "prerequisites": to_plain(find_prerequisites(list(saved["classes"]))),
            "baselines": to_plain([Baseline.assumed(NoveltyGate(**gate)) for gate in novelty]),
        },
    }
