import os
import shutil
import subprocess
import sys

import grimp
import pytest

from demur.base.sources import PACKAGE, source_files


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def test_every_import_that_a_parser_finds_is_followed():
    graph = grimp.build_graph("demur", cache_dir=None, exclude_type_checking_imports=True)
    for module in graph.modules:
        found = {module_name(path) for path in source_files(module)}
        assert graph.find_upstream_modules(module) <= found, module


def test_every_data_file_belongs_to_a_module():
    claimed = {path for file in PACKAGE.rglob("*.py") for path in source_files(module_name(file))}
    for path in PACKAGE.rglob("*.*"):
        assert "__pycache__" in path.parts or path in claimed or path.parent in claimed


def test_no_kernel_is_cached_by_numba_alone():
    users = [path.name for path in PACKAGE.rglob("*.py") if "cache=True" in path.read_text()]
    assert users == ["kernels.py"]


POOL = """
import torch
from demur.models.mtcnn import lookup
ids, offsets = torch.zeros(5, dtype=torch.int32), torch.tensor([0, 5])
print(lookup.pool([torch.full((1, 12, 16), 2.0)], ids, offsets, 16).peaks[0, 0, 0].item())
"""


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "demur", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_a_kernel_is_compiled_again_when_a_file_that_it_uses_changes(copy):
    env = os.environ | {"PYTHONPATH": str(copy)}

    def peak():
        return float(subprocess.check_output([sys.executable, "-c", POOL], env=env))

    assert peak() == 2 + 2 + 2
    lanes = copy / "demur/models/mtcnn/lanes.py"
    lanes.write_text(lanes.read_text().replace("builder.fadd", "builder.fmul"))
    assert peak() == 2 * 2 * 2
