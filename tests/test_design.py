"""The rules of the layout that the import contract can't state."""

import ast
import re
from collections import Counter
from pathlib import Path

from demur.base.sources import PACKAGE
from demur.oncology.fields import FIELDS

MODULES = {
    str(path.relative_to(PACKAGE)): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")
}
# Besides the rules themselves: a registry's file format, two corpora, and the options' names.
ABOUT_CANCER = (
    "oncology/",
    "corpus/formats/naaccr",
    "corpus/synthetic/",
    "corpus/public",
    "cli.py",
)


def test_general_code_names_no_registry_field():
    words = "|".join([*FIELDS, "topography", "morphology"])
    field = re.compile(rf"(?<![a-z])({words})s?(?![a-z])", re.IGNORECASE)
    files = (path for path in PACKAGE.rglob("*.*") if path.suffix in (".py", ".html", ".js"))
    naming = [str(path.relative_to(PACKAGE)) for path in files if field.search(path.read_text())]
    assert [name for name in naming if not name.startswith(ABOUT_CANCER)] == []


def test_a_class_name_has_one_meaning():
    names = Counter(
        node.name
        for tree in MODULES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    # Each kernel implements `Pooling` for its own device.
    assert [name for name, count in names.items() if count > 1] == ["Pooling"]


def test_the_tests_mirror_the_package():
    def folders(root):
        return {path.parent.relative_to(root) for path in root.rglob("*.py")}

    tests = folders(Path(__file__).parent)
    assert {folder for folder in folders(PACKAGE) if len(folder.parts) == 1} <= tests
    assert tests <= folders(PACKAGE)


def test_a_projects_scripts_call_only_the_entry_point():
    scripts = sorted((Path(__file__).parents[1] / "pipelines").glob("*.py"))
    stages = sorted((PACKAGE / "pipeline/stages").glob("[a-z]*.py"))
    assert [script.name for script in scripts] == [stage.name for stage in stages]
    for script in scripts:
        imports = re.findall(r"^ *(?:from|import) .*", script.read_text(), re.MULTILINE)
        assert imports == ["from demur.pipeline.stage import run"]
