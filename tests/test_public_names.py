"""Each name in the manual's Python reference exists, with the parameters that it shows."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import demur

REFERENCE = (Path(__file__).parents[1] / "docs/python.md").read_text()
DOCUMENTED = re.findall(r"^\| `(\w+\.[\w.]+)(?:\((.*?)\))?` \|", REFERENCE, re.MULTILINE)
# These may never leave the reference: programs, projects or stored runs use them.
RELEASED = """
    demur.Classifier demur.load demur.evaluate demur.InputError
    classifier.fit classifier.tune classifier.predict classifier.explain classifier.probabilities
    classifier.save classifier.outcomes classifier.model.classes
    explanations.table explanation.words explanation.phrases
    demur.abstention.external.certify abstainer.outcome abstainer.answers
    demur.topology.atlas.Atlas.build demur.corpus.synthetic.generate
    demur.corpus.public.tcga demur.corpus.public.newsgroups
    demur.pipeline.stage.run demur.pipeline.store.open_store demur.pipeline.serving.ServedModel
    demur.pipeline.stage.ui demur.pipeline.stage.serve demur.pipeline.dvc_cli.main
"""


@pytest.fixture(scope="module")
def objects(classifier):
    explanations = classifier.explain(["billing refund"], "team")
    certify = pkgutil.resolve_name("demur.abstention.external.certify")
    return {
        "classifier": classifier,
        "explanations": explanations,
        "explanation": explanations[0],
        "outcome": classifier.outcomes["team"],
        "certificate": classifier.model.certificate,
        "abstainer": certify([[0.9, 0.1], [0.2, 0.8]], [0, 1]),
    }


@pytest.mark.parametrize(("name", "parameters"), DOCUMENTED)
def test_a_documented_name_exists(objects, name, parameters):
    first, *rest = name.split(".")
    found = objects[first] if first in objects else pkgutil.resolve_name(name)
    for attribute in rest * (first in objects):
        found = getattr(found, attribute)
    if shown := re.findall(r"(?:^|, )\**(\w+)", parameters):
        assert list(inspect.signature(found).parameters)[: len(shown)] == shown


def test_every_setting_is_documented():
    assert [
        name for name in vars(demur.Classifier().settings) if f"`{name}`" not in REFERENCE
    ] == []


def test_no_released_name_has_left_the_reference():
    names = {name for name, _ in DOCUMENTED}
    assert {*RELEASED.split(), *(f"demur.{name}" for name in demur.__all__)} <= names
